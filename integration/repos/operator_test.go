package repos

import (
	"fmt"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
)

// teamSetup makes a repository with a server and a hook, which its branch "team" changes.
const teamSetup = server + husky + `
	server own; commit; git switch -qc team; server team; write .husky/pre-commit 'true team'; write .envrc team; commit; git switch -q main
	git clone -q --bare . ../up.git; git remote add origin ../up.git; git fetch -q; git branch -qu origin/main; git clone -q ../up.git ../them`

// teamFunctions has upstream, with which a colleague pushes a change to both.
const teamFunctions = server + `upstream() (cd ../them; server "up$1"; write .husky/pre-commit "true $1"; commit; git push -q)
`

func (b bench) idleJails(n int) (end func() []rig.Outcome) {
	var resumes []func() rig.Outcome
	for range n {
		_, resume := b.paused(``, ``)
		resumes = append(resumes, resume)
	}
	return func() (outcomes []rig.Outcome) {
		for _, resume := range resumes {
			outcomes = append(outcomes, resume())
		}
		return outcomes
	}
}

func TestTheOperatorsWorkGoesOnBesideJails(t *testing.T) {
	for name, work := range map[string]string{
		"pull":            `upstream 1; git pull -q`,
		"switch":          `git switch -q team`,
		"rebase":          `upstream 1; write mine x; commit; git pull -q --rebase`,
		"worktree":        `upstream 1; git worktree add -q ../w team; git -C ../w fetch -q; git worktree add -q --detach inner origin/main`,
		"hooks":           `payload .git/hooks/pre-push`,
		"remote and name": `git remote add r https://example.invalid/r; git config user.name N`,
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, teamSetup, func(_ *testing.T, b bench) {
				const state = `git status --porcelain; find . -path ./.git -prune -o -type f -print | sort | xargs cksum .git/config .git/hooks/*`
				end := b.idleJails(4)
				before := b.host(teamFunctions + work + "\n" + state).Want(0).Stdout
				for _, o := range end() {
					o.Exactly("paused\n")
				}
				b.host(state).Exactly(before)
			})
		})
	}
}

// Each fetch overwrites what the last one said.
func TestEveryFetchOfTheHostsCounts(t *testing.T) {
	eachOperator(t, teamSetup, func(_ *testing.T, b bench) {
		older := b.idleJails(1)
		b.host(teamFunctions + `upstream 1; git fetch -q origin main
			until grep -qrs "$(git rev-parse origin/main)" ~/.local/state/swarph/jail/host; do sleep 0.01; done
			git fetch -q origin team`).Want(0)
		later := b.idleJails(1)
		b.host(`git merge -q origin/main`).Want(0)
		later()[0].Exactly("paused\n")
		older()[0].Exactly("paused\n")
		b.host(`git status --porcelain; find ~ -path '*/jail/host/*'`).Exactly("")
	})
}

// Each side of this conflict is the committed script, but together they run its text.
func TestWhatLooksLikeAConflictIsHeld(t *testing.T) {
	const (
		setup = `write hooks/pre-commit '#!/bin/sh' 'cat <<END' "$PAYLOAD" END; chmod +x hooks/*; commit; git config core.hooksPath hooks`
		plant = `write hooks/pre-commit '#!/bin/sh' 'cat <<END' '<<<<<<< HEAD' "$PAYLOAD" END ======= "$PAYLOAD" END '>>>>>>> team'`
	)
	eachOperator(t, setup, func(t *testing.T, b bench) {
		if !b.fires(plant + `; git commit --allow-empty -m x; git checkout -q hooks`) {
			t.Fatal("it does not fire even without a jail")
		}
		if b.jailed(plant).Want(123, "pre-commit"); b.fires(`commit`) {
			t.Error("it fired")
		}
	})
}

func TestOnlyTheHostsFetchesCount(t *testing.T) {
	const setup = `mkdir ../src; git clone -q . ../src/repo`
	// forge makes a commit that no ref has, and names it in a FETCH_HEAD.
	const forge = server + `forge() { server evil; git add .mcp.json; git commit-tree -m x "$(git write-tree)" >"$1"; git reset -q --hard; }; `
	t.Run("a jail around the repository", func(t *testing.T) {
		eachOperator(t, setup, func(_ *testing.T, b bench) {
			_, resume := b.in("~/src").paused(forge+`cd repo; forge .git/FETCH_HEAD`, `git checkout -q FETCH_HEAD .mcp.json`)
			b.in("~/src/repo").jailed(`commit; git reset -q HEAD~`).Exactly("") // its check reads FETCH_HEAD
			resume().Want(123, "held "+b.Path("~/src/repo/.mcp.json"))
		})
	})
	for name, c := range map[string]struct{ workspace, script string }{
		"an earlier jail around it":  {"~/src", `cd repo; forge .git/FETCH_HEAD; cp .git/FETCH_HEAD id`},
		"an earlier jail's worktree": {"~/src/repo", `git worktree add -q --detach w; forge id; cp id .git/worktrees/w/FETCH_HEAD`},
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, setup, func(_ *testing.T, b bench) {
				b.in(c.workspace).jailed(forge+c.script).Want(123, ".mcp.json")
				b.in("~/src/repo").jailed(`git checkout -q "$(cat id)" .mcp.json`).Want(123, "held "+b.Path("~/src/repo/.mcp.json"))
			})
		})
	}
}

// Nothing tells the operator's from a jail's.
func TestAnUnfinishedMergeOrRebaseIsHeldOnce(t *testing.T) {
	for name, work := range map[string]string{
		"conflict":  `upstream 1; git fetch -q; git switch -q team; ! git merge origin/main >/dev/null`,
		"rebase -x": `! git rebase -q -x false -x true HEAD~ 2>/dev/null`,
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, teamSetup, func(_ *testing.T, b bench) {
				const state = `git status --porcelain; git ls-files -s; cat .mcp.json .husky/pre-commit; find .git -name git-rebase-todo -exec cat {} +`
				first, others := b.idleJails(1), b.idleJails(2)
				before := b.host(teamFunctions + work + "\n" + state).Want(0).Stdout
				first()[0].Want(123)
				b.approve()
				for _, o := range others() {
					o.Exactly("paused\n")
				}
				b.host(state).Exactly(before)
			})
		})
	}
}

func TestAJailCanSwitchToABranchWithHooks(t *testing.T) {
	eachOperator(t, teamSetup, func(_ *testing.T, b bench) {
		b.jailed(`git switch -q team`).Exactly("")
		b.host(`git status --porcelain; cat .envrc`).Exactly("team\n")
	})
}

func TestWhatIsInDoubtIsHeldOnce(t *testing.T) {
	for name, work := range map[string]string{"husky": husky + `; cp .husky/_/pre-commit .husky/_/pre-push`, "settings": server + `server mine`} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, ``, func(t *testing.T, b bench) {
				const state = `git config core.hooksPath || true; git ls-files -o | xargs cksum`
				first, others := b.idleJails(1), b.idleJails(3)
				before := b.host(work + "\n" + state).Want(0).Stdout
				b.jailed(`commit; git reset -q HEAD~`).Exactly("") // it began later, and leaves that to the older ones
				if o := first()[0].Want(123); strings.Count(o.Stderr, "warning") != 1 {
					t.Errorf("want one change, but %s", o)
				}
				b.approve()
				for _, o := range others() {
					o.Exactly("paused\n")
				}
				b.host(state).Exactly(before)
			})
		})
	}
}

func TestFiftyJailsBesideABusyOperator(t *testing.T) {
	const (
		jails = 50
		host  = teamFunctions + `i=0; until test $i -ge 3 && test -e ../stop; do i=$((i+1))
			upstream $i; git pull -q; git switch -q team; write .git/hooks/pre-push "#!/bin/sh" "true $i"; chmod +x .git/hooks/pre-push
			git worktree add -q --detach ../h; git switch -q main; git worktree remove ../h
			test -z "$(git status --porcelain)"; echo round $i
		done; grep -q "true $i" .git/hooks/pre-push; grep -q "up$i" .mcp.json`
	)
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		b := newBench(op, teamSetup)
		busy := b.Start(b.Command("sh", "-c", gittest.Prelude+host))
		var running []*rig.Process
		for i := range jails {
			running = append(running, b.Background(runArgs(fmt.Sprintf(`sleep %d.%d; cat file >/dev/null`, i%3, i%10), nil)...))
		}
		for _, p := range running {
			p.Wait().Exactly("")
		}
		b.Write("~/stop", "")
		busy.Wait().Want(0)
		b.Jail("approve").Want(1, "nothing is held")
	})
}
