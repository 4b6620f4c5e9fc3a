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
		"conflict":        `upstream 1; git fetch -q; git switch -q team; ! git merge origin/main >/dev/null`,
		"rebase conflict": `upstream 1; git fetch -q; git switch -q team; ! git -c merge.conflictStyle=diff3 rebase origin/main >/dev/null 2>&1`,
		"rebase -x":       `! git rebase -q -x 'sleep 1; false' --exec=true HEAD~ 2>/dev/null; grep -qx 'exec true' .git/rebase-merge/git-rebase-todo`,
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
		b.host(teamFunctions + `upstream 1; sleep 0.2; git fetch -q origin main; git fetch -q origin team`).Want(0)
		later := b.idleJails(1)
		b.host(`git merge -q origin/main`).Want(0)
		later()[0].Exactly("paused\n")
		older()[0].Exactly("paused\n")
		b.host(`git status --porcelain; find ~ -path '*/jail/host/*'`).Exactly("")
	})
}

func TestWhatOnlyLooksLikeTheOperatorsWorkIsHeld(t *testing.T) {
	const (
		setup    = teamSetup + `; write .claude/settings.json '{"permissions":{"deny":["Bash"]}}'; commit`
		conflict = `conflict() { write "$1" "<<<<<<< $2" "$3" ======= "$4" '>>>>>>> team'; }; `
	)
	for name, test := range map[string]struct{ script, held string }{
		"a new side":    {`conflict .husky/pre-commit HEAD true "$PAYLOAD"`, "pre-commit"},
		"a new line":    {`conflict .husky/pre-commit HEAD true 'true team'; sed -i "1i$PAYLOAD" .husky/pre-commit`, "pre-commit"},
		"a label":       {`conflict .husky/pre-commit '$(x)' true 'true team'`, "pre-commit"},
		"a restriction": {`s=$(cat .claude/settings.json); conflict .claude/settings.json HEAD "$s" "$s"`, "settings.json"},
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, setup, func(_ *testing.T, b bench) { b.jailed(conflict+test.script).Want(123, test.held) })
		})
	}
	t.Run("a step of the host's rebase", func(t *testing.T) {
		eachOperator(t, ``, func(_ *testing.T, b bench) {
			_, resume := b.paused(``, `echo "exec $PAYLOAD" >>.git/rebase-merge/git-rebase-todo`)
			b.host(`! git rebase -q -x 'sleep 1; false' -x true HEAD~`).Want(0)
			resume().Want(123, "git-rebase-todo")
			b.host(`grep ^exec .git/rebase-merge/git-rebase-todo`).Exactly("exec true\n")
		})
	})
	t.Run("the jail's own rebase", func(t *testing.T) {
		eachOperator(t, ``, func(_ *testing.T, b bench) {
			b.jailed(`! git rebase -q -x 'sleep 1; false' -x "$PAYLOAD" HEAD~`).Want(123, "git-rebase-todo")
		})
	})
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
