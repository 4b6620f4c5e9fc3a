package forks

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// leaveSpare runs a fork until its supervisor has made a spare copy, and returns that.
func (b bench) leaveSpare(script string) (tree string) {
	b.host("sleep 0.05") // younger files are left out
	jail := b.Background(runArgs(script+"; echo up; sleep 600", "--fork", "--name", "first")...)
	jail.Await("up")
	b.host("until [ -e " + state + "/spares/*/origins ]; do sleep 0.01; done")
	b.Jail("stop", "first").Want(0)
	jail.Wait()
	trees, _ := filepath.Glob(b.Path(state + "/spares/*/tree"))
	return trees[0]
}

func TestAForkFromASpareIsAsTheWorkspaceIsNow(t *testing.T) {
	const more = `write lib/same x; write lib/edited one; write lib/mode x; write lib/gone x; write lib/file x; write lib/dir/a x; ln -s same lib/link
		write lib/turned/a x; write old/a x; write vendor/x/a x; write lib/.env TOKEN=swordfish-swordfish; commit;`
	eachOperator(t, project+more, func(b bench) {
		spare := b.leaveSpare("write lib/same by-a-jail; write lib/planted x")
		b.Sh("grep -r swordfish " + spare).Want(1)
		taken := b.sameCopy(spare, "lib/same")
		b.host("write " + spare + "/lib/stray x; write " + spare + "/src/deep/b damaged")
		b.host(`touch -r lib/edited ../time; write lib/edited two; touch -r ../time lib/edited; chmod +x lib/mode; ln -sf mode lib/link
			rm -r lib/gone lib/file lib/dir lib/turned old; write lib/file/a x; write lib/dir x; ln -s ../src lib/turned; write lib/new x; git init -q vendor/x`)

		const list = "find . \\( -name .git -o -name .env \\) -prune -o" + listFiles + "; git status --porcelain"
		b.same(b.host(list), b.forked("next", list).Stdout)
		taken()
		b.Jail("diff", "next").Exactly("# fork next\n")

		b.Jail("gc").Want(0)
		if left := b.stored("spares"); len(left) > 0 {
			b.T.Errorf("gc left %v", left)
		}
	})
}

// sameCopy returns a check that some fork has the spare's own file, and did not copy it again.
func (b bench) sameCopy(spare, path string) (check func()) {
	const identity = "stat -c '%i %z' "
	copied := b.host(identity + spare + "/" + path)
	return func() { b.T.Helper(); b.Sh(identity+state+"/forks/*/tree/"+path).Want(0, copied) }
}

func TestASpareServesEachKindOfWorkspace(t *testing.T) {
	for name, c := range map[string]struct{ setup, dir, file string }{
		"a submodule":          {"submodule lib" + project + "write lib/sub/x y", "~/repo", "lib/sub/x"},
		"a repository inside":  {project + "git init -q src/inner; write src/inner/sub/x y", "~/repo", "src/deep/b"},
		"a plain directory":    {project + "rm -rf .git", "~/repo", "src/deep/b"},
		"a linked worktree":    {project + "git worktree add -q ../linked", "~/linked", "src/deep/b"},
		"several repositories": {project + "mkdir ../all; cp -a . ../all/one; cp -a . ../all/two", "~/all", "two/src/deep/b"},
	} {
		t.Run(name, func(t *testing.T) {
			b := asUser(t, c.setup).in(c.dir)
			taken := b.sameCopy(b.leaveSpare("true"), c.file)
			const list = `find . -mindepth 1 -name .git -prune -o -printf '%p %y %m %T@ %l\n' | sort; find . -name .git -execdir git status --porcelain \; | sort`
			b.same(b.host(list), b.forked("next", list).Stdout)
			taken()
			b.Jail("diff", "next").Exactly("# fork next\n")
		})
	}
}

func TestASpareShowsNothingThatIsHidden(t *testing.T) {
	b := asUser(t, project+"write notes/key swordfish; write notes/private/key swordfish")
	spare := b.leaveSpare("true")
	b.host("grep -r swordfish " + spare)
	b.forked("next", "if grep -rs swordfish . "+spare+"; then exit 1; fi", "--hide", "notes/key", "--hide", "notes/private")
	b.Jail("run", "--ro", spare, "true").Want(125, "swarph-jail's state")
}

// Each fork is killed or stopped at some point of making the next one's spare.
func TestForksStartAndDieAtOnceWhileTheSparesAreSwept(t *testing.T) {
	b := asUser(t, project+"for n in $(seq 40); do mkdir -p many/$n; for m in $(seq 10); do echo $n >many/$n/$m; done; done")
	const list = "find . -name .git -prune -o" + listFiles
	for round, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL, syscall.SIGTERM} {
		want := b.host(fmt.Sprintf("write many/1/1 %d; rm -r many/2%[1]d; sleep 0.05; (%s) | cksum", round, list))
		var jails []*rig.Process
		for range 3 {
			jails = append(jails, b.Background(runArgs("("+list+") | cksum; echo up; sleep 600", "--fork")...))
		}
		if round == 2 {
			b.Jail("gc").Want(0)
		}
		for _, jail := range jails {
			jail.Await("up")
			rig.Check(b.T, jail.Signal(signal))
			b.same(want+"up\n", jail.Wait().Stdout)
		}
	}
}
