package undo

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// actions makes scripts of steps that may fail, in which @1 and @2 stand for paths
// and # for a digit.
func actions(steps ...string) *rapid.Generator[string] {
	paths := rapid.SampledFrom([]string{"file", "src", "src/a", "src/deep", "src/deep/b", "notes", "notes/todo", "link", "empty", "new", "new/x", "a.log", "'a b'"})
	step := rapid.Custom(func(t *rapid.T) string {
		text := steps[rapid.Uint64().Draw(t, "step")*2654435761%uint64(len(steps))]
		text = strings.ReplaceAll(text, "@2", paths.Draw(t, "second"))
		return strings.ReplaceAll(strings.ReplaceAll(text, "@1", paths.Draw(t, "path")), "#", fmt.Sprint(rapid.IntRange(0, 9).Draw(t, "text")))
	})
	return rapid.Map(rapid.SliceOfN(step, 6, 14), func(list []string) string {
		return "set +e; { " + strings.Join(list, "\n") + "\n} >/dev/null 2>&1; true\n"
	})
}

var edits = []string{
	"write @1 #", "echo # >>@1", "rm -rf @1", "rm -rf @1; write @1/in #", "rm -rf @1; write @1 #", "rm -rf @1; ln -s @2 @1", "mv @1 @2", "mkdir -p @1",
	"chmod 750 @1", "chmod a-w @1", "git add -A", "git add @1", "git rm -rq --cached @1", "git commit -qm #", "commit", "git gc -q --prune=now",
}

func TestUndoTakesBackRandomActions(t *testing.T) {
	operator := actions(append([]string{"git stash -u", "git switch --detach", "git merge other", "git add -N @1", "git update-index --split-index", "git pack-refs --all"}, edits...)...)
	agent := actions(append([]string{
		"git reset --hard HEAD~", "git clean -fdx", "git branch -D other", "git tag -d v1", "git stash clear", "git stash drop 'stash@{1}'", "git stash pop",
		"git switch -f --detach other", "git merge other", "git commit --amend -m #", "chmod 0 @1", "rm -rf .git", "rm -rf .git/objects/*", "rm -f .git/index",
		"rm -rf .git/refs", "write .gitignore @1 '!*/'", "rm -rf ./*",
	}, edits...)...)
	for seed := range 40 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			setup, script := operator.Example(seed), agent.Example(seed)
			t.Logf("operator: %s\nagent: %s", setup, script)
			b := newBench(rig.User(t), dirty+setup)
			before := b.state()
			b.jailed(script, "--no-guard").Want(0)
			o := b.Jail("undo").Want(0)
			t.Log(o.Stdout)
			b.same(before, b.state())
			b.host("git fsck --no-reflogs")
		})
	}
}

const (
	many      = dirty + `for d in $(seq 10); do mkdir d$d; for f in $(seq 20); do echo $d $f >d$d/$f; done; done; git add d1 d2 d3; chmod 555 d4`
	wreckMany = `chmod u+w d4; for f in d[4-7]/*; do echo run >>$f; done; chmod u-w d4; rm -r d[1289] src; write src x; write made/x x; `
)

func TestAKilledUndoLosesNothing(t *testing.T) {
	for name, script := range map[string]string{
		"commit":  wreckMany + `commit; git branch -qD other; git stash clear`,
		"deleted": wreckMany + `rm -rf .git`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(rig.User(t), many)
			t.Parallel()
			before, random := b.state(), rand.New(rand.NewPCG(1, 2))
			// Each kill comes later than the last, so they spread over an undo of any speed.
			for round, interrupted := 0, 0; round < 3 || interrupted < 3; round++ {
				b.jailed(script, "--no-guard", "--name", "run").Want(0)
				after, done := b.files(), false
				for delay := time.Millisecond; !done; delay += time.Duration(random.Int64N(int64(delay / 2))) {
					p := b.Background("undo", "run")
					time.Sleep(delay)
					_ = p.Signal(syscall.SIGKILL) // it may have ended
					if o := p.Wait(); o.Status >= 0 {
						o.Want(0)
						done = true
					} else if now := b.files(); now != after && !strings.HasPrefix(before, now) {
						interrupted++
					}
				}
				b.same(before, b.state())
				b.host("git fsck")
				b.Jail("undo").Want(0)
				b.same(after, b.files())
				b.Jail("undo").Want(0)
				b.same(before, b.state())
			}
		})
	}
}

// The next undo may bring those refs back in another way, so it does not replace that file.
func TestUndoRemovesAHalfWrittenFileAmongTheRefs(t *testing.T) {
	t.Parallel()
	b := newBench(rig.User(t), "")
	b.jailed("git branch -qD other; echo 12 >.git/refs/.swarph-jail-undo-1").Want(0)
	b.Jail("undo").Want(0)
	b.host("git fsck; test ! -e .git/refs/.swarph-jail-undo-1")
}

// smallDisk mounts a file system of its own on dir. fill leaves the little that
// every other part of a launch needs.
func smallDisk(b bench, dir string) (fill, free func()) {
	rig.NeedRoot(b.T)
	dir = b.Mkdir(dir)
	rig.Check(b.T, syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprintf("size=8m,mode=700,uid=%d,gid=%d", b.UID, b.GID)))
	b.T.Cleanup(func() { rig.Check(b.T, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return func() {
			b.host("cat /dev/zero >>" + dir + "/filler 2>/dev/null || truncate -s -160K " + dir + "/filler")
		},
		func() { b.host("rm " + dir + "/filler") }
}

func TestAFullStateFolder(t *testing.T) {
	b := newBench(rig.User(t), many)
	fill, free := smallDisk(b, "~/.local/state")
	before := b.state()
	fill()
	b.jailed(`rm file`).Want(125, "cannot save a restore point", "no space", "--no-undo")
	b.same(before, b.state())
	b.jailed(`true`, "--no-undo").Want(0)
	free()

	p, resume := b.paused(wreckMany)
	fill()
	resume()
	p.Wait().Want(0, "cannot save the workspace as the run left it")
	after := b.state()
	b.Jail("undo").Want(1, "nothing was undone", "no space")
	b.same(after, b.state())
	free()
	b.Jail("undo").Want(0, "no end point")
	b.same(before, b.state())
}

func TestAFullWorkspace(t *testing.T) {
	b := newBench(rig.User(t), many)
	fill, free := smallDisk(b, "~/disk")
	b.host("cp -a . ~/disk/repo")
	b = b.in("~/disk/repo")
	before := b.state()
	b.jailed(wreckMany+`rm -rf .git`, "--no-guard").Want(0)
	after := b.files()
	fill()
	b.Jail("undo").Want(1, "not finished", "no space")
	free()
	b.Jail("undo").Want(0)
	b.same(before, b.state())
	b.Jail("undo").Want(0)
	b.same(after, b.files())
}

func TestRunsShareTheStoreWithGC(t *testing.T) {
	const runs = 6
	b := newBench(rig.User(t), fmt.Sprintf(`for n in $(seq %d); do git worktree add -q ../w$n; done`, runs))
	gc := b.Start(b.Command("sh", "-c", "while [ ! -e ~/stop ]; do swarph-jail gc >/dev/null || exit; done"))
	var workers []*rig.Process
	for n := 1; n <= runs; n++ {
		w := b.in(fmt.Sprint("~/w", n))
		workers = append(workers, w.Start(w.Command("sh", "-ec", `for i in 1 2 3; do echo "$PWD $i" >note; git commit -qm $i --allow-empty
			swarph-jail run rm note file; swarph-jail undo >/dev/null; grep -qx "$PWD $i" note; grep -qx two file; done`)))
	}
	for _, w := range workers {
		w.Wait().Exactly("")
	}
	b.Write("~/stop", "")
	gc.Wait().Exactly("")
}

// With each page more, the launch gets further before the disk is full.
func TestEachRefusalOnAFullStateFolderHasAHint(t *testing.T) {
	b := newBench(rig.User(t), ``)
	smallDisk(b, "~/.local/state")
	b.jailed(`true`, "--no-undo").Want(0)
	for pages := range 40 {
		b.host(fmt.Sprintf(`cd ~/.local/state; head -c 8M /dev/zero >>filler 2>/dev/null || truncate -s -%dK filler`, 4*pages))
		o := b.jailed(`true`, "--no-undo")
		if o.Status == 0 {
			return
		}
		o.Want(125, "no space", "hint: ", "state folder")
	}
	t.Error("no launch found room")
}
