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
	t.Parallel()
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

			s.onTerminal(c.args...)(fake.Answer)
		})
	}
}

func TestAnInteractiveAgentTakesANewToken(t *testing.T) {
	t.Parallel()
	commands := map[string][]string{
		"claude": {"claude", "--dangerously-skip-permissions"},
		"codex":  {"codex", "--dangerously-bypass-approvals-and-sandbox"},
		"grok":   {"grok", "--always-approve"},
	}
	each(t, leasing, func(t *testing.T, s *scene) {
		s.Need("tmux")
		old := s.server.Login(t, s.provider, s.Home, time.Hour)
		await := s.onTerminal(append(commands[s.provider], fake.Shell(s.untilReplaced(old)))...)
		rig.Eventually(t, "the tool to start", func() bool { return s.Exists("started") })
		s.server.Expire(old.State().Access)
		s.server.Login(t, s.provider, s.Home, time.Hour)
		await(fake.Answer)
	})
}

// onTerminal starts swarph-jail run in tmux, and returns a function that waits
// until its screen shows a text.
func (s *scene) onTerminal(args ...string) func(text string) {
	tmux := func(args ...string) rig.Outcome {
		return s.onHost(slices.Concat([]string{"tmux", "-S", s.Dir + "/tmux", "-f", "/dev/null"}, args)...)
	}
	tmux(slices.Concat([]string{"new-session", "-d", "-x", "120", "-y", "40", rig.Binary(), "run", "--name", "job"}, args)...).Want(0)
	var screen string
	s.t.Cleanup(func() {
		s.Jail("stop", "job")
		rig.Eventually(s.t, "tmux to end with the supervisor", func() bool { return tmux("has-session").Status != 0 })
		if s.t.Failed() {
			s.t.Log(screen)
		}
	})
	return func(text string) {
		rig.Eventually(s.t, text, func() bool {
			time.Sleep(100 * time.Millisecond)
			screen = tmux("capture-pane", "-p").Want(0).Stdout
			return strings.Contains(screen, text)
		})
	}
}
