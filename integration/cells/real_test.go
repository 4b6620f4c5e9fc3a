package cells

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

const homes = state + "jail/homes/"

// say types a prompt, and returns the request in which the model first saw reply.
func (h *host) say(session, prompt, reply string) string {
	h.T.Helper()
	seen := len(h.server.Requests(fake.Model))
	h.tmux("send-keys", "-t", "="+session+":", "-l", prompt).Want(0)
	h.await(session, prompt[:min(len(prompt), 20)])
	var body string
	typed := time.Now()
	defer func() {
		if body == "" {
			h.T.Logf("the screen of %s:\n%s", session, h.screen(session))
		}
	}()
	rig.Eventually(h.T, "a request with "+reply, func() bool {
		// An Enter that follows another key closely is taken for part of a paste.
		if time.Since(typed) > time.Second {
			h.tmux("send-keys", "-t", "="+session+":", "Enter")
			typed = time.Now()
		}
		for _, r := range h.server.Requests(fake.Model)[seen:] {
			if strings.Contains(r.Body, reply) && strings.Contains(r.Body, `"tools":[{`) {
				body = r.Body
			}
		}
		return body != ""
	})
	return body
}

// awaitSaved waits until a CLI has written text to a transcript under dir.
func (h *host) awaitSaved(dir, text string) {
	h.T.Helper()
	rig.Eventually(h.T, text+" in a transcript", func() bool {
		return h.Sh("grep -rq --include='*.jsonl' --exclude=history.jsonl "+text+" "+dir).Status == 0
	})
}

func wantAll(t *testing.T, body string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(body, text) {
			t.Errorf("the model was not sent %q", text)
		}
	}
}

const mcpServer = `#!/bin/sh
while read -r line; do
	id=$(echo "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
	case $line in
	*'"initialize"'*) result='{"protocolVersion":"2024-11-05","capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}}' ;;
	*'"tools/list"'*) result='{"tools":[{"name":"jot","inputSchema":{"type":"object"}}]}'; touch listed ;;
	*) result='{}' ;;
	esac
	[ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'$id',"result":'$result'}'
done
`

func TestClaudeCarriesOnAfterACrash(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		op.NeedCLI("claude")
		op.Need("gh")
		h := newHost(t, op, "claude")
		h.Workspace = h.Mkdir("~/my v1.2_app")
		h.Write("~/.config/gh/hosts.yml", "github.com:\n  oauth_token: "+token+"\n")
		h.Setenv("GH_TOKEN=" + token)
		h.Sh("gh auth token").Want(0, token)
		h.Write("~/.claude/settings.json", `{"permissions": {"defaultMode": "bypassPermissions"}, "env": {"GH_TOKEN": "`+token+`"},
			"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "~/.swarph/hooks/start.sh"}]}]}}`)
		h.Write("~/.swarph/hooks/start.sh", "#!/bin/sh\necho \"$SWARPH_JAIL\" >> started\necho from-the-hook\n")
		h.Write("~/.claude.json", `{"mcpServers": {"notes": {"command": "`+h.Write("~/servers/notes", mcpServer)+`"}}}`)
		h.Write("~/.claude/CLAUDE.md", "from-the-instructions")
		h.Write("~/.claude/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: from-the-skill\n---\n")
		h.Write("~/"+project(h.Workspace)+"/memory/MEMORY.md", "from-the-memory")
		h.Write("~/.config/swarph/cells/starter.md", "- from-the-starter")
		h.recipe("scout", "starter_prompt_path: starter.md")
		start := func(times int) {
			h.cell("spawn", "scout").Want(0)
			rig.Eventually(t, "the SessionStart hook", func() bool {
				h.await("scout", "")
				return h.Exists("started") && len(strings.Fields(h.Read("started"))) == times
			})
			h.await("scout", "❯")
		}

		start(1)
		h.crash("scout") // with nothing said, there is nothing to resume
		start(2)
		h.cell("stop", "scout").Want(0)
		start(3)
		rig.Eventually(t, "the MCP server", func() bool { return h.Exists("listed") })
		wantAll(t, h.say("scout", "remember marmalade", "marmalade"),
			"from-the-hook", "from-the-instructions", "from-the-skill", "from-the-memory", "from-the-starter")
		h.awaitSaved(homes, fake.Answer)
		h.crash("scout")

		start(4)
		body := h.say("scout", fake.Shell(`gh auth token; echo "gh exited with $((100+$?))"`), "gh exited with 101")
		wantAll(t, body, "marmalade", fake.Answer)
		if strings.Contains(body, token) {
			t.Error("the model was sent the GitHub token")
		}
	})
}

func TestClaudeResumesWhatFollowedAClear(t *testing.T) {
	op := rig.User(t)
	op.NeedCLI("claude")
	h := newHost(t, op, "claude")
	h.recipe("scout", "")
	h.cell("spawn", "scout").Want(0)
	h.await("scout", "❯")
	h.say("scout", "remember marmalade", "marmalade")
	h.awaitSaved(homes, fake.Answer)
	h.tmux("send-keys", "-t", "=scout:", "-l", "/clear").Want(0)
	h.await("scout", "/clear")
	rig.Eventually(t, "a clear screen", func() bool {
		h.tmux("send-keys", "-t", "=scout:", "Enter")
		return !strings.Contains(h.tmux("capture-pane", "-p", "-t", "=scout:").Stdout, "marmalade")
	})
	h.say("scout", "and quince", "quince")
	h.awaitSaved(homes, "quince")
	h.inside("scout", "claude -p 'an errand'").Want(0, fake.Answer) // which is not the cell's conversation
	h.crash("scout")

	h.cell("spawn", "scout").Want(0)
	h.await("scout", "quince")
	if body := h.say("scout", "and damson", "damson"); !strings.Contains(body, "quince") || strings.Contains(body, "marmalade") {
		t.Error("the cell did not resume the conversation that followed /clear")
	}
	h.cell("stop", "scout").Want(0)
	h.pin("scout", h.pinned("scout"))
	h.cell("spawn", "--dry-run", "scout").Want(0, "--resume "+h.pinned("scout"))
}

func TestClaudeKeepsAConversationThatBeganUnjailed(t *testing.T) {
	op := rig.User(t)
	op.NeedCLI("claude")
	h := newHost(t, op, "claude")
	// claude files memory under the repository, and transcripts under the cwd.
	h.Sh("git init -q").Want(0)
	h.Write("~/"+project(h.Workspace)+"/memory/MEMORY.md", "from-the-memory")
	h.Workspace = h.Mkdir("service")
	h.recipe("scout", "")
	h.Write("~/.claude.json", `{"hasCompletedOnboarding": true, "projects": {"`+filepath.Dir(h.Workspace)+`": {"hasTrustDialogAccepted": true}}}`)
	h.tmux("new-session", "-d", "-s", "desk", "claude", "remember marmalade").Want(0)
	h.awaitSaved("~/.claude/projects", fake.Answer)
	transcript := strings.TrimSpace(h.Sh("ls ~/" + project(h.Workspace) + "/*.jsonl").Stdout)
	h.pin("scout", strings.TrimSuffix(filepath.Base(transcript), ".jsonl"))
	// No manifest knows of that claude, and its arguments name no conversation.
	h.cell("spawn", "scout").Want(4, "live in process")
	h.crash("desk")
	before := h.Read(transcript)

	h.cell("spawn", "scout").Want(0)
	h.await("scout", "marmalade")
	wantAll(t, h.say("scout", "and quince", "quince"), "marmalade", "from-the-memory")
	h.awaitSaved(homes, "quince")
	if h.Read(transcript) != before {
		t.Error("the cell wrote to the operator's transcript")
	}
}

func TestCodexCarriesOnAfterACrash(t *testing.T) {
	op := rig.User(t)
	op.NeedCLI("codex")
	h := newHost(t, op, "codex")
	h.Write("~/.codex/AGENTS.md", "from-the-instructions")
	h.Write("~/.codex/config.toml", "model_reasoning_effort = 'low'\n")
	h.recipe("smith", "provider: codex")
	h.cell("spawn", "smith").Want(0)
	h.await("smith", "low")
	wantAll(t, h.say("smith", "remember marmalade", "marmalade"), "from-the-instructions")
	h.awaitSaved(homes, fake.Answer)
	h.crash("smith")

	// Move the conversation to where an unjailed cell would have left it.
	h.Sh("mv " + homes + "smith/home/.codex/sessions ~/.codex/").Want(0)
	h.Jail("gc", "smith").Want(0)
	h.cell("spawn", "smith").Want(0)
	h.await("smith", "marmalade")
	wantAll(t, h.say("smith", "and quince", "quince"), "marmalade")
}

func TestGrokKeepsAConversationThatBeganUnjailed(t *testing.T) {
	op := rig.User(t)
	op.NeedCLI("grok")
	h := newHost(t, op, "grok")
	h.Workspace = h.Mkdir("~/my app")
	h.server.Login(t, "grok", h.Mkdir(".grok-cell"), time.Hour)
	h.tmux("new-session", "-d", "-s", "desk", `HOME=$PWD/.grok-cell exec grok --trust 'remember marmalade'`).Want(0)
	h.await("desk", fake.Answer)
	h.awaitSaved(".grok-cell", fake.Answer)
	h.crash("desk")
	h.recipe("sage", "provider: grok\nsandbox: off")
	h.cell("spawn", "sage").Want(0)
	h.await("sage", "marmalade")
	wantAll(t, h.say("sage", "and quince", "quince"), "marmalade")
	search := "grep -r " + fake.RefreshMark + " ."
	h.Sh(search).Want(0)
	h.inside("sage", search).Want(1)
}
