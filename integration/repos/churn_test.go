package repos

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
)

// Each of these removes .git/worktrees if it is empty, and the kernel would drop the mount on it.
func TestTheHostsTidyingDropsNoMount(t *testing.T) {
	for name, tidy := range map[string]string{
		"remove": `git worktree add -q ../h; git worktree remove ../h`,
		"prune":  `git worktree prune`,
		"gc":     `git gc -q`,
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, ``, func(_ *testing.T, b bench) {
				_, resume := b.paused(`git worktree add -q mine`, `git worktree prune; git -C mine status --porcelain`)
				b.host(tidy + `; git worktree add -q ../w`).Want(0)
				resume().Exactly("paused\n")
				b.host(`git -C ../w status --porcelain; git -C mine status --porcelain; git worktree list | wc -l; git worktree prune -nv; git fsck --no-dangling`).Exactly("3\n")
			})
		})
	}
}

// Git refuses to absorb or remove a submodule that has anything in .git/worktrees.
func TestARunLeavesNoWorktreeRecord(t *testing.T) {
	for name, end := range map[string]func(bench){
		"ended": func(b bench) { b.jailed(``).Exactly("") },
		"overlapped": func(b bench) {
			_, resume := b.paused(`git worktree add -q --detach mine`, `git -C mine status --porcelain; git worktree remove mine`)
			b.jailed(``).Exactly("")
			b.host(`git worktree prune`).Want(0)
			resume().Exactly("paused\n")
		},
		"killed": func(b bench) {
			p, _ := b.paused(`write .envrc x`, ``)
			rig.Check(b.T, unix.Kill(-p.Pid, unix.SIGKILL))
			p.Await("swarph-jail approve")
		},
		"undone": func(b bench) {
			b.jailed(`rm file; rm -rf .git/objects .git/refs`)
			b.Jail("undo").Want(0)
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, `git clone -q . s; git submodule -q add "$TOP/repo" s; commit`, func(_ *testing.T, b bench) {
				end(b.in("s"))
				b.host(`find s/.git -name '.swarph-jail*'; git rm -qf s 2>/dev/null`).Exactly("")
			})
		})
	}
}

func TestTheHostsGitRefusesNoLaunch(t *testing.T) {
	const launches = 20
	for name, churn := range map[string]string{
		"prune":           `git worktree prune`,
		"worktree":        `git worktree add -q --detach ../h; git worktree remove ../h`,
		"worktree inside": `git worktree add -q --detach inner; git worktree remove inner 2>/dev/null || git worktree prune`,
		"refs":            `git remote add r .; git fetch -q r; git pack-refs --all; git remote remove r`,
		"submodule":       `test -e s || submodule s; git submodule -q deinit -f s; git submodule -q update --init; git -C s gc -q`,
		"gc":              `git commit -q --allow-empty -m more; git gc -q --prune=now`,
		"hooks":           `head -c 300000 /dev/zero >.git/hooks/big; sleep 0.005; rm .git/hooks/big`,
	} {
		t.Run(name, func(t *testing.T) {
			rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
				b := newBench(op, ``)
				busy := b.Start(b.Command("sh", "-c", gittest.Prelude+`until test -e ../stop; do `+churn+`; done`))
				for range launches {
					b.Jail("run", "true").Exactly("")
				}
				b.Write("~/stop", "")
				busy.Wait().Want(0)
			})
		})
	}
}

// Git creates a file before it writes it.
func TestAHalfMadeWorktreeIsLeftAlone(t *testing.T) {
	eachOperator(t, `git init -q nested; (cd nested; commit)`, func(_ *testing.T, b bench) {
		const record = `nested/.git/worktrees/w`
		_, resume := b.paused(``, ``)
		b.host(`git -C nested worktree add -q ../../w; : >` + record + `/commondir`).Want(0)
		resume().Exactly("paused\n")
		b.host(`test -e ` + record + `/commondir`).Want(0)
	})
}
