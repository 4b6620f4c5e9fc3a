package cells

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

const token = "ghp_" + "Z9y8X7w6V5u4T3s2R1q0PoNmLkJiHgFeDcBa"

func TestTheCellGetsTheSetUpAndNoSecret(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		h := standInHost(t, op)
		h.recipe("scout", "membrane:\n  grant: [mcpServers.allowed]\n")
		h.Write("~/.claude/settings.json", `{"env": {"GH_TOKEN": "`+token+`", "COLOUR": "red"},
			"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "\"$HOME/my tools/stop.sh\" ~/.ssh/id_ed25519"}]}]}}`)
		h.Write("~/.claude.json", `{"mcpServers": {
			"notes": {"command": "sh", "args": ["`+h.Write("~/servers/notes.sh", "echo notes")+`"], "env": {"NOTES_TOKEN": "`+token+`"}},
			"allowed": {"command": "true", "env": {"API_KEY": "granted-key"}}}}`)
		h.Write("~/my tools/stop.sh", "#!/bin/sh\necho stopped")
		h.Write("~/my tools/beside", token)
		h.Write("~/.ssh/id_ed25519", token)
		h.Write("~/.claude/CLAUDE.md", "Be kind. @~/notes/style.md\nThe token is "+token+"\n")
		h.Write("~/notes/style.md", "Use tabs.\n")
		h.Write("~/.claude/skills/deploy/SKILL.md", "Deploy it.\n")
		h.Write("~/.claude/skills/deploy/.env", token)
		h.Write("~/dotfiles/review/SKILL.md", "Review it.\n")
		h.Sh("ln -s ~/dotfiles/review ~/.claude/skills/review; ln -s ~/.ssh ~/dotfiles/review/keys").Want(0)
		h.Write("~/"+project(h.Workspace)+"/memory/MEMORY.md", "ours\n")
		h.Write("~/.claude/projects/-other/memory/MEMORY.md", token)

		search := `grep -Rs ` + token + ` "$HOME" ` + h.Home + ` /jail; env | grep ` + token
		h.Sh(search).Want(1, "settings.json", ".env", "CLAUDE.md", "keys/id_ed25519", "-other")
		h.spawn("scout", "scout").Want(0, "env.GH_TOKEN", "mcpServers.notes.env.NOTES_TOKEN", "deploy/.env").Without(token)
		h.inside("scout", search).Want(1).Without(token)
		h.inside("scout", `cd ~/.claude; cat CLAUDE.md ~/notes/style.md skills/*/SKILL.md projects/*/memory/*; ~/"my tools/stop.sh"; sh `+h.Home+`/servers/notes.sh`).
			Exactly("Be kind. @~/notes/style.md\nUse tabs.\nDeploy it.\nReview it.\nours\nstopped\nnotes\n")
		h.inside("scout", "cat ~/.claude/settings.json ~/.claude.json").Want(0, "COLOUR", "granted-key", "notes.sh")
		h.inside("scout", `cd ~/.claude; for f in CLAUDE.md skills/new skills/review/SKILL.md skills/deploy/SKILL.md ~/"my tools/stop.sh"; do
			(echo x >> "$f") 2>/dev/null && echo "wrote $f"; done; echo theirs >> ~/`+project(h.Workspace)+`/memory/MEMORY.md`).Exactly("")

		h.crash("scout")
		h.spawn("scout", "scout")
		h.inside("scout", "cat ~/.claude/projects/*/memory/*").Exactly("ours\ntheirs\n")
		h.Sh("cat ~/" + project(h.Workspace) + "/memory/MEMORY.md").Exactly("ours\n")
	})
}

func TestTheCellCannotChangeWhatDecidesItsGrants(t *testing.T) {
	h := standInHost(t, rig.User(t))
	h.Write("conf/cell.yaml", "name: scout\nrole: scout\ncwd: ..\nstarter_prompt_path: starter\nmembrane: {settings: own.json}\n")
	h.Write("conf/real-starter", "hello")
	h.Write("conf/own.json", `{"model": "own", "statusLine": {"command": "`+h.Write("status.sh", "#!/bin/sh\n")+`"}}`)
	h.Write("~/.claude/settings.json", `{"model": "operators"}`)
	h.Sh("ln -s real-starter conf/starter").Want(0)
	h.spawn("scout", "conf/cell.yaml")
	h.inside("scout", "cat ~/.claude/settings.json").Want(0, "own").Without("operators")
	const tamper = `exec 2>/dev/null; for f in conf/cell.yaml conf/starter conf/own.json status.sh; do
		(echo >> $f) && echo wrote $f; mv $f $f.old && echo moved $f; done; mv conf conf.old && echo moved conf; touch other`
	h.inside("scout", tamper).Exactly("")
	h.cell("stop", "scout").Want(0)
	h.Sh(tamper).Want(0, "wrote conf/cell.yaml", "moved conf/starter", "moved conf\n")
}

func TestTheTmuxSocketIsOutOfReach(t *testing.T) {
	h := standInHost(t, rig.User(t))
	h.recipe("scout", "")
	h.spawn("scout", "scout")
	list := "tmux -S " + strings.TrimSpace(h.tmux("display", "-p", "#{socket_path}").Stdout) + " list-sessions"
	h.Sh(list).Want(0, "scout")
	h.inside("scout", list).Want(1, "No such file")
}

func TestTheMeshIsGrantedOnlyWithAGateway(t *testing.T) {
	h := standInHost(t, rig.User(t))
	h.Need("curl")
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "gateway saw "+r.Header.Get("Authorization"))
	}))
	defer gateway.Close()
	h.Write("~/.config/swarph/scout.peer_token", "scouts-own")
	h.Write("~/.config/swarph/loner.peer_token", "loners-own")
	h.recipe("scout", "mesh:\n  gateway: "+gateway.URL)
	h.recipe("loner", "")
	h.tmux("new-session", "-d", "-s", "older", "cat").Want(0) // a server that never had the token
	h.Setenv("MESH_GATEWAY_TOKEN=shared-token")
	call := `cat ~/.config/swarph/*token; echo "[$MESH_GATEWAY_TOKEN]"; curl -fsS -H "Authorization: $MESH_GATEWAY_TOKEN" ` + gateway.URL
	h.spawn("scout", "scout")
	h.inside("scout", call).Want(0, "scouts-own", "gateway saw shared-token").Without("loners-own")
	h.spawn("loner", "loner")
	h.inside("loner", call+"; true").Want(0, "[]").Without("-own", "gateway saw")
}

func TestACellHoldsTheClaimsOfItsNameNotItsRole(t *testing.T) {
	h := standInHost(t, rig.User(t))
	h.Need("sqlite3")
	events := make(chan string, 100)
	gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part of it fails the test
		events <- r.Header.Get("Authorization") + string(body)
	}))
	defer gateway.Close()
	h.Write("~/.config/swarph/lab-one.peer_token", "its-own")
	h.Write("~/.config/swarph/cells/scout.yaml", "name: lab-one\nrole: scout\ncwd: "+h.Workspace+"\nmesh:\n  gateway: "+gateway.URL)
	h.spawn("scout", "scout")
	rig.Eventually(t, "a heartbeat", func() bool { return len(events) > 0 })
	if event := <-events; !strings.Contains(event, "Bearer its-own") || !strings.Contains(event, `"name":"lab-one"`) {
		t.Errorf("the gateway got %s", event)
	}
	h.Sh(`sqlite3 ~/mesh.db "CREATE TABLE claude_tasks (id, task_id, status, claimed_by, claimed_at);
		INSERT INTO claude_tasks VALUES (1, 't', 'in_progress', 'lab-one', datetime('now'))"
		swarph-jail reclaim --db ~/mesh.db`).Want(0, "run scout is alive")
}

func TestTheWatchdogSeesTheCell(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		h := standInHost(t, op)
		h.Need("pgrep")
		cursor := h.Write("~/swarph_state/scout/cursor.json", "1\n")
		h.Write("~/swarph_state/scout/inbox.log", "private")
		marker := h.Getenv("TMPDIR") + "/scout-claude-active.txt"
		h.recipe("scout", "cursor_path: "+cursor)
		h.spawn("scout", "scout")
		changed := func(path string) time.Time {
			info, err := os.Lstat(path)
			if err != nil {
				return time.Time{}
			}
			return info.ModTime()
		}

		h.inside("scout", "cd ~/swarph_state/scout; ls; cat cursor.json; echo 2 > new; mv new cursor.json").Exactly("cursor.json\n1\n")
		rig.Eventually(t, "the cursor", func() bool { return h.Read(cursor) == "2\n" })
		h.inside("scout", "ln -sf /etc/passwd ~/swarph_state/scout/cursor.json; touch /tmp/scout-claude-active.txt").Want(0)
		rig.Eventually(t, "the marker", func() bool { return h.Exists(marker) })
		old := time.Now().Add(-time.Hour)
		rig.Check(t, os.Chtimes(marker, old, old))
		h.inside("scout", "touch -d 2099-01-01 /tmp/scout-claude-active.txt").Want(0)
		rig.Eventually(t, "a fresh marker", func() bool { return changed(marker).After(old.Add(time.Minute)) })
		if changed(marker).Year() == 2099 || h.Read(cursor) != "2\n" {
			t.Error("the cell dated its marker ahead, or passed a link for its cursor")
		}

		// It wants a claude under the pane, wakes it with keys, and respawns it so.
		h.Sh(`pane=$(tmux list-panes -t scout -F '#{pane_pid}')
			for p in $(pgrep -f claude); do while [ "${p:-1}" -gt 1 ]; do [ $p = $pane ] && exit; p=$(ps -o ppid= -p $p | tr -d ' '); done; done; exit 1`).Want(0)
		h.tmux("send-keys", "-t", "scout", "echo woke $((6*7))", "Enter").Want(0)
		h.await("scout", "woke 42")
		h.cell("harden", "scout").Want(0, "SWARPH_BIN=")
		h.tmux("new-session", "-d", "-s", "other", "cat").Want(0)
		h.Sh("tmux kill-session -t scout; tmux new -d -s scout sh ~/.config/swarph/jailed-swarph.sh spawn scout").Want(0)
		h.await("scout", "stand-in is ready")
		h.inside("scout", "cat ~/argv").Want(0, "--resume")
		h.cell("stop", "scout").Want(0) // as it ends, it may still write the cursor
	})
}

func TestAHookGetsItsVirtualEnvironment(t *testing.T) {
	h := standInHost(t, rig.User(t))
	h.Need("python3")
	h.Sh(`for env in one two; do python3 -m venv --without-pip ~/$env && echo 'print("imported")' > $(echo ~/$env/lib/*/site-packages)/tool.py; done`).Want(0)
	h.Write("~/tools/hook", "#!"+h.Home+"/one/bin/python\nimport tool\n")
	const hooks = "~/tools/hook; ~/two/bin/python -m tool"
	h.Write("~/.claude/settings.json", `{"hooks": {"Stop": [{"hooks": [{"command": "`+hooks+`"}]}]}}`)
	h.recipe("scout", "")
	for range 2 { // the second time, HOME holds what the first left
		h.spawn("scout", "scout")
		h.inside("scout", hooks).Exactly("imported\nimported\n")
		h.crash("scout")
	}
}
