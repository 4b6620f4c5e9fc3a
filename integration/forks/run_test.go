package forks

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
)

const describe = `pwd; find . -name .git -prune -o -printf '%p %y %m %T@ %l\n' | grep -v '^\. ' | sort; git status --porcelain --ignored; git for-each-ref; git stash list; git submodule status`

func TestAForkShowsTheWorkspaceAsItWas(t *testing.T) {
	eachOperator(t, `submodule lib; write file stashed; git stash -q`+project+`git add notes; write lib/file dirty`, func(b bench) {
		b.host("sleep 0.05; git status")
		// diff-files goes by the index's times and inodes alone.
		script := "git diff-files --name-only;" + describe
		want := b.host(script)
		b.same(want, b.forked("a", script).Stdout)
		if len(b.stored("layers")) != 1 {
			b.T.Error("node_modules is no layer")
		}
		b.Jail("ps").Want(0).Without("fork")
	})
}

func TestNothingReachesTheRealFiles(t *testing.T) {
	eachOperator(t, "submodule lib"+project+"cp -R node_modules src/deep", func(b bench) {
		before := b.everyByte()
		b.forked("a", `git mv src source; mv notes n; echo more >>node_modules/pkg/1.js; commit; git branch -D other; git gc -q --prune=now; git fsck
			git -C lib commit -q --allow-empty -m x; git worktree add -q wt; payload .git/hooks/post-checkout; git config core.fsmonitor x
			rm -rf node_modules; mkdir node_modules; test -z "$(ls node_modules)"
			if touch /jail/objects/*/x 2>/dev/null; then exit 1; fi; rm -rf .git *`)
		b.same(before, b.everyByte())
		b.forked("b", "test $(cat node_modules/pkg/1.js) = 1; git fsck")
		b.Jail("undo").Want(1, "took place in a fork")
	})
}

func TestTheHostCannotChangeOrBreakAFork(t *testing.T) {
	b := asUser(t, project)
	b.forked("a", "git commit -q --allow-empty -m mine")
	want := b.forked("a", describe).Stdout
	b.host(`echo changed >node_modules/pkg/1.js; write .env.local X=1; git checkout -q --orphan new; git rm -qrf src long file; commit; git branch -D main other
		git reflog expire --expire=now --all; git gc -q --prune=now`)
	b.Jail("gc").Want(0)
	b.same(want, b.forked("a", describe).Stdout)
	b.forked("a", "git fsck; git log -p --all >/dev/null; test $(cat node_modules/pkg/1.js) = 1")
	b.forked("b", "test $(cat node_modules/pkg/1.js) = changed; echo b >node_modules/pkg/2.js")
	b.forked("a", "test $(cat node_modules/pkg/2.js) = 2")
	b.same("2 2\n", b.host("cd "+state+"/layers; echo $(stat -c %h */tree/node_modules/pkg/2.js)"))
	b.Jail("apply", "--branch", "rescued", "a").Want(0)
	b.host("git fsck; git log -p rescued >/dev/null")
}

func TestTheNextForkSeesEachChangeToASharedDirectory(t *testing.T) {
	b := asUser(t, project)
	const show = "find node_modules" + listFiles
	for _, change := range []string{"true", "echo 9 >node_modules/pkg/1.js", "write node_modules/other/new x", "rm -r node_modules/other"} {
		want := b.host(change + "; sleep 0.05;" + show)
		for range 2 { // the first makes a layer, and the second goes by its listing
			b.Jail(runArgs(show, "--fork")...).Exactly(want)
		}
	}
	if layers := b.stored("layers"); len(layers) != 4 {
		t.Error(layers)
	}
	for _, change := range []string{"mkdir -m 0 node_modules/locked", "rmdir node_modules/locked; install -m 0 file node_modules/locked"} {
		b.host(change + "; sleep 0.05")
		for range 2 {
			b.Jail("run", "--fork", "true").Want(0, "cannot be read", "node_modules/locked")
		}
	}
}

func TestASharedDirectoryKeepsItsHardLinks(t *testing.T) {
	eachOperator(t, project+"cd node_modules; ln pkg/1.js other/twin; ln pkg/1.js key", func(b bench) {
		const script = "cd node_modules; test pkg/1.js -ef other/twin; if grep -x 1 key; then exit 1; fi; cat other/twin; echo mine >other/twin"
		for _, name := range []string{"a", "b"} {
			o := b.forked(name, script, "--hide", "node_modules/key")
			b.same("1\n", o.Stdout)
			b.same("swarph-jail: the fork "+name+" will expire, since the run wrote only ignored files: node_modules/\n"+
				"swarph-jail: hint: to keep any: swarph-jail apply "+name+" -- PATH...\n", o.Stderr)
		}
		b.same("1\n", b.Read("node_modules/other/twin"))
	})
}

func TestAForkOutlivesAKilledRun(t *testing.T) {
	eachOperator(t, project, func(b bench) {
		p := b.Background(runArgs("write new work; commit; write node_modules/pkg/1.js mine; write later too; echo ready; sleep 600", "--fork", "--name", "a")...)
		p.Await("ready")
		b.Jail("diff").Want(0, "# fork a, so far", "+too", "change")
		b.Jail("ps").Want(0, "alive (fork)")
		b.Jail("apply", "a").Want(1, "in use", "stop a")
		b.Jail("discard", "a").Want(1, "in use")
		rig.Check(b.T, p.Signal(syscall.SIGKILL))
		p.Wait()
		rig.Eventually(b.T, "the jail's end", func() bool { return b.Jail("alive", "a").Status == 1 })
		b.Jail("gc").Want(0)
		// A reboot leaves the mark of a volatile overlay, as the kill has, and may lose records.
		b.host("rm -r " + state + "/runs " + state + "/names " + state + "/overlay")
		b.Jail("ps").Want(0, "fork waits")
		b.Jail("ps", "--json").Want(0, `"fork": "a"`)
		b.forked("a", "cat later node_modules/pkg/1.js").Want(0, "too\nmine\n", "the work waits in the fork a")
		b.in(b.Home).Jail("apply", "a").Want(0)
		b.same("too\n", b.Read("later"))
		b.Jail("ps").Want(0).Without("fork")
	})
}

func TestCopiesAreSharedAndGoWithTheLastFork(t *testing.T) {
	b := asUser(t, project)
	b.forked("a", "write x y")
	b.forked("b", "git switch -qc side; git commit -q --allow-empty -m side; git switch -q main")
	b.forked("idle", "true")
	b.Jail("gc").Want(0, "removed 1 fork")
	if len(b.stored("layers")) != 1 || len(b.stored("forks")) != 2 {
		t.Fatal(b.stored("layers"), b.stored("forks"))
	}
	b.Jail("discard", "a").Want(0, "discarded a")
	b.Jail("apply", "b").Want(0, "left     refs/heads/side", "nothing to apply")
	b.Jail("gc").Want(0).Without("fork")
	b.Jail("apply", "--branch", "side", "b").Want(0)
	b.same("side\n", b.host("git log -1 --format=%s side"))
	b.Jail("ps").Want(0).Without("fork")
	b.Jail("discard", "b").Want(0)
	if len(b.stored("layers"))+len(b.stored("forks"))+len(b.stored("trash")) != 0 {
		t.Fatal(b.stored("layers"), b.stored("forks"))
	}
	b.Jail("discard", "b").Want(1, "there is no fork b")
}

func TestWhatIsPastTheCapIsNamed(t *testing.T) {
	b := asUser(t, project+"truncate -s 9G dist/sparse huge.log")
	b.forked("a", "test ! -e dist; test ! -e huge.log; test -e node_modules/pkg").Want(0, "past its cap of 8 GiB", "repo/dist/", "repo/huge.log")
	b.forked("b", "cat dist/old", "--ro", "dist").Want(0, "built")
}

func TestSecretsStayOutAndMasksNeverLand(t *testing.T) {
	const secret = "sk-live-0123456789abcdef0123456789"
	b := asUser(t, project+`write .env API_KEY=`+secret+`; write node_modules/pkg/key `+secret+`; write private/x `+secret+`
		git remote add origin https://me:`+secret+`@example.invalid/r.git`)
	b.host("test $(grep -rl " + secret + " . | wc -l) = 4")
	b.forked("plain", "grep -q "+secret+" node_modules/pkg/key")
	b.Jail(runArgs("true", "--fork", "--name", "plain", "--hide", "private")...).Want(125, "was made without --hide")
	b.forked("masked", "if grep "+secret+" node_modules/pkg/key; then exit 1; fi", "--hide", "node_modules/pkg/key")
	b.Jail("discard", "plain").Want(0)
	hide := []string{"--hide", "node_modules/pkg/key", "--hide", "private"}
	b.forked("a", "grep -q API_KEY .env; if grep -r "+secret+" .; then exit 1; fi; write .env mine; write private/x mine; write new one", hide...)
	b.host("if grep -r " + secret + " " + state + "/forks " + state + "/layers; then exit 1; fi")
	b.Jail("apply", "a", "--", ".env").Want(1, "nothing at")
	b.Jail("apply", "a").Want(0, "new")
	b.host("test $(grep -rl " + secret + " . | wc -l) = 4")
	b.forked("a", "git add -f .env; commit")
	b.Jail("apply", "--branch", "x", "a").Want(1, "has the mask of .env")
}

func TestUntrustedBuildsInAForkThatEndsWithIt(t *testing.T) {
	eachOperator(t, project, func(b bench) {
		const file = "/jail/cache/warm"
		b.Jail(runArgs("write " + file + " trusted")...).Want(0)
		before := b.everyByte()
		b.Jail(runArgs("write node_modules/pkg/1.js x; write src/a y; commit; cat "+file+"; write "+file+" poisoned", "--untrusted")...).Exactly("trusted\n")
		b.Jail(runArgs("cat "+file+"; rm "+file, "--creds", "none")...).Exactly("trusted\n")
		b.Jail(runArgs("cat " + file)...).Exactly("trusted\n")
		b.same(before, b.everyByte())
		if left := b.stored("forks"); len(left) > 0 {
			b.T.Error(left)
		}
		b.Jail(runArgs("write dist/report ok", "--untrusted", "--rw", "dist")...).Want(0)
		b.same("ok\n", b.Read("dist/report"))
	})
}

func TestAPlainDirectory(t *testing.T) {
	eachOperator(t, project+"rm -rf .git", func(b bench) {
		b.forked("a", "sed -i 1s/.*/fork/ long; rm -r src/deep; write node_modules/new x")
		b.host("sed -i 30s/.*/host/ long")
		b.Jail("apply", "--branch", "x").Want(1, "no repository")
		b.Jail("apply").Want(0)
		b.host("test $(grep -c 'fork\\|host' long) = 2; test ! -e src/deep; test ! -e node_modules/new")
		b.Jail("undo").Want(0)
		b.host("test -e src/deep/b; test $(grep -c 'fork\\|host' long) = 1")
	})
}

// mountState gives the operator's state folder a file system of its own.
func (b bench) mountState(kind, options string) {
	rig.NeedRoot(b.T)
	dir := b.Mkdir(state)
	rig.Check(b.T, unix.Mount(kind, dir, kind, 0, options))
	b.T.Cleanup(func() { _ = unix.Unmount(dir, unix.MNT_DETACH) })
	b.Own(dir)
}

func TestWithNoOverlayItCopies(t *testing.T) {
	b := asUser(t, project)
	b.mountState("ramfs", "") // which has no extended attributes
	b.forked("a", "mv node_modules/pkg node_modules/moved; cat node_modules/moved/7.js; write new x").Want(0, "7\n", "no overlay file system here")
	b.Jail("apply").Want(0, "added    new")
}

func TestAFullStateFolderLeavesNoHalfOfAFork(t *testing.T) {
	b := asUser(t, project+"head -c 3000000 /dev/urandom >large")
	b.mountState("tmpfs", "size=2m")
	b.Jail("run", "--fork", "true").Want(125, "cannot fork the workspace", "no space left", "swarph-jail gc")
	if left := b.stored("forks"); len(left) > 0 {
		t.Error(left)
	}
}

func TestRootForksForAnotherUser(t *testing.T) {
	rig.NeedRoot(t)
	b := asUser(t, project)
	root := rig.Root(t)
	root.Need("git")
	root.Setenv(gittest.Selected().Environ(t, root.Getenv("PATH"), rig.Tools())...)
	root.Workspace = b.Workspace
	root.Jail(runArgs("write made/file root; rm node_modules/pkg/1.js; git add made; git commit -qm root", "--fork")...).Want(0)
	root.Jail("apply").Want(0)
	b.same("", b.host("find . ! -user "+rig.UserName))

	b.Mkdir(rig.UserHome())
	root.Jail("run", "--user", rig.UserName, "--fork", "--name", "theirs", "sh", "-c", "echo user >made/file; rm node_modules/pkg/1.js").Want(0)
	b.Setenv("HOME=" + rig.UserHome())
	b.Jail("apply", "theirs").Want(0, "made/file")
	b.same("user\n", b.Read("made/file"))
}

func TestALinkedWorktreeFromASubdirectory(t *testing.T) {
	eachOperator(t, project+"git worktree add -q ../linked -b linked; cp -a node_modules ../linked", func(b bench) {
		before, linked := b.everyByte(), b.in("~/linked")
		out := linked.in("src").forked("a", "pwd; write a mine; commit; git branch -D other; git gc -q; ls ../node_modules/other; write new x")
		b.same(linked.Path("src")+"\n", strings.SplitAfter(out.Stdout, "\n")[0])
		b.same(before, b.everyByte())
		linked.Jail("apply").Want(0)
		b.same("?? src/new\nmine\n", linked.host("git status --porcelain; git show linked:src/a; git rev-parse -q --verify other >/dev/null; git fsck"))
	})
}

func TestWrongUses(t *testing.T) {
	b := asUser(t, "")
	b.Jail("run", "--fork", "--no-workspace", "true").Want(125, "no workspace to copy")
	b.Jail("run", "--fork", "--rw", ".", "true").Want(125, "cannot be forked")
	b.Jail("run", "--fork", "no-such-program").Want(127)
	b.Jail("run", "--fork", "--dry-run", "true").Want(0, "private copy")
	if _, err := os.Stat(b.Path(state + "/forks")); err == nil && len(b.stored("forks")) > 0 {
		t.Error("a fork was left")
	}
	b.Jail("apply").Want(1, "there is no fork of")
	b.forked("a", "write x y")
	b.in(b.Mkdir("~/elsewhere")).Jail("run", "--fork", "--name", "a", "true").Want(125, "the fork a is of")
	for _, args := range [][]string{{"apply", ""}, {"apply", "--branch", ""}, {"discard", ""}, {"discard"}, {"apply", "--branch", "x", "--", "dist"}} {
		b.Jail(args...).Want(2)
	}
	for _, name := range []string{"a..b", "../x", "x.lock", "HEAD", "a b"} {
		b.Jail("apply", "--branch", name).Want(1, "not a valid name")
	}
	b.Jail("apply", "--branch", "other").Want(1, "has the branch other already")
	b.Jail("apply", "--branch", "main/x").Want(1, "has the branch main already")
	b.Jail("apply", "--", "/etc").Want(1, "outside the fork's workspace")
}
