package undo

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestGitAppliesTheDiff(t *testing.T) {
	b := newBench(rig.User(t), dirty+`seq 1000 >long; printf '\0old' >binary; write 'a b' x; : >nothing; cp -a . ../copy`)
	b.jailed(`sed -i 's/^500$/five/; 990d' long; head -c 5000 /dev/urandom >binary; printf 'no end' >'a b'; chmod -x run.sh; rm nothing link; write link x
		rm file; ln -s long file; write "$(printf 'odd\t"\377\nname')" x; : >fresh; printf 'a\r\n' >notes/todo; git add long; git commit -qm 'the subject'`).Want(0)
	b.Jail("diff").Want(0, "# ref refs/heads/main", " the subject\n")
	before := b.in("~/copy").files()
	b.host(`swarph-jail diff >../patch; cd ../copy; git apply ../patch 2>/dev/null`)
	b.same(b.files(), b.in("~/copy").files())
	b.host(`cd ../copy; git apply -R --exclude=file --exclude=link ../patch 2>/dev/null; rm file link; write file two; ln -s file link`)
	b.same(before, b.in("~/copy").files())
}

func TestDiffListsChanges(t *testing.T) {
	b := newBench(rig.User(t), dirty)
	b.jailed(`write file a b; git commit -qm work file; rm notes/todo; write run.log secret; printf '\033[2J\n' >escape`).Want(0)
	b.host(`write file later; git commit -qam later; git reset -q --hard HEAD~2; git reflog expire --expire=now --all; git gc -q --prune=now`)
	b.Jail("diff", "--stat").Want(0, "modified  file        +2 -1", "run.log     ignored", "4 files changed, +3 -2")
	b.Jail("diff").Want(0, "\033[2J").Without("secret", "later")
	b.Sh(`script -qec 'swarph-jail diff' /dev/null`).Want(0, `\x1b[2J`).Without("\033")
	var got struct {
		Commits []struct{ Subject string }
		Files   []struct {
			Path, Status string
			Added        int
		}
		Held []struct{ Path string }
	}
	rig.Check(t, json.Unmarshal([]byte(b.Jail("diff", "--json").Want(0).Stdout), &got))
	b.same("{[{work}] [{escape added 1} {file modified 2} {notes/todo deleted 0} {run.log added 0}] []}", fmt.Sprint(got))
}

func TestAForgedIndexHidesNoChange(t *testing.T) {
	b := newBench(rig.User(t), "")
	b.jailed(`write .git/info/attributes 'file filter=lie'; write file owt; git -c filter.lie.clean='echo two' add file
		rm .git/info/attributes; touch -d '1 minute' .git/index`).Want(0)
	b.Sh("git status -s").Exactly("")
	b.Jail("diff").Want(0, "+owt")
	b.Jail("undo").Want(0)
	b.Sh("cat file").Exactly("two\n")
}

func TestDiffListsTheCommitsOfSubmodules(t *testing.T) {
	b := newBench(rig.User(t), `submodule lib/s; git worktree add -q inner`)
	b.jailed(`work() { git -C "$1" commit -q --allow-empty -m "$2"; }
		work lib/s deep; work inner beside; git clone -q . copy; work copy cloned; work . top`).Want(0)
	b.Jail("diff").Want(0, " in lib/s: deep\n", "# ref refs/heads/main in lib/s ")
	var got struct {
		Commits []struct{ In, Subject string }
	}
	rig.Check(t, json.Unmarshal([]byte(b.Jail("diff", "--json").Want(0).Stdout), &got))
	var lines []string
	for _, c := range got.Commits {
		lines = append(lines, c.In+":"+c.Subject)
	}
	slices.Sort(lines)
	b.same("[:beside :top copy:cloned lib/s:deep]", fmt.Sprint(lines))
}

func TestDiffOfSomeFiles(t *testing.T) {
	b := newBench(rig.User(t), dirty)
	b.jailed(`write file new; write src/a new; rm src/deep/b`).Want(0)
	b.Jail("diff", "--stat", "--", "src").Want(0, "src/a", "src/deep/b", "2 files changed")
	b.in("src").Jail("diff", "--", "deep/b", "../file").Want(0, "a/src/deep/b", "a/file").Without("src/a")
	b.Jail("diff", "file").Want(1, "put -- before it")
	b.Jail("undo", "src/deep/b").Want(1, "put -- before it")
}

func TestARunThatChangedNothingPointsToTheLastThatDid(t *testing.T) {
	b := newBench(rig.User(t), dirty)
	before := b.state()
	b.jailed(`rm -r notes`).Want(0)
	b.jailed(`true`).Want(0)
	b.jailed(`true`).Want(0)
	id := undoID(b.Jail("undo").Want(0, "nothing to undo"))
	b.Jail("diff").Want(0, "swarph-jail diff "+id)
	b.Jail("undo", id).Want(0, "notes/todo")
	b.same(before, b.state())

	b.jailed(`true`).Want(0)
	b.Jail("undo").Want(0, "nothing to undo").Without("swarph-jail undo")
}
