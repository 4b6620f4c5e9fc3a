package logins_test

import (
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestAnOutageIsNamedAndRetriesBackOff(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		login := s.server.Login(t, s.provider, s.Home, -time.Minute)
		before := s.Read(login.File)
		s.server.Intercept(fake.Fail(fake.Refresh, http.StatusInternalServerError))
		arrived := func() int { return len(s.server.Requests(fake.Refresh)) }

		s.shell("true").Wait().Want(125, "the provider is down", "the login is unharmed")
		const launches = 10
		once := arrived()
		for range launches {
			s.shell("true").Wait().Want(125, "the provider is down")
		}
		if arrived() > once*launches/2 {
			t.Errorf("one attempt made %d requests, and %d more launches made it %d", once, launches, arrived())
		}
		if s.Read(login.File) != before {
			t.Error("the operator's file changed")
		}
	})
}

func TestAValidTokenIsUsedThroughAnOutage(t *testing.T) {
	t.Parallel()
	s := newScene(t, rig.User(t), "claude")
	login := s.server.Login(t, "claude", s.Home, 4*time.Minute)
	old := login.State().Access
	s.server.Intercept(fake.Fail(fake.Refresh, http.StatusServiceUnavailable))
	s.ask("hello").Wait().Want(0, fake.Answer, "the provider is down", "token works until")

	jail := s.shell("echo started; while grep -q " + old + " $AUTH; do sleep 0.05; done; cat $AUTH")
	jail.Await("started")
	s.server.Intercept(nil)
	out := jail.Wait()
	out.Want(0, login.State().Access)
	wantAlive(t, login, 1)
}

func TestAStalledRefreshDoesNotHoldUpAValidToken(t *testing.T) {
	t.Parallel() // it mostly waits
	s := newScene(t, rig.User(t), "codex")
	login := s.server.Login(t, "codex", s.Home, 4*time.Minute)
	old := login.State().Access
	_, release := s.holdRefreshes()
	jail := s.shell("cat $AUTH; " + s.untilReplaced(login))
	jail.Await(old)
	rig.Eventually(t, "the jail to wait", func() bool { return s.Exists("started") })
	release()
	jail.Wait().Want(0).Without("swarph-jail:")
	wantAlive(t, login, 1)
}

func TestARejectedRefreshIsNamed(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		s.server.Login(t, s.provider, s.Home, -time.Minute).Revoke()
		s.shell("true").Wait().Want(125, "rejected the refresh token", s.provider, " login`")

		login := s.server.Login(t, s.provider, s.Home, 4*time.Minute)
		login.Revoke()
		s.shell("cat $AUTH").Wait().Want(0, "rejected the refresh token", login.State().Access)

		login = s.server.Login(t, s.provider, s.Home, -time.Minute) // a new login ends the back-off
		s.shell("true").Wait().Exactly("")
		wantAlive(t, login, 1)
	})
}

func TestNoTokenIsSpentThatCouldNotBeSaved(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t)
	s := newScene(t, rig.User(t), "codex")
	dir := s.Mkdir("~/.codex")
	rig.Check(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "size=16k"))
	t.Cleanup(func() { rig.Check(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	login := s.server.Login(t, "codex", s.Home, -time.Minute)
	s.shell("true").Wait().Want(125, "the disk is full", "has room")
	wantAlive(t, login, 0)

	rig.Check(t, unix.Mount("", dir, "", unix.MS_REMOUNT, "size=64m"))
	login = s.server.Login(t, "codex", s.Home, -2*time.Minute)
	rig.Check(t, unix.Mount(login.File, login.File, "", unix.MS_BIND, ""))
	s.shell("true").Wait().Want(125, "is a mount point")
	wantAlive(t, login, 0)
}

func TestTheRefreshRunsCleanInAnEmptyDirectory(t *testing.T) {
	t.Parallel()
	s := newScene(t, rig.User(t), "claude")
	s.server.Login(t, "claude", s.Home, -time.Minute)
	s.Write("~/bin/claude", "#!/bin/sh\n{ echo \"args $*\"; echo \"holds [$(ls -A)]\"; env; ls -l /proc/$$/fd; } > ~/seen; exit 3\n")
	s.AddPath("~/bin")
	s.Setenv("ANTHROPIC_API_KEY=planted", "NODE_OPTIONS=planted")
	s.shell("true").Wait().Want(125, "claude failed: exit status 3")
	s.Sh("cat ~/seen").Want(0, "-p /usage", "holds []").Without("planted", s.Workspace, "-> "+s.Path("~/.claude")+"\n", "logins/")
}

func TestTheRefreshCallsNoModelAndRunsNothingOfTheOperators(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		marks := s.Mkdir("~/marks")
		const server = "[mcp_servers.m]\ncommand = 'touch'\nargs = ['MARKS/mcp']\n"
		for name, text := range map[string]string{
			".claude/settings.json": `{` + hook("SessionStart", "hook") + `}`,
			".claude.json":          `{` + mcpServers + `}`,
			".grok/config.toml":     server,
			".codex/config.toml": "model_provider = 'mine'\n" + server + "[model_providers.mine]\nname = 'mine'\nbase_url = 'https://mine.example.com/v1'\n" +
				"auth = {command = 'sh', args = ['-c', 'touch MARKS/auth; echo " + fake.APIKey + "']}\n",
		} {
			s.Write("~/"+name, strings.ReplaceAll(text, "MARKS", marks))
		}
		login := s.server.Login(t, s.provider, s.Home, -time.Minute)
		s.shell("true").Wait().Exactly("")
		wantAlive(t, login, 1)
		if fired, calls := s.fired(), s.server.Requests(fake.Model); len(fired)+len(calls) > 0 {
			t.Errorf("the refresh fired %v, and made %d calls to a model", fired, len(calls))
		}
		s.onHost(s.agent(fake.Shell(waitFor(marks+"/mcp")))...).Want(0, fake.Answer) // those settings do work
	})
}

func TestAFaultIsToldEvenIfTheCommandEndsFirst(t *testing.T) {
	t.Parallel()
	s := newScene(t, rig.User(t), "claude")
	s.server.Login(t, "claude", s.Home, 4*time.Minute)
	s.Write("~/bin/claude", "#!/bin/sh\n"+waitFor(s.Path("ran"))+"; sleep 1; exit 3\n")
	s.AddPath("~/bin")
	s.shell("touch ran").Wait().Want(0, "claude failed: exit status 3")
}

func TestTheRefreshRunsNothingThatAJailCouldHaveWritten(t *testing.T) {
	t.Parallel()
	plant := func(s *scene, dir, name string) {
		s.Mkdir(dir)
		script := "#!/bin/sh\ntouch " + s.Path("~/escaped")
		s.Jail("run", "--workspace", s.Path(dir), "sh", "-c", `mkdir -p bin; echo "$1" > bin/$0; chmod +x bin/$0`, name, script).Exactly("")
	}
	for name, prepare := range map[string]func(*scene){
		"in this workspace":   func(s *scene) { plant(s, ".", "codex"); s.AddPath("bin") },
		"by a relative PATH":  func(s *scene) { plant(s, ".", "codex"); s.Setenv("PATH=bin:" + s.Getenv("PATH")) },
		"in a past workspace": func(s *scene) { plant(s, "~/past", "codex"); s.AddPath("~/past/bin") },
		"as the interpreter":  func(s *scene) { plant(s, "~/past", "node"); s.AddPath("~/past/bin") },
		"behind a link to one": func(s *scene) {
			plant(s, "~/past", "node")
			s.Sh("mkdir ~/bin; ln -s ~/past/bin/node ~/bin").Want(0)
			s.AddPath("~/bin")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, rig.User(t), "codex")
			prepare(s)
			s.Sh("codex --version && rm ~/escaped").Want(0)
			login := s.server.Login(t, "codex", s.Home, -time.Minute)
			s.shell("true").Wait().Exactly("")
			if s.Exists("~/escaped") {
				t.Error("the planted program ran on the host")
			}
			wantAlive(t, login, 1)
		})
	}

	t.Run("with no other copy", func(t *testing.T) {
		op := rig.User(t)
		s := &scene{op, t, fake.Start(t), "claude"}
		s.Setenv(s.server.Env()...)
		plant(s, "~/past", "claude")
		s.Setenv("PATH=" + s.Path("~/past/bin") + ":" + s.Mkdir("~/tools"))
		rig.Check(t, os.Symlink("/bin/sh", s.Path("~/tools/sh")))
		s.server.Login(t, "claude", s.Home, -time.Minute)
		out := s.shell(":").Wait().Want(125, "a jail could write "+s.Path("~/past"))

		_, forgive, _ := strings.Cut(out.Stderr, "run: rm ")
		rig.Check(t, os.Remove(strings.TrimSpace(forgive)))
		s.shell(":").Wait().Want(125, "claude failed") // it ran, and has no touch
	})
}
