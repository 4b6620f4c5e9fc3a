package undo

import (
	"strings"
	"syscall"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestUndoBringsBackADeletedRepository(t *testing.T) {
	const setup = dirty + `git repack -qd; git commit -qm loose --allow-empty --only; payload .git/hooks/pre-push; write .git/info/exclude mine
		git worktree add -q ../second other`
	const gitDir = `cat .git/config .git/hooks/pre-push .git/info/exclude; ls -l .git/hooks/pre-push | cut -c-10; git reflog; git -C ../second status; git fsck --no-dangling 2>&1`
	for name, flags := range map[string][]string{"guarded": nil, "unguarded": {"--no-guard", "--rw", ".env"}} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, setup, func(b bench) {
				before := b.state() + b.host(gitDir)
				b.wreck(`git reset --hard; git clean -fdx; rm -rf .git`, flags...).Want(0, "left the repository broken", "swarph-jail undo ")
				b.Sh("test ! -e notes && ! git status").Want(0)
				b.Jail("diff", "--stat").Want(0, "broken", "notes/todo")
				b.Jail("undo").Want(0, "restore  notes/todo", "restore  .git/\n")
				b.same(before, b.state()+b.host(gitDir))
				b.Jail("undo").Want(0, "remove   notes/todo").Without("refs/")
				b.Jail("undo").Want(0)
				b.same(before, b.state()+b.host(gitDir))
				b.host(`test -z "$(find .git ! -user "$(id -u)")"; test ! -e "$MARKER"`)
			})
		})
	}
}

func TestUndoFromALinkedWorktree(t *testing.T) {
	eachOperator(t, dirty+`git worktree add -q -b work ../second`, func(b bench) {
		second := b.in("~/second")
		before := b.state() + second.state()
		second.wreck(`git branch -D other; git stash clear; rm -rf "$(git rev-parse --git-common-dir)"/objects/* .git`).Want(0, "broken")
		b.Sh("git status").Want(128, "bad object HEAD")
		second.Jail("undo").Want(0, "refs/heads/other", "refs/stash")
		b.same(before, b.state()+second.state())
		b.host("git fsck")
	})
}

func TestUndoMendsDamagedObjects(t *testing.T) {
	const each = `for f in $(find .git/objects -type f -path '*objects/[0-9a-fp]*' ! -name '*.rev'); do chmod u+w $f; %s; done`
	for name, damage := range map[string]string{
		"truncated":   strings.Replace(each, "%s", `: >$f`, 1),
		"overwritten": strings.Replace(each, "%s", `printf garbage | dd of=$f bs=1 seek=14 conv=notrunc 2>/dev/null`, 1),
		"replaced":    strings.Replace(each, "%s", `rm $f; mkfifo $f`, 1),
		"repacked":    `git gc -q --prune=now;` + strings.Replace(each, "%s", `truncate -s 100 $f`, 1),
		"locked":      `find .git -depth ! -path '.git/hooks*' ! -name 'config*' -exec chmod 0 {} +`,
		"no HEAD":     `echo garbage | tee .git/HEAD .git/index; : >.git/index.lock`,
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(rig.User(t), dirty+`git repack -qd; git commit -qm loose --allow-empty --only`)
			t.Parallel()
			before := b.state()
			o := b.wreck(damage + "; rm file")
			if id := undoID(o.Want(o.Status, "broken")); name != "locked" {
				b.wreck("true") // which must not take the damage into the store
				b.Jail("undo", id).Want(0)
			} else {
				b.Jail("undo").Want(0)
			}
			b.same(before, b.state())
			b.host("git fsck; git log --all -p >/dev/null; git commit -qam next")
		})
	}
}

func TestUndoAfterAFreshStart(t *testing.T) {
	b := newBench(rig.User(t), dirty)
	before := b.state()
	b.jailed(`rm -rf .git; git init -q; commit`, "--no-guard").Want(0)
	b.Jail("undo").Want(0, "leave    .git/config: has changed; the earlier one is ")
	b.same(before, b.state())
	b.host("git fsck")
}

func TestUndoInARepositoryWithNoCommit(t *testing.T) {
	b := newBench(rig.User(t), `rm -rf .git; git init -q`)
	b.jailed(`write new x; commit`).Want(0)
	b.Jail("undo").Want(0, "remove   refs/heads/main")
	b.Sh(`git status -sb`).Exactly("## No commits yet on main\n?? file\n")
}

func TestUndoWithSubmodules(t *testing.T) {
	eachOperator(t, `submodule lib; write lib/file edited; write lib/new mine; git init -q inner; cd inner; write f x; commit`, func(b bench) {
		state := func() string { return b.state() + b.in("lib").state() + b.in("inner").state() }
		before := state()
		for _, script := range []string{`cd lib; commit; cd ..; git commit -qam bump`, `rm -rf lib inner .git/modules`, `rm -rf .git`} {
			b.wreck(script, "--no-guard")
			b.Jail("undo").Want(0)
			b.same(before, state())
		}
	})
}

func TestUndoInAPlainDirectory(t *testing.T) {
	eachOperator(t, dirty+`rm -rf .git; mkfifo pipe`, func(b bench) {
		before := b.files()
		b.jailed(`rm -r src pipe; write src file; write file changed; write new/x x; chmod 700 notes`).Exactly("")
		b.in("notes").Jail("undo").Want(0)
		b.same(before, b.files())
	})
}

func TestUndoGivesBackExactBytes(t *testing.T) {
	b := newBench(rig.User(t), `git config filter.up.clean 'tr a-z A-Z'; git config filter.up.smudge "$PAYLOAD"
		write .gitattributes '*.up filter=up' '*.txt text=auto'; write a.up lower; printf 'x\r\n' >b.txt; write c one; commit 2>/dev/null
		git update-index --assume-unchanged c; write c two; chmod 640 file; sleep 0.1; git status; touch -d '1 minute' .git/index`)
	before := b.files()
	b.jailed(`rm a.up b.txt c file`).Want(0)
	b.Jail("undo").Want(0)
	b.same(before, b.files())
	b.host(`test ! -e "$MARKER"`)
}

func TestUndoCanBeUndone(t *testing.T) {
	eachOperator(t, dirty, func(b bench) {
		before := b.state()
		b.jailed(`write src/a work; rm -r notes; commit; git branch -qD other; git stash drop -q 'stash@{1}'; write new x`).Want(0)
		after := b.state()
		b.Jail("undo", "--dry-run").Want(0, "remove   new", "reset    refs/heads/main", "nothing was changed")
		b.same(after, b.state())
		id := undoID(b.Jail("undo").Want(0))
		b.same(before, b.state())
		b.Jail("undo", id).Want(0)
		b.same(after, b.state())
		b.Jail("undo").Want(0)
		b.same(before, b.state())
	})
}

func TestUndoLeavesOtherBranches(t *testing.T) {
	b := newBench(rig.User(t), "")
	b.jailed(`git switch -q other; write file moved; commit; git switch -qc made; write file made; commit; write file stashed; git stash -q`).Want(0)
	b.Jail("undo").Want(0, "leave    refs/heads/made: is new", "leave    refs/heads/other: has moved from", "leave    refs/stash")
	b.Sh(`git status -sb; cat file; git show other:file made:file stash:file`).Exactly("## main\ntwo\nmoved\nmade\nstashed\n")
}

func TestUndoEndsWhatTheRunLeftUnfinished(t *testing.T) {
	b := newBench(rig.User(t), "")
	before := b.state()
	for _, script := range []string{"git merge other", "git rebase other", "git cherry-pick other"} {
		b.wreck(script).Want(0, "CONFLICT")
		b.Jail("undo").Want(0)
		b.same(before, b.state())
	}
}

func TestUndoRefusesLaterChanges(t *testing.T) {
	b := newBench(rig.User(t), dirty)
	b.jailed(`write file run; write src/a run; write new run`, "--name", "first").Want(0)
	b.host(`write file later; write unrelated later`)
	later := b.state()
	b.Jail("undo").Want(1, "changed after the run: file", "--force")
	b.same(later, b.state())
	b.in("src").Jail("undo", "--", "a").Want(0)
	b.Sh("cat src/a file new").Exactly("edited\nlater\nrun\n")
	b.Jail("undo", "--dry-run", "--", "new").Want(0, "remove   new")
	b.Jail("undo", "first", "--", "../elsewhere").Want(1, "outside")
	b.Jail("undo", "--force", "first").Want(0)
	b.Sh("cat file unrelated; test ! -e new").Exactly("two\nlater\n")
	b.Jail("undo").Want(0)
	b.Sh("cat file new").Exactly("later\nrun\n")

	b.jailed(`commit`).Want(0)
	b.host(`git commit -qm mine --allow-empty`)
	b.Jail("undo").Want(1, "refs/heads/main")
}

func TestUndoRefusesOverlappingRuns(t *testing.T) {
	b := newBench(rig.User(t), `git worktree add -q ../second other`)
	_, resume := b.paused(`write slow x`, "--name", "slow")
	b.Jail("diff").Want(0, "so far", "+++ b/slow")
	b.Jail("undo", "--force").Want(1, "has not ended")
	b.in("~/second").jailed(`write apart x`).Want(0)
	b.in("~/second").Jail("undo").Want(0, "apart")
	b.jailed(`write quick x`, "--no-undo").Want(0)
	b.Jail("undo").Want(1, "--no-undo")
	resume()
	b.Jail("undo", "slow").Want(1, "at the same time")
	b.Jail("undo", "slow", "--", "slow").Want(0)
	b.Sh("ls").Exactly("file\nquick\n")
}

func TestOnlyAnOverlappingRunThatChangedSomethingCounts(t *testing.T) {
	for script, status := range map[string]int{
		`git status; git log; touch file`: 0,
		`write quick x`:                   1,
		`git add slow`:                    1,
		`git branch quick`:                1,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			b := newBench(rig.User(t), ``)
			_, resume := b.paused(`write slow x`, "--name", "slow")
			b.jailed(script).Want(0)
			resume()
			if o := b.Jail("undo", "slow").Want(status); b.Exists("slow") != (status == 1) {
				t.Errorf("wrong files after %s", o)
			}
		})
	}
}

func TestAnEarlierRunThatTookBackItsOwnEditStillOverlaps(t *testing.T) {
	b := newBench(rig.User(t), ``)
	_, endFirst := b.paused(`write draft x; trap 'rm draft' EXIT`)
	_, endSecond := b.paused(`trap 'write mine x' EXIT`)
	endFirst()
	endSecond()
	b.Jail("undo").Want(1, "at the same time")
}

func TestUndoAfterSIGKILL(t *testing.T) {
	eachOperator(t, dirty, func(b bench) {
		before := b.state()
		p, _ := b.paused(`rm -r notes src; commit; : >.git/index.lock`, "--name", "killed")
		rig.Check(b.T, p.Signal(syscall.SIGKILL))
		p.Wait()
		b.Jail("diff", "killed").Want(0, "--- a/notes/todo")
		b.Jail("undo").Want(0)
		b.same(before, b.state())
		b.host("test ! -e .git/index.lock")
	})
}

func TestUndoFollowsNoLink(t *testing.T) {
	eachOperator(t, dirty+`write ~/outside/a theirs; write ~/outside/todo theirs; write ~/outside/heads/main theirs`, func(b bench) {
		outside := b.in("~/outside")
		before := b.state() + outside.files()
		b.wreck(`rm -rf src notes file .git/refs .git/logs; o=` + outside.Workspace + `
			ln -s $o src; ln -s $o notes; ln -s $o/a file; ln -s $o .git/refs; ln -s $o .git/logs`)
		b.Jail("undo").Want(0)
		b.same(before, b.state()+outside.files())
	})
}

func TestUndoCopesWithWhatAJailLeaves(t *testing.T) {
	eachOperator(t, dirty+`write fixed/f x; chmod 555 fixed`, func(b bench) {
		before := b.state()
		b.jailed(`write src/deep/b changed; write src/deep/new x; chmod 0 src/deep/b src/deep src; rm -r notes; mkfifo notes
			rm file; write file/in/side x; chmod 0 file/in; chmod u+w fixed; rm fixed/f; chmod u-w fixed`).Want(0)
		b.Jail("diff").Want(0, "+changed")
		b.Jail("undo").Want(0)
		b.same(before, b.state())
	})
}

func TestRootsUndoKeepsTheOwner(t *testing.T) {
	b := newBench(rig.Root(t), dirty+`git config --global safe.directory '*'; chown -R 61234:61234 .`)
	before := b.state()
	b.wreck(`rm -rf .git src notes`, "--no-guard")
	b.Jail("undo").Want(0)
	b.Sh(`find . ! -user 61234`).Exactly("")
	b.same(before, b.state())
}

func TestWhatIsNotSavedIsNamedAndKept(t *testing.T) {
	b := newBench(rig.User(t), dirty+`truncate -s 40M big; write node_modules/x/i.js x`)
	b.jailed(`true`).Want(0, "too large to save", "repo/big")
	b.jailed(`rm -r big node_modules; truncate -s 1G file huge`).Exactly("")
	b.Jail("diff").Want(0, "# deleted big (too large to save)", "# deleted node_modules/ (ignored)")
	b.Jail("undo").Want(0, "leave    big", "leave    huge", "leave    node_modules/", "move     file.undo-")
	b.Sh(`cat file; stat -c %s huge file.undo-*`).Exactly("two\n1073741824\n1073741824\n")
}

func TestChangesToGitignoreLoseNothing(t *testing.T) {
	b := newBench(rig.User(t), dirty+`write node_modules/x/i.js x`)
	before := b.state()
	b.jailed(`write .gitignore notes`).Want(0)
	b.Jail("diff", "--stat").Want(0, "1 file changed")
	b.Jail("undo").Want(0)
	b.jailed(`write .gitignore notes; write notes/todo changed`).Want(0)
	b.Jail("undo").Want(0)
	b.same(before, b.state())
}

func TestUndoNeverRewindsASetting(t *testing.T) {
	b := newBench(rig.User(t), `write .git/hooks/pre-push old`)
	_, resume := b.paused(`write file run`)
	b.host(`git config user.name New; write .git/hooks/pre-push new`)
	resume()
	b.Jail("undo").Want(0, "leave    .git/config")
	b.Sh(`git config user.name; cat .git/hooks/pre-push file`).Exactly("New\nnew\ntwo\n")
}

func TestRestorePointsArePrivateAndOutlastRecords(t *testing.T) {
	b := newBench(rig.User(t), dirty)
	b.jailed(`true`, "--ro", ".").Want(0)
	b.Jail("undo").Want(1, "no restore point")
	b.jailed(`rm -r notes`, "--name", "old").Want(0)
	b.Sh(`cd ~/.local/state/swarph/jail; rm -r runs names; find restore ! -type l -perm /077`).Exactly("")
	b.Jail("gc").Want(0, "0 restore points")
	b.Jail("undo", "old").Want(0, "notes/todo")
}

func TestGitCanBorrowFromTheStore(t *testing.T) {
	b := newBench(rig.User(t), dirty+`git repack -qd; git commit -qm loose`)
	b.jailed(`true`).Want(0)
	b.Sh(`rm -r .git/objects/*; mkdir .git/objects/info; echo ~/.local/state/swarph/jail/restore/objects/* >.git/objects/info/alternates
		git fsck && git cat-file --batch-all-objects --batch`).Want(0, "staged").Without("PORT=1", "edited")
}

func TestUndoFollowsARenamedWorkspace(t *testing.T) {
	eachOperator(t, dirty, func(b bench) {
		before := b.state()
		p, resume := b.paused(`git reset -q --hard; git clean -qfd; git branch -qD other; rm -rf .git/objects/??`)
		b.host(`cd ..; mv repo renamed; git init -q repo; write repo/new mine`)
		resume()
		p.Wait().Without("cannot save")
		b.Jail("undo").Want(1, "no restore point")
		b = b.in("~/renamed")
		b.Jail("gc").Want(0)
		b.Jail("undo").Want(0).Without("no end point")
		b.same(before, b.state())
		b.host(`git fsck; test -f ../repo/new`)
	})
}

func TestUndoPutsBackASparseCheckout(t *testing.T) {
	eachOperator(t, `write a/f a; write b/f b; commit; git sparse-checkout set a`, func(b bench) {
		before := b.state()
		b.jailed(`git status -s; git sparse-checkout set b; test ! -e a/f`).Want(0)
		b.Jail("undo").Want(0)
		b.host(`git status -s; git sparse-checkout reapply`)
		b.same(before, b.state())
	})
}

func TestALargeFileThatGitHoldsComesBack(t *testing.T) {
	b := newBench(rig.User(t), `write .gitattributes '* text=auto'; head -c 33M /dev/zero >large; commit`)
	before := b.files()
	for range 2 { // the second time, the index no longer vouches for the file
		b.jailed(`rm large`).Exactly("")
		b.Jail("undo").Want(0)
		b.same(before, b.files())
	}
}
