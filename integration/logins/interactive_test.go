package logins_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestNoCLIStopsAtAPromptOnATerminal(t *testing.T) {
	for name, c := range map[string]struct {
		provider string
		args     []string
	}{
		"claude":           {"claude", []string{"claude", "--dangerously-skip-permissions", "hello"}},
		"claude with key":  {"claude", []string{"--env", "ANTHROPIC_API_KEY=" + fake.APIKey, "claude", "hello"}},
		"claude untrusted": {"claude", []string{"--untrusted", "claude", "hello"}},
		"codex":            {"codex", []string{"codex", "hello"}},
		"gemini":           {"gemini", []string{"gemini", "-i", "hello"}},
		"gemini untrusted": {"gemini", []string{"--untrusted", "gemini", "-i", "hello"}},
		"grok":             {"grok", []string{"grok", "hello"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, rig.User(t), c.provider)
			s.Need("tmux", "git")
			s.server.Login(t, c.provider, s.Home, time.Hour)
			s.Sh("git init -q").Want(0)
			s.Write(".mcp.json", `{"mcpServers":{"m":{"command":"true"}}}`)

			tmux := func(args ...string) rig.Outcome {
				return s.onHost(slices.Concat([]string{"tmux", "-S", s.Dir + "/tmux", "-f", "/dev/null"}, args)...)
			}
			tmux(slices.Concat([]string{"new-session", "-d", "-x", "120", "-y", "40", rig.Binary(), "run"}, c.args)...).Want(0)
			var screen string
			defer func() {
				tmux("kill-server")
				if t.Failed() {
					t.Log(screen)
				}
			}()
			rig.Eventually(t, "the answer", func() bool {
				time.Sleep(100 * time.Millisecond)
				screen = tmux("capture-pane", "-p").Want(0).Stdout
				return strings.Contains(screen, fake.Answer)
			})
		})
	}
}
