package forks

import (
	"path/filepath"
	"testing"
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
		copied := b.host("stat -c '%i %z' " + spare + "/lib/same")
		b.host("write " + spare + "/lib/stray x; write " + spare + "/src/deep/b damaged")
		b.host(`touch -r lib/edited ../time; write lib/edited two; touch -r ../time lib/edited; chmod +x lib/mode; ln -sf mode lib/link
			rm -r lib/gone lib/file lib/dir lib/turned old; write lib/file/a x; write lib/dir x; ln -s ../src lib/turned; write lib/new x; git init -q vendor/x`)

		const list = "find . \\( -name .git -o -name .env \\) -prune -o" + listFiles + "; git status --porcelain"
		b.same(b.host(list), b.forked("next", list).Stdout)
		b.Sh("stat -c '%i %z' "+state+"/forks/*/tree/lib/same").Want(0, copied) // it was not copied again
		b.Jail("diff", "next").Exactly("# fork next\n")

		b.Jail("gc").Want(0)
		if left := b.stored("spares"); len(left) > 0 {
			b.T.Errorf("gc left %v", left)
		}
	})
}
