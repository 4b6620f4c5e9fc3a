package home

import (
	"regexp"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestHomeIsEmptyAtTheOperatorsPath(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Write("~/.ssh/key", secret)
		op.Write("~/notes.txt", secret)
		op.Jail("run", "sh", "-c", "echo ~; getent passwd $USER | cut -d: -f6; ls -A ~; touch ~/.new").Exactly(op.Home + "\n" + op.Home + "\n.gitconfig\nproject\n")
		op.Sh("test ! -e ~/.new").Want(0)
		op.Jail("why", "~/notes.txt").Want(0, "hidden", "--ro "+op.Path("~/notes.txt"))
		op.Jail("why", "--keep", "--name", "kept", "~/.ssh/key").Want(0, "hidden")
		op.Jail("run", "--keep", "--name", "kept", "true", op.Path("~/notes.txt")).Want(0, "does not see the host's")
	})
}

func TestAnotherUsersHome(t *testing.T) {
	op := rig.Root(t)
	rig.User(t).Mkdir(rig.UserHome())
	op.Jail("run", "--user", rig.UserName, "--no-workspace", "sh", "-c", "echo ~; pwd").Exactly(rig.UserHome() + "\n" + rig.UserHome() + "\n")
}

func TestOddHomes(t *testing.T) {
	op := rig.User(t)
	op.Setenv("XDG_STATE_HOME=" + op.Dir + "/state")
	op.Write("~/notes", "granted\n")
	op.Sh("ln -s home ../../link").Want(0)
	op.Setenv("HOME=" + op.Dir + "/link")
	op.Jail("run", "--ro", "~/notes", "sh", "-c", "echo ~; cat ~/notes; touch ~/.new ~/project/new").Exactly(op.Dir + "/link\ngranted\n")
	for _, home := range []string{"/", "/nonexistent", "/bin", "/usr/sbin", "/tmp"} {
		op.Setenv("HOME=" + home)
		op.Jail("run", "sh", "-c", "touch ~/.new && echo ~").Exactly("/jail/home\n")
	}
	op.Setenv("HOME=/usr/share/doc")
	op.Jail("run", "sh", "-c", "touch ~/.new && echo ~ && ls ~").Exactly("/usr/share/doc\n")
}

func TestAGrantInHomeWinsOverOurOwnFile(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Write("~/dotfiles/gitconfig", "# mine\n")
		op.Write("~/.npmrc", "registry=https://npm.example.invalid/\n_authToken="+secret+"\n")
		op.Write("~/.claude/settings.json", `{"theme":"mine"}`)
		op.Sh("ln -s dotfiles/gitconfig ~/.gitconfig").Want(0)
		const show = "cat ~/.gitconfig ~/.npmrc ~/.claude/settings.json"
		asClaude(op, show).Want(0, "npm.example.invalid").Without("# mine", secret)
		op.Jail("why", "~/.npmrc").Want(0, "replaced", "--ro "+op.Path("~/.npmrc"))
		asClaude(op, show, "--ro", "~/.gitconfig", "--ro", "~/.npmrc", "--ro", "~/.claude/settings.json").Want(0, "# mine", secret, `{"theme":"mine"}`)
		asClaude(op, show, "--workspace", op.Path("~/dotfiles")).Want(0).Without("# mine")
	})
}

func TestTheRestOfACacheStaysWritable(t *testing.T) {
	op := rig.User(t)
	op.Write("~/.cache/ms-playwright/browser", "there\n")
	op.Write("~/.cache/other", secret)
	for range 2 { // the second time, it is a link to another disk
		op.Jail("run", "--ro", "~/.cache/ms-playwright", "sh", "-c", "cat ~/.cache/ms-playwright/browser; mkdir ~/.cache/own; ls ~/.cache/").Exactly("there\nms-playwright\nown\n")
		op.Jail("why", "--ro", "~/.cache/ms-playwright", "~/.cache/ms-playwright/browser").Want(0, "read-only")
		op.Sh("test -L ~/.cache || { mv ~/.cache ~/../disk && ln -s ../disk ~/.cache; }").Want(0)
	}
}

func TestProgramsCanBeInstalledBesideTheOperators(t *testing.T) {
	op := rig.User(t)
	for _, dir := range []string{"~/.local/bin", "~/go/bin"} {
		op.Write(dir+"/tool", "#!/bin/sh\necho works\n")
		op.AddPath(dir)
		op.Jail("run", "sh", "-c", "cp "+dir+"/tool "+dir+"/new && new").Exactly("works\n")
	}
}

func TestNothingVanishesBesideTheWorkspaceInSilence(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Need("git")
		const repository = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m start"
		for _, dir := range []string{"~/src/team/app", "~/go/src/app"} {
			op.Sh("cd " + op.Mkdir(dir) + " && " + repository).Want(0)
			for _, flags := range []string{"", "--keep --name kept"} {
				op.Sh("cd "+dir+" && swarph-jail run "+flags+" sh -c '! mkdir ../x && ! git worktree add --detach ../x && mkdir -p ~/go/bin'").Want(0, "Read-only file system")
			}
		}
		const write = "mkdir ../x ~/.cache; echo out >../report.txt; echo in >../x/file; ln -s /etc/hostname ../x/link; mkfifo ../x/pipe"
		for _, dir := range []string{op.Workspace, op.Mkdir("~/.worktrees/app")} {
			said := op.Sh("cd "+dir+" && swarph-jail run sh -c '"+write+"'").Want(0, "report.txt, and 1 more\n", "--rw").Stderr
			unpack := regexp.MustCompile(`tar -xf [^;]+`).FindString(said)
			op.Sh("cd $(mktemp -d -p ~) && " + unpack + " && cat report.txt x/file && readlink x/link && ls -A . x").
				Exactly("out\nin\n/etc/hostname\n.:\nreport.txt\nx\n\nx:\nfile\nlink\n")
		}
		op.Jail("run", "sh", "-c", "mkdir ../shut; echo in >../shut/file; chmod 0 ../shut/file ../shut").Want(0, "tar -xf")
		op.Jail("run", "truncate", "-s", "1T", "../huge").Want(0, "huge; it is lost: it is over 256 MiB")
	})
}

func TestRemovingHomeReachesOnlyTheWorkspace(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Write("work", "")
		op.Write("~/notes", "notes\n")
		op.Write("~/granted/file", "granted\n")
		op.Write("~/bin/tool", "#!/bin/sh\necho tool\n")
		op.AddPath("~/bin")
		asClaude(op, begin+"echo before >"+transcript(1)).Exactly("")
		asClaude(op, "echo during >"+transcript(2)+"; rm -rf ~ 2>/dev/null; true", "--ro", "~/granted").Want(0)
		op.Sh("ls; cat ~/notes ~/granted/file; tool").Exactly("notes\ngranted\ntool\n")
		asClaude(op, readAll).Exactly("before\nduring\n")
	})
}
