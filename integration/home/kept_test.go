package home

import (
	"path"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

const keptHome = state + "/homes/kept/home"

var keep = []string{"--keep", "--name", "kept"}

func kept(args ...string) []string { return slices.Concat([]string{"run"}, keep, args) }

func TestMountPointsDoNotPileUpInAKeptHome(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		op.Write("~/versions/1/bin/tool", "#!/bin/sh\necho tool\n")
		op.Write("~/.config/tool/settings", "the host's\n")
		op.Sh("ln -s versions/1 ~/current").Want(0)
		op.Jail(kept("sh", "-c", "mkdir -p ~/.config/tool; echo own >~/.config/tool/settings")...).Exactly("")
		op.AddPath("~/current/bin")
		op.Jail(kept("--ro", "~/.config/tool/settings", "sh", "-c", "tool; cat ~/.config/tool/settings")...).Exactly("tool\nthe host's\n")

		killed := op.Background(kept("--workspace", op.Mkdir("~/src/a"), "--ro", "~/.config/tool/settings", "sh", "-c", "echo up; sleep 600")...)
		killed.Await("up")
		rig.Check(t, killed.Kill())
		killed.Wait()
		rig.Eventually(t, "the name", func() bool { return op.Jail(kept("true")...).Status == 0 })
		op.Sh("cd " + keptHome + "; find . | sort; cat .config/tool/settings").Exactly(".\n./.config\n./.config/tool\n./.config/tool/settings\n./.gitconfig\nown\n")
	})
}

func TestALinkInAKeptHomeRedirectsNoMount(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		target := op.Mkdir("~/target")
		op.Write("~/src/app/file", "the workspace\n")
		op.Write("~/.cache/a/b", "granted\n")
		op.Jail(kept("--no-workspace", "sh", "-c", "ln -s ~/target src; ln -s ~/target .cache; mkdir project; echo work >project/notes")...).Exactly("")
		op.Jail(kept("--workspace", op.Path("~/src/app"), "--ro", "~/.cache/a/b", "sh", "-c", "cat file ~/.cache/a/b")...).Exactly("the workspace\ngranted\n")
		op.Jail(kept("ls")...).Want(0, "~/project is out of sight").Without("notes")
		op.Sh("ls -A " + target + "; cd " + keptHome + "; readlink src .cache; cat project/notes").Exactly(target + "\n" + target + "\nwork\n")
	})
}

func TestChoicesInAKeptHomeStayMade(t *testing.T) {
	c := newCLI(t, rig.User(t), "claude")
	c.Write("~/.claude/settings.json", `{"model":"opus","effortLevel":"low","permissions":{"deny":["WebFetch"],"allow":["Withdrawn"]}}`)
	c.Jail(kept("claude", "mcp", "add", "--scope", "user", "chosen-server", "true")...).Want(0)
	asClaude(c.Operator, `sed -i 's/opus/haiku/; s/WebFetch/Nothing/; 1s/{/{"disableAllHooks":true,/' ~/.claude/settings.json`, keep...).Exactly("")
	c.Write("~/.claude/settings.json", `{"model":"opus","effortLevel":"high","permissions":{"deny":["WebFetch"]}}`)
	asClaude(c.Operator, "cat ~/.claude/settings.json ~/.claude.json", keep...).
		Want(0, "haiku", `"high"`, "WebFetch", "chosen-server").Without("opus", "Nothing", "disableAllHooks", "Withdrawn")

	asClaude(c.Operator, "echo '{' >~/.claude/settings.json", keep...).Exactly("")
	asClaude(c.Operator, "cat ~/.claude/settings.json", keep...).Want(0, "WebFetch", "settings.json.broken")
}

func TestCodexKeepsItsServers(t *testing.T) {
	c := newCLI(t, rig.User(t), "codex")
	c.Jail(kept("codex", "mcp", "add", "chosen-server", "--", "true")...).Want(0)
	c.Jail(kept("codex", "mcp", "list")...).Want(0, "chosen-server")
}

// The sample is what release 5a468df left of a run with --no-workspace, in which HOME
// lay at /jail/home. Its transcript is cut down to the messages.
func TestAHomeKeptByTheRelease(t *testing.T) {
	c := newCLI(t, rig.User(t), "claude")
	sample, err := txtar.ParseFile("testdata/released-home.txtar")
	rig.Check(t, err)
	for _, f := range sample.Files {
		c.Write(path.Join(path.Dir(keptHome), f.Name), string(f.Data))
	}
	c.Jail(kept("/jail/home/bin/greet")...).Exactly("hello from /jail/home\n")
	c.Jail("logs", "kept").Want(0, "released-words")
	c.say("latest", "later-words", append(keep, "--no-workspace")...)
	c.wantTogether(true, "released-words", "later-words")
}

// The release left one that is right only for a HOME at /jail/home.
func TestCodexFindsNoStaleLinkToItsServer(t *testing.T) {
	op := rig.User(t)
	op.Jail(kept("sh", "-c", "mkdir -p ~/.codex/app-server-control && ln -s /tmp/gone ~/.codex/app-server-control/app-server-control.sock")...).Exactly("")
	op.Jail(kept("--provider", "codex", "--creds", "none", "sh", "-c", "ls ~/.codex/app-server-control")...).Exactly("")
}

func TestGitSettingsInAKeptHomeStayMade(t *testing.T) {
	op := rig.User(t)
	op.Write("~/.gitconfig", "[user]\nname = Ana\nemail = ana@example.invalid\n[core]\nhooksPath = /usr/share\n[pull]\nff = only\n[safe]\ndirectory = /a\n")
	op.Write("~/.config/git/ignore", "secret\n")
	const set = `put() { git config --global "$@" || exit; }
		put user.name Scout; put alias.st 'status # "short"'; put credential.helper cache
		put core.hooksPath /dev/null; put core.excludesFile /dev/null; put gc.autoDetach true`
	// A killed supervisor saves nothing about its launch.
	killed := op.Background(kept("sh", "-c", set+"; put --add safe.directory /b; echo up; sleep 600")...)
	killed.Await("up")
	rig.Check(t, killed.Kill())
	killed.Wait()

	op.Write("~/.gitconfig", "[user]\nname = Ana\nemail = new@example.invalid\n[core]\nhooksPath = /usr/lib\n[safe]\ndirectory = /a\n")
	rig.Eventually(t, "the name", func() bool { return op.Jail(kept("true")...).Status == 0 })
	const show = `for key in user.name user.email alias.st credential.helper core.hooksPath gc.autoDetach pull.ff safe.directory; do
		git config --global --get-all $key; done; git init -q ~/new; git -C ~/new check-ignore secret; `
	for range 2 {
		op.Jail(kept("sh", "-c", show+set)...).Exactly("Scout\nnew@example.invalid\nstatus # \"short\"\ncache\n/usr/lib\nfalse\n/a\n/b\nsecret\n")
	}

	op.Jail(kept("sh", "-c", "echo '[torn' >>~/.gitconfig")...).Exactly("")
	op.Jail(kept("sh", "-c", "git config user.name; grep Scout ~/.gitconfig.broken")...).Want(0, "Ana", "Scout", "starts afresh")
}
