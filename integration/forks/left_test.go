package forks

import (
	"strings"
	"testing"
)

func TestWorkThatOnlyGitHoldsIsNotSwept(t *testing.T) {
	const detached = "git switch -q --detach; write file precious; git commit -qam mine; "
	for name, c := range map[string]struct{ setup, work, left, show string }{
		"a staged edit":         {"", "write file precious; git add file; write file two", "the staged version of file", "git show :file"},
		"a staged new file":     {"", "write new precious; git add new; rm new; git gc -q", "the staged version of new", "git show :new"},
		"staged in a submodule": {"submodule lib", "cd lib; write new precious; git add new; rm new", "the staged version of lib/new", "git -C lib show :new"},
		"staged, then edited":   {"", "write file precious; git add file; write file later", "the staged version of file", "git show :file"},
		"a stash":               {"", "write file precious; git stash -q", "refs/stash", "git show stash:file"},
		"a detached commit":     {"", detached + "git switch -q main", "the commit ", "git show HEAD@{1}:file"},
		"the same, beside more": {"", detached + "git switch -q main; write new x; commit", "the commit ", "git show HEAD@{2}:file"},
		"a commit reset away":   {"", "write file precious; commit; git reset -q --hard HEAD~", "the commit ", "git show HEAD@{1}:file"},
		"the stash of a merge": {
			"git switch -qc side; write new x; commit; git switch -q main", "write file precious; git merge -q --autostash --no-ff --no-commit side",
			"", "git show MERGE_AUTOSTASH:file", // a ref in a reftable, and otherwise only a commit
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := asUser(t, c.setup)
			b.forked("a", c.work).Want(0, "the work waits in the fork a", c.left)
			b.Jail("gc").Want(0).Without("fork")
			b.Jail("apply", "a").Want(0, "left     "+c.left)
			b.Jail("gc").Want(0).Without("fork")
			b.Jail("ps").Want(0, "fork waits")
			b.same("precious\n", b.forked("a", c.show).Stdout)
		})
	}
}

func TestACommitOnNoBranchCanBeTaken(t *testing.T) {
	b := asUser(t, "")
	b.forked("on", "git switch -q --detach; write file on; commit")
	b.forked("off", "git switch -q --detach; write file off; commit; git switch -q main")
	b.Jail("gc").Want(0).Without("fork")
	b.Jail("apply", "--branch", "on", "on").Want(0)
	_, named, _ := strings.Cut(b.Jail("apply", "off").Want(0).Stdout, "the commit ")
	b.forked("off", "git branch off "+named[:12])
	b.Jail("apply", "--branch", "off", "off").Want(0).Without("left")
	b.same("on\noff\n", b.host("git show on:file off:file"))
	b.Jail("gc").Want(0, "removed 2 forks")
}

func TestEverydayGitLeavesNothingBehind(t *testing.T) {
	const history = "git switch -q --detach; write old x; commit; git switch -q main; write file staged; git add file; write file two; write gone x; git add gone; rm gone;"
	for name, c := range map[string]struct{ setup, work string }{
		"what the host had left":  {history, "echo x | git hash-object -w --stdin; echo y | git hash-object -w --stdin"},
		"staged as it is":         {"", "write new x; write file x; git add -A; write intended x; git add -N intended"},
		"staged with line ends":   {"git config core.autocrlf true", `printf 'x\r\n' >new; git add new`},
		"committed, then edited":  {"", "write new x; commit; write new y"},
		"amended and squashed":    {"", "write new x; commit; git commit -q --amend -m again; write new y; commit; git reset -q --soft HEAD~2; commit"},
		"detached, then merged":   {"", "git switch -q --detach; write new x; commit; git switch -q main; git merge -q HEAD@{1}"},
		"a stash that was popped": {"", "write file x; git stash -q; git stash pop -q"},
	} {
		t.Run(name, func(t *testing.T) {
			b := asUser(t, c.setup)
			b.forked("a", c.work)
			b.Jail("apply", "a").Want(0).Without("left")
			b.Jail("gc").Want(0, "removed 1 fork")
		})
	}
}

func TestARunThatWritesOnlyIgnoredFilesSaysThatTheyExpire(t *testing.T) {
	b := asUser(t, "write .git/info/exclude out .claude; write .claude/notes x; write dist/key x"+project)
	b.forked("reads", "cat debug.log dist/old node_modules/other/x", "--hide", "dist/key").Without("ignored")
	b.forked("a", "write new.log x; write dist/old x; write out/report x; write node_modules/other/x z").
		Want(0, "only ignored files: dist/, new.log, node_modules/, out/\n", "apply a -- PATH")
	b.forked("a", "true").Without("ignored")
	b.Jail("apply", "a", "--", "out").Want(0, "out/report")
}
