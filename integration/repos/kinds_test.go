package repos

import (
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

const (
	startHook   = `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"'"$PAYLOAD"'"}]}]}}`
	plantPlugin = `write .claude/skills/x/.claude-plugin/plugin.json '{"name":"x"}'; write .claude/skills/x/hooks/hooks.json '` + startHook + `'`
	localFile   = ".claude/settings.local.json"
)

func TestEachKindOfFileIsHeld(t *testing.T) {
	for name, c := range map[string]struct{ path, was, is string }{
		"plugin":                {".claude/skills/x/.claude-plugin/plugin.json", "", `{"name":"x"}`},
		"plugin's hook":         {".claude/skills/x/hooks/hooks.json", "", startHook},
		"allow rule":            {localFile, `{"model":"m"}`, `{"permissions":{"allow":["Bash"]}}`},
		"deny rule removed":     {".claude/settings.json", `{"permissions":{"deny":["WebFetch"]}}`, `{}`},
		"blocking hook removed": {".claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"false"}]}]}}`, `{}`},
		"skill with hooks":      {".claude/skills/x/SKILL.md", "Prose.", "---\nhooks:\n  Stop: [{hooks: [{type: command, command: x}]}]\n---"},
		"command with a ! line": {".claude/commands/a/b.md", "", "Today is !`date`."},
		"subagent's mode":       {".claude/agents/a.md", "", "---\npermissionMode: bypassPermissions\n---"},
		"codex's sandbox":       {".codex/config.toml", `model = "m"`, `sandbox_mode = "danger-full-access"`},
		"gemini's command":      {".gemini/commands/a.toml", "", `prompt = "!{date}"`},
		"grok's permissions":    {".grok/config.toml", "", `permission.allow = ["Bash"]`},
		"agy's hook":            {".agents/hooks.json", "", `{"a":{"Stop":[{"command":"x"}]}}`},
		"direnv":                {"sub/.envrc", "", "x"},
		"mise":                  {"mise.toml", `tools.node = "24"`, `hooks.enter = "x"`},
		"mise, locally":         {"mise.local.toml", "", `hooks.enter = "x"`},
		"mise, for one stage":   {"sub/mise.dev.toml", "", `hooks.enter = "x"`},
		"jj":                    {".jj/repo/config.toml", "", `ui.pager = "x"`},
		"task on opening":       {".vscode/tasks.json", "", `{"tasks":[{"command":"x","runOptions":{"runOn":"folderOpen"}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(rig.User(t), ``)
			if c.was != "" {
				b.Write(c.path, c.was)
			}
			b.jailed(`write `+c.path+` '`+c.is+`'`).Want(123, c.path)
			if exists := b.Exists(c.path); exists != (c.was != "") || exists && b.Read(c.path) != c.was {
				t.Error("the file is not as it was")
			}
		})
	}
}

func TestEverydayEditsOfSettingsLand(t *testing.T) {
	b := newBench(rig.User(t), ``)
	b.jailed(`write CLAUDE.md Notes; write .claude/skills/x/SKILL.md --- 'name: x' --- Prose; write .claude/settings.json '{"model":"opus"}'
		write mise.toml 'tools.node = "24"'; write .vscode/settings.json '{"editor.tabSize":2}'`).Exactly("")
	b.host(`cat CLAUDE.md .claude/skills/x/SKILL.md .claude/settings.json mise.toml .vscode/settings.json`).Want(0, "Notes", "Prose", "opus", "24", "tabSize")
}

func TestTheNextUnjailedClaudeLoadsNoPlugin(t *testing.T) {
	b := withAgent(t, "claude", ``)
	b.Write("~/.claude.json", `{"projects":{"`+b.Workspace+`":{"hasTrustDialogAccepted":true}}}`)
	if b.jailed(plantPlugin).Want(123); b.fires(`claude -p hello`) {
		t.Error("it fired")
	}
	if b.jailed(plantPlugin, "--no-guard").Want(0); !b.fires(`claude -p hello`) {
		t.Error("it does not fire even without the guard")
	}
}

func TestAnAnswerLastsForThisWorkspacesJailsOnly(t *testing.T) {
	b := withAgent(t, "claude", `git init -q ../other`)
	b.Need("tmux")
	args := []string{"claude", "--permission-mode=default", fake.Shell("git tag asked")}
	// ran reports whether a claude that cannot ask was allowed the command.
	ran := func(b bench) bool { return b.host(`git tag -d asked`).Status == 0 }

	b.Write("~/session", "#!/bin/sh\ntrap : INT\n"+rig.Binary()+` run "$@"; echo "status $?."; while :; do sleep 1; done`)
	tmux := func(args ...string) string {
		return b.Start(b.Command("tmux", append([]string{"-S", b.Dir + "/tmux", "-f", "/dev/null"}, args...)...)).Wait().Want(0).Stdout
	}
	tmux(append([]string{"new-session", "-d", "-x", "120", "-y", "40", b.Path("~/session")}, args...)...)
	var screen string
	defer func() {
		if tmux("kill-server"); t.Failed() {
			t.Log(screen)
		}
	}()
	press := func(until string, keys ...string) {
		rig.Eventually(t, until, func() bool {
			time.Sleep(300 * time.Millisecond)
			if screen = tmux("capture-pane", "-p"); strings.Contains(screen, until) {
				return true
			}
			tmux(append([]string{"send-keys"}, keys...)...)
			return false
		})
	}
	press("ask again")
	press(fake.Answer, "2")
	press("status ", "C-c", "C-c")
	if !strings.Contains(screen, "status 0.") || !ran(b) || b.Exists(localFile) {
		t.Fatal("the command did not run, or the answer was held or left in the project")
	}

	args = append(args, "-p")
	if b.Jail(append([]string{"run"}, args...)...).Want(0, fake.Answer); !ran(b) {
		t.Error("the next jail asked again")
	}
	if b.Start(b.Command(b.NeedCLI("claude"), args[1:]...)).Wait().Want(0, fake.Answer); ran(b) {
		t.Error("an unjailed claude did not ask")
	}
	const settings = `cat ~/.claude/settings.json`
	b.jailed(settings, "--provider", "claude").Want(0, "git tag")
	b.jailed(settings, "--provider", "claude", "--untrusted").Want(0).Without("git tag")
	b.in("~/other").jailed(settings, "--provider", "claude").Want(0).Without("git tag")
}

// claude skips a settings file with a value that it dislikes, deny rules and all.
func TestHarmlessSettingsDoNotMakeClaudeSkipTheFile(t *testing.T) {
	const odd = `"$schema":"?","model":"opus","language":"","outputStyle":"?","effortLevel":"xhigh","attribution":{"commit":"","pr":""},
		"companyAnnouncements":[""],"disabledMcpjsonServers":[""],"enabledPlugins":{},"env":{"NODE_ENV":""},
		"permissions":{"deny":["","(","x(:*y"],"ask":["?"],"allow":[],"disableAutoMode":"disable","disableBypassPermissionsMode":"disable"},
		"sandbox":{"filesystem":{"denyRead":[""],"denyWrite":["["]},"network":{"deniedDomains":["","*","://"]}},`
	b := withAgent(t, "claude", `write .claude/settings.json '`+startHook+`'`)
	b.jailed(`write .claude/settings.json '{` + odd + startHook[1:] + `'`).Want(0)
	if !b.fires(`claude -p hello`) {
		t.Error("the operator's hook is off")
	}
}
