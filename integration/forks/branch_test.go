package forks

import "testing"

func TestABranchHasWhatWasPutBackAfterACommit(t *testing.T) {
	for name, c := range map[string]struct{ setup, work, want string }{
		"an edit":        {"", "write file debug; commit; git restore -s HEAD~ file", ""},
		"a new file":     {"", "write new debug; commit; rm new", ""},
		"a removal":      {"", "rm file; commit; git checkout -q HEAD~ file", ""},
		"a file let go":  {"", "git rm -q --cached file; write .gitignore file; commit", "A\t.gitignore\nD\tfile\n"},
		"a file unshown": {"git switch -qc side; write far/x y; commit; git switch -q main; git sparse-checkout set near", "git merge -q side", "A\tfar/x\n"},
	} {
		t.Run(name, func(t *testing.T) {
			b := asUser(t, c.setup)
			b.forked("a", c.work)
			b.Jail("apply", "--branch", "x", "a").Want(0)
			b.same(c.want, b.host("git diff --name-status main x"))
		})
	}
}

func TestALinkedWorktreeInsideTheWorkspace(t *testing.T) {
	b := asUser(t, "git worktree add -q inner")
	b.forked("beside", "write file x; git commit -qam beside").Without("leaves there")
	b.Jail("apply", "--branch", "beside", "beside").Want(0).Without("left")

	b.forked("a", "write inner/loose precious")
	b.Jail("apply", "--branch", "x", "a").Want(1, "inner", "leave out --branch")
	b.forked("a", "cd inner; write file x; git commit -qam inside")
	b.Jail("apply", "a").Want(0).Without("left")
	b.same("inside\n?? loose\n", b.host("cd inner; git log -1 --format=%s; git status --porcelain"))
	b.Jail("gc").Want(0, "removed 2 forks")

	b.forked("staged", "cd inner; write file precious; git add file; write file x").Want(0, "the staged version of inner/file")
}
