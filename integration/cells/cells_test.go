// Package cells tests durable cells in real tmux: with the real CLIs where their
// behaviour matters, and with a stand-in where only ours does.
package cells

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

const (
	state = "~/.local/state/swarph/"
	uuid  = "11111111-2222-4333-8444-555555555555"
)

// standIn notes its arguments, begins a transcript as claude would, and waits.
const standIn = `#!/bin/sh
dir=$HOME/.claude/projects/$(pwd -P | sed 's/[^A-Za-z0-9]/-/g')
mkdir -p "$dir" && echo '{"message":"hello"}' >> "$dir/$4.jsonl"
printf '%s\n' "$@" > "$HOME/argv"
echo "stand-in is ready"
while read -r line; do eval "$line"; done
`

// A host is an operator with a tmux server, a TMPDIR and a login of their own.
type host struct {
	*rig.Operator
	server *fake.Server
}

func newHost(t *testing.T, op *rig.Operator, provider string) *host {
	op.Need("tmux")
	h := &host{op, fake.Start(t)}
	h.server.Login(t, provider, op.Home, 24*time.Hour)
	sockets := op.Mkdir(op.Dir + "/s")
	op.Setenv(h.server.Env()...)
	op.Setenv("TMUX_TMPDIR="+sockets, "TMPDIR="+op.Mkdir(op.Dir+"/tmp"), "LANG=C.UTF-8", "SHELL=/bin/sh")
	t.Cleanup(func() {
		names, _ := os.ReadDir(op.Path(state + "jail/names"))
		for _, name := range names {
			op.Jail("cell", "stop", name.Name())
		}
		op.Sh("tmux kill-server")
	})
	return h
}

func standInHost(t *testing.T, op *rig.Operator) *host {
	h := newHost(t, op, "claude")
	h.Write("~/bin/claude", standIn)
	h.AddPath(h.Path("~/bin"))
	return h
}

func (h *host) recipe(role, more string) {
	h.Write("~/.config/swarph/cells/"+role+".yaml", fmt.Sprintf("name: %s\nrole: %s\ncwd: %s\n%s", role, role, h.Workspace, more))
}

func (h *host) cell(args ...string) rig.Outcome { return h.Jail(append([]string{"cell"}, args...)...) }

// spawn returns once the stand-in runs.
func (h *host) spawn(role string, args ...string) rig.Outcome {
	h.T.Helper()
	out := h.cell(append([]string{"spawn"}, args...)...).Want(0, role+" is running")
	h.await(role, "stand-in is ready")
	return out
}

func (h *host) inside(role, script string) rig.Outcome {
	return h.Jail("exec", role, "sh", "-c", script)
}

func (h *host) tmux(args ...string) rig.Outcome { return h.Start(h.Command("tmux", args...)).Wait() }

func (h *host) screen(session string) string {
	return h.tmux("capture-pane", "-p", "-J", "-S", "-200", "-t", "="+session+":").Stdout
}

func (h *host) await(session, text string) {
	h.T.Helper()
	var last string
	defer func() {
		if !strings.Contains(last, text) {
			h.T.Logf("the screen of %s:\n%s", session, last)
		}
	}()
	rig.Eventually(h.T, fmt.Sprintf("%q in %s", text, session), func() bool {
		screen := h.screen(session)
		if screen == "" && !h.hasSession(session) {
			h.T.Fatalf("%s ended before it showed %q", session, text)
		}
		last = screen
		return strings.Contains(last, text)
	})
}

func (h *host) hasSession(name string) bool { return h.tmux("has-session", "-t", "="+name).Status == 0 }

func (h *host) awaitGone(session string) {
	h.T.Helper()
	rig.Eventually(h.T, "the end of "+session, func() bool { return !h.hasSession(session) })
}

func (h *host) panePID(session string) int {
	h.T.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(h.tmux("display", "-p", "-t", "="+session+":", "#{pane_pid}").Want(0).Stdout))
	rig.Check(h.T, err)
	return pid
}

// crash kills the cell's supervisor, which gets no chance to clear up.
func (h *host) crash(session string) {
	h.T.Helper()
	rig.Check(h.T, syscall.Kill(h.panePID(session), syscall.SIGKILL))
	h.awaitGone(session)
}

func (h *host) pinned(role string) string {
	id, _, _ := strings.Cut(h.Read(state+"sessions/"+role+".session-id"), "\n")
	return id
}

func (h *host) pin(role, id string) {
	h.Write(state+"sessions/"+role+".session-id", id+"\n"+h.Workspace+"\n")
}

func (h *host) holder(role string) string {
	h.T.Helper()
	var m struct {
		Head struct {
			Holder string `json:"live_pin_holder"`
		}
	}
	rig.Check(h.T, json.Unmarshal([]byte(h.Read(state+"captures/"+role+".json")), &m))
	return m.Head.Holder
}

// snapshot lists every file of the operator's, with its size and time.
func (h *host) snapshot() string {
	return h.Sh(`find "$HOME" "$TMPDIR" "$TMUX_TMPDIR" -printf '%p %s %T@\n' | sort`).Want(0).Stdout
}

func project(cwd string) string {
	return ".claude/projects/" + regexp.MustCompile(`[^A-Za-z0-9]`).ReplaceAllString(cwd, "-")
}

// awaitNotice waits for what a service tells systemd.
func (h *host) awaitNotice(systemd net.PacketConn, want string) {
	h.T.Helper()
	rig.Check(h.T, systemd.SetDeadline(time.Now().Add(rig.Patience)))
	buf := make([]byte, 64)
	n, _, err := systemd.ReadFrom(buf)
	if err != nil || string(buf[:n]) != want {
		h.T.Fatalf("systemd was told %q: %v", buf[:n], err)
	}
}
