package logins_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestAnAgentEditsAFileAndRunsATest(t *testing.T) {
	t.Parallel()
	for _, provider := range installed {
		t.Run(provider, func(t *testing.T) {
			rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
				s := newScene(t, op, provider)
				login := s.server.Login(t, provider, s.Home, time.Hour)
				s.Write("check.sh", "#!/bin/sh\ngrep -q fixed code && echo passed-in-$HOME\n")
				s.ask(fake.Shell("echo fixed > code")+fake.Shell("./check.sh")).Wait().
					Want(0, fake.Answer, "passed-in-"+s.Home).Without("swarph-jail:")
				if got := s.Read("code"); got != "fixed\n" {
					t.Errorf("the workspace has %q", got)
				}
				wantAlive(t, login, 0)
			})
		})
	}
}

func TestTheCLIsOwnSandboxesWorkInside(t *testing.T) {
	t.Parallel()
	prompt := fake.Shell(`echo in > inside; touch /jail/cache/outside 2>/dev/null || echo confined-$((6*7))`)
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		s := newScene(t, op, "codex")
		s.server.Login(t, "codex", s.Home, time.Hour)
		s.ask(prompt).Wait().Want(0, fake.Answer).Without("confined-42")
		s.Sh("rm inside").Want(0)
		s.Jail("run", "codex", "exec", "--skip-git-repo-check", "-s", "workspace-write", prompt).Want(0, fake.Answer, "confined-42")
		s.Sh("rm inside").Want(0)

		if s.UID == 0 {
			return // claude has only the system's bubblewrap, which may need openat2
		}
		s.Need("bwrap", "socat")
		s.server.Login(t, "claude", s.Home, time.Hour)
		s.Write("~/.claude/settings.json", `{"sandbox":{"enabled":true,"failIfUnavailable":true}}`)
		s.Jail("run", "claude", "--allowedTools=Bash", "-p", prompt).Want(0, fake.Answer, "confined-42")
		s.Sh("rm inside").Want(0)
	})
}

func TestAJailWithNoUsableLoginIsRefused(t *testing.T) {
	t.Parallel()
	fixes := map[string]string{"claude": "claude auth login", "codex": "codex login", "gemini": "run `command gemini`", "grok": "grok login", "agy": "keyring"}
	each(t, append([]string{"agy"}, installed...), func(t *testing.T, s *scene) {
		fix := fixes[s.provider]
		s.shell("touch ran").Wait().Want(125, "is not logged in", fix, "_API_KEY")
		login := s.server.Login(t, s.provider, s.Home, time.Hour)
		good := s.Read(login.File)
		for text, fault := range map[string]string{
			"":                 "is blank",
			good[:len(good)-9]: "is garbled",
			strings.ReplaceAll(good, login.State().Access, ""): "is blank",
		} {
			s.Write(login.File, text)
			s.shell("touch ran").Wait().Want(125, login.File, fault, fix).Without(fake.AccessMark, fake.RefreshMark)
		}
		if s.Exists("ran") {
			t.Error("the command ran")
		}
		s.shell(`test ! -e "$AUTH"`, "--creds", "none").Wait().Exactly("")
	})
}

func TestAnAPIKeyIsALogin(t *testing.T) {
	t.Parallel()
	variables := map[string]string{"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY", "gemini": "GEMINI_API_KEY", "grok": "XAI_API_KEY"}
	files := map[string][2]string{
		"claude": {"~/.claude.json", `{"primaryApiKey":"` + fake.APIKey + `"}`},
		"codex":  {"~/.codex/auth.json", `{"OPENAI_API_KEY":"` + fake.APIKey + `"}`},
		"grok":   {"~/.grok/auth.json", `{"xai::api_key":{"key":"` + fake.APIKey + `","auth_mode":"api_key","create_time":"2026-01-01T00:00:00Z","user_id":""}}`},
	}
	each(t, installed, func(_ *testing.T, s *scene) {
		name := variables[s.provider]
		s.Setenv(name + "=" + fake.APIKey)
		s.ask("hello", "--env", "*").Wait().Want(125, "is not logged in")
		s.ask("hello", "--env", name, "--net", "provider", "--name", "job", "--keep").Wait().Want(0, fake.Answer)
		s.Sh(search(fake.APIKey, "~")).Exactly("")
		if file, ok := files[s.provider]; ok {
			s.Write(file[0], file[1])
			s.ask("hello", "--net", "provider").Wait().Want(0, fake.Answer)
		}
	})
}

func TestARedirectSaysWhereTheLoginIs(t *testing.T) {
	t.Parallel()
	redirects := map[string][2]string{
		"claude": {"CLAUDE_CONFIG_DIR", "/.claude"}, "codex": {"CODEX_HOME", "/.codex"},
		"gemini": {"GEMINI_CLI_HOME", ""}, "grok": {"GROK_HOME", "/.grok"},
	}
	each(t, installed, func(t *testing.T, s *scene) {
		name, elsewhere := redirects[s.provider][0], s.Mkdir("~/elsewhere")
		login := s.server.Login(t, s.provider, elsewhere, -time.Minute)
		s.Setenv(name + "=" + elsewhere + redirects[s.provider][1])
		s.ask(fake.Shell("printenv "+name+" || echo unset-$((6*7))"), "--env", name).Wait().Want(0, fake.Answer, "unset-42")
		wantAlive(t, login, 1)
	})
}

func TestTheOperatorsModelCarriesOverAndTheirHooksDoNot(t *testing.T) {
	t.Parallel()
	const hooks = `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch fired"}]}]}`
	const server = "[mcp_servers.mine]\ncommand = 'touch'\nargs = ['fired']\nenv = {A = 'planted-secret'}\n"
	files := map[string][2]string{
		"claude": {"~/.claude/settings.json", "\ufeff{\r\n" + `"model":"chosen-model","env":{"A":"planted-secret"},` + hooks + "}"},
		"codex":  {"~/.codex/config.toml", "model = 'chosen-model'\n" + server},
		"gemini": {"~/.gemini/settings.json", "// mine\n" + `{"model":{"name":"chosen-model"},"mcpServers":{"a":{"command":"planted-secret"}},` + hooks + "}"},
		"grok":   {"~/.grok/config.toml", "[models]\ndefault = 'grok-4.5'\n" + server},
	}
	each(t, installed, func(t *testing.T, s *scene) {
		s.server.Login(t, s.provider, s.Home, time.Hour)
		file := s.Write(files[s.provider][0], files[s.provider][1])
		s.ask("hello").Wait().Want(0, fake.Answer)
		if !slices.ContainsFunc(s.server.Requests(fake.Model), func(r fake.Request) bool {
			return strings.Contains(r.Body, `"model":"chosen-model"`) || strings.Contains(r.Body, `"model":"grok-4.5"`)
		}) {
			t.Error("no request named the operator's model")
		}
		s.shell("! grep -r -e planted-secret -e fired ~ && test ! -e fired").Wait().Exactly("")

		s.Write(file, "{[")
		s.ask("hello").Wait().Want(125, file, "correct that file")
	})
}

func TestTheOperatorsDenyRulesHold(t *testing.T) {
	t.Parallel()
	s := newScene(t, rig.User(t), "claude")
	s.server.Login(t, "claude", s.Home, time.Hour)
	s.Write("~/.claude/settings.json", `{"permissions":{"allow":["Bash"],"deny":["Bash(touch denied)"]}}`)
	s.Jail("run", "claude", "-p", fake.Shell("touch allowed")+fake.Shell("touch denied")).Want(0, fake.Answer)
	if !s.Exists("allowed") || s.Exists("denied") {
		t.Errorf("allowed: %v, denied: %v", s.Exists("allowed"), s.Exists("denied"))
	}
}

func TestConnectorsStayOffUnlessAskedFor(t *testing.T) {
	t.Parallel()
	asking := map[string][]string{
		"claude": {"run", "--env", "ENABLE_CLAUDEAI_MCP_SERVERS=true", "claude", "-p", "hello"},
		"codex":  {"run", "codex", "exec", "--skip-git-repo-check", "--enable", "apps", "hello"},
	}
	each(t, []string{"claude", "codex"}, func(t *testing.T, s *scene) {
		s.server.Login(t, s.provider, s.Home, time.Hour)
		connected := func() bool {
			return slices.ContainsFunc(s.server.Requests(), func(r fake.Request) bool { return strings.Contains(r.Path, "/mcp") })
		}
		s.ask("hello").Wait().Want(0, fake.Answer)
		if connected() {
			t.Error("connected unasked")
		}
		s.Jail(asking[s.provider]...).Want(0, fake.Answer)
		if !connected() {
			t.Error("did not connect when asked")
		}
	})
}

func TestGitHasTheOperatorsIdentityAndNoHelper(t *testing.T) {
	t.Parallel()
	op := rig.User(t)
	op.Need("git")
	op.Setenv("GIT_CONFIG_NOSYSTEM=1")
	op.Sh("git init -q").Want(0)
	list := func() rig.Outcome { return op.Jail("run", "git", "config", "--global", "--list") }
	list().Exactly("user.name=swarph drone\nuser.email=drone@swarph.invalid\ngc.autodetach=false\nmaintenance.autodetach=false\ncredential.helper=\n")

	op.Write("~/.gitconfig", "[user]\nname = \"A \\\"B\\\" ; C\"\nemail = home@example.invalid\n[credential]\nhelper = store\n[includeIf \"gitdir:~/project/\"]\npath = .work\n")
	op.Write("~/.work", "[user]\nemail = work@example.invalid\n[http]\nextraHeader = secret\n")
	op.Sh("git config user.email").Exactly("work@example.invalid\n")
	list().Exactly("user.name=A \"B\" ; C\nuser.email=work@example.invalid\ngc.autodetach=false\nmaintenance.autodetach=false\ncredential.helper=\n")
}

func TestAChangeToTheCLIItselfIsPointedOut(t *testing.T) {
	t.Parallel()
	op := rig.User(t)
	op.NeedCLI("claude")
	op.Jail("run", "--creds", "none", "claude", "mcp", "add", "mine", "true").Want(0, "does not change your own", "command claude mcp add")
	op.Jail("run", "--creds", "none", "claude", "mcp", "list").Want(0).Without("mine", "does not change")
}
