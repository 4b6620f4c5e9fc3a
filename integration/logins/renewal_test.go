package logins_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
)

// This is the loss that the rest of the file shows cannot happen.
func TestCopiesOfALoginRevokeIt(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		login := s.server.Login(t, s.provider, s.Home, -time.Minute)
		s.Sh("mkdir ~/copy && cp -r ~/." + s.provider + " ~/copy").Want(0)
		s.onHost(s.agent("hello")...).Want(0, fake.Answer)
		s.onHost(append([]string{"env", "HOME=" + s.Path("~/copy")}, s.agent("hello")...)...)
		if !login.State().Revoked {
			t.Error("the login outlived the reuse of its refresh token")
		}
	})
}

func TestTwentyJailsOnAnExpiredTokenRefreshOnce(t *testing.T) {
	each(t, leasing, func(t *testing.T, s *scene) {
		s.useCLI()
		login := s.server.Login(t, s.provider, s.Home, -time.Minute)
		var jails []*rig.Process
		for range 20 {
			jails = append(jails, s.ask("hello"))
		}
		for _, jail := range jails {
			jail.Wait().Want(0, fake.Answer).Without("swarph-jail:")
		}
		s.onHost(s.agent("hello")...).Want(0, fake.Answer)
		wantAlive(t, login, 1)
		if n := len(s.server.Requests(fake.Refresh)); n != 1 {
			t.Errorf("the provider was asked for %d refreshes", n)
		}
	})
}

func TestARefreshWaitsForASlowProvider(t *testing.T) {
	t.Parallel()
	for _, provider := range leasing {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			s := newScene(t, rig.User(t), provider)
			s.useCLI()
			delay := 8 * time.Second // some of the CLIs' commands give up at five
			if provider == "claude" {
				s.Write("~/.claude.json", `{"oauthAccount":{"accountUuid":"fake-account","organizationUuid":"fake-organization"}}`)
				s.onHost("claude", "-p", "/usage").Want(0, "5% used")
				delay = 17 * time.Second // and with that answer cached, this one at fifteen
			}
			login := s.server.Login(t, provider, s.Home, 5*time.Second)
			arrived, release := s.holdRefreshes()
			jail := s.shell("cat $AUTH")
			s.awaitRefresh(arrived)
			time.Sleep(delay)
			release()
			out := jail.Wait()
			out.Want(0, login.State().Access)
			wantAlive(t, login, 1)
		})
	}
}

func TestAnAgentOutlivesTwoExpiries(t *testing.T) {
	t.Parallel()
	const life = 6 * time.Second
	for _, provider := range []string{"claude", "codex"} { // grok on the host races with itself over so short a life
		t.Run(provider, func(t *testing.T) {
			t.Parallel() // it mostly waits
			s := newScene(t, rig.User(t), provider)
			s.server.SetLifetime(life)
			login := s.server.Login(t, provider, s.Home, -time.Minute)
			s.server.SetGrace(time.Hour)
			pause := func(step string) string { // until the lease has lost the token in the file
				return "touch at" + step + "; until test -s go" + step + " && ! grep -qFf go" + step + " ~" + strings.TrimPrefix(login.File, s.Home) + "; do sleep 0.05; done"
			}
			agent := s.ask(fake.Shell(pause("1")) + fake.Shell(pause("2")+"; echo done-$((6*7))"))
			for _, step := range []string{"1", "2"} {
				rig.Eventually(t, "step "+step, func() bool { return s.Exists("at"+step) || agent.Ended() })
				if agent.Ended() {
					t.Fatal(agent.Wait())
				}
				requests := s.server.Requests(fake.Model)
				used := requests[len(requests)-1].Token
				time.Sleep(life) // that token runs out
				s.server.Expire(used)
				s.Write("go"+step, used)
			}
			agent.Wait().Want(0, fake.Answer, "done-42").Without("swarph-jail:")
			if state := login.State(); state.Revoked || state.Refreshes < 3 {
				t.Errorf("got %+v", state)
			}
			for _, r := range s.server.Requests(fake.Refresh) {
				if !strings.Contains(r.Body, fake.RefreshMark) {
					t.Fatalf("the jailed CLI tried a refresh of its own: %s", r.Body)
				}
			}
		})
	}
}

func TestAnAgentCarriesOnWhenItsOperatorRefreshes(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		// The CLI finds this token due. The lock keeps the supervisor from doing so too.
		login := s.server.Login(t, s.provider, s.Home, 295*time.Second)
		lock, err := os.Open(filepath.Dir(login.File))
		rig.Check(t, err)
		defer lock.Close()
		rig.Check(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
		old := login.State().Access
		agent := s.ask(fake.Shell(s.untilReplaced(login) + "; " + waitFor("go")))
		rig.Eventually(t, "the tool to start", func() bool { return s.Exists("started") || agent.Ended() })
		s.onHost(s.agent("hello")...).Want(0, fake.Answer)
		s.server.Expire(old)
		s.Write("go", "")
		agent.Wait().Want(0, fake.Answer).Without("swarph-jail:")
		wantAlive(t, login, 1)
	})
}

// untilReplaced is a shell command that makes the file "started", and waits until
// the lease no longer holds login's token.
func (s *scene) untilReplaced(login *fake.Login) string {
	_, token, _ := strings.Cut(login.State().Access, fake.AccessMark)
	return "touch started; while grep -q " + token + " ~" + strings.TrimPrefix(login.File, s.Home) + "; do sleep 0.05; done"
}

func TestTheLeaseFollowsTheHostsFile(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		login := s.server.Login(t, s.provider, s.Home, time.Hour)
		jail := s.shell(`while :; do now=$(tr -d ' \n' < $AUTH); test "$now" = "$last" || echo "$now"; last=$now; sleep 0.02; done`)
		jail.Await(login.State().Access)

		login = s.server.Login(t, s.provider, s.Home, time.Hour)
		jail.Await(login.State().Access)

		s.Write(login.File, "{garbled")
		jail.Await("is garbled; the jail's token works until")
		if strings.Contains(jail.Output(), "{}") {
			t.Errorf("a token that still works was taken away:\n%s", jail.Output())
		}

		s.server.Login(t, s.provider, s.Home, time.Hour)
		s.onHost(logout(s.provider)...).Want(0)
		jail.Await("{}")
		jail.Await("is not logged in")

		rig.Check(t, os.RemoveAll(filepath.Dir(login.File)))
		jail.Await(s.server.Login(t, s.provider, s.Home, time.Hour).State().Access)
	})
}

func logout(provider string) []string {
	if provider == "claude" {
		return []string{"claude", "auth", "logout"}
	}
	return []string{provider, "logout"}
}

func TestKilledSupervisorsLoseNoLogin(t *testing.T) {
	const rounds, together = 20, 5
	each(t, []string{"claude", "codex"}, func(t *testing.T, s *scene) {
		s.useCLI()
		s.server.Login(t, s.provider, s.Home, -time.Minute)
		start := time.Now()
		s.shell("true").Wait().Exactly("")
		span := time.Since(start) // of a launch with a refresh, on this machine

		random := rand.New(rand.NewPCG(1, 2))
		for range rounds {
			login := s.server.Login(t, s.provider, s.Home, -time.Minute)
			var jails []*rig.Process
			for range together {
				jail := s.shell("sleep 600")
				time.AfterFunc(time.Duration(random.Float64()*1.2*float64(span)), func() { _ = jail.Kill() })
				jails = append(jails, jail)
			}
			for _, jail := range jails {
				jail.Wait().Want(-int(syscall.SIGKILL))
			}
			out := s.shell("cat $AUTH").Wait()
			out.Want(0, login.State().Access)
			s.onHost("flock", filepath.Dir(login.File), "true").Want(0) // the lock comes free
			wantAlive(t, login, 1)
			if !strings.Contains(s.Read(login.File), login.State().Refresh) {
				t.Fatal("the operator's file lacks the live refresh token")
			}
		}
		s.onHost(s.agent("hello")...).Want(0, fake.Answer)
	})
}

func TestARefreshOutlivesItsSupervisor(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		login := s.server.Login(t, s.provider, s.Home, -time.Minute)
		arrived, release := s.holdRefreshes()
		first := s.shell("true")
		s.awaitRefresh(arrived)
		rig.Check(t, syscall.Kill(-first.Pid, syscall.SIGKILL)) // its whole process group
		first.Wait()

		second := s.shell("cat $AUTH")
		s.awaitLockWaiter(second)
		release()
		out := second.Wait()
		out.Want(0, login.State().Access)
		wantAlive(t, login, 1)
	})
}

func TestAStoppedSupervisorDoesNotKeepTheLock(t *testing.T) {
	t.Parallel()
	s := newScene(t, rig.User(t), "codex")
	login := s.server.Login(t, "codex", s.Home, -time.Minute)
	arrived, release := s.holdRefreshes()
	stopped := s.shell("true")
	s.awaitRefresh(arrived)
	rig.Check(t, stopped.Signal(syscall.SIGSTOP))
	release()
	s.onHost("flock", filepath.Dir(login.File), "true").Want(0)
	rig.Check(t, stopped.Signal(syscall.SIGCONT))
	stopped.Wait().Exactly("")
	wantAlive(t, login, 1)
}

// awaitLockWaiter returns once p is queued on a lock.
func (s *scene) awaitLockWaiter(p *rig.Process) {
	rig.Eventually(s.t, "a wait for the lock", func() bool {
		threads, _ := filepath.Glob(proc.Path(p.Pid, "task/*/syscall"))
		for _, thread := range threads {
			// The file names a system call only while the thread is blocked in it.
			if call, _ := proc.ReadShort(thread); strings.HasPrefix(call, strconv.Itoa(syscall.SYS_FLOCK)+" ") {
				return true
			}
		}
		return p.Ended()
	})
}

func TestOnTERMTheSupervisorWaitsForItsRefresh(t *testing.T) {
	t.Parallel()
	s := newScene(t, rig.User(t), "claude")
	login := s.server.Login(t, "claude", s.Home, -time.Minute)
	arrived, release := s.holdRefreshes()
	refreshing := s.shell("touch ran")
	s.awaitRefresh(arrived)
	rig.Check(t, refreshing.Signal(syscall.SIGTERM))

	queued := s.shell("touch ran")
	s.awaitLockWaiter(queued)
	rig.Check(t, queued.Signal(syscall.SIGTERM))
	queued.Wait().Want(143) // it has nothing to wait for
	if refreshing.Ended() {
		t.Fatalf("it left its refresh behind: %s", refreshing.Wait())
	}
	release()
	refreshing.Wait().Want(143)
	if !strings.Contains(s.Read(login.File), login.State().Access) || s.Exists("ran") {
		t.Error("want the new token saved, and no command run")
	}
	wantAlive(t, login, 1)
}

func TestALinkedLoginIsRenewedWhereItReallyIs(t *testing.T) {
	t.Parallel()
	each(t, leasing, func(t *testing.T, s *scene) {
		login := s.server.Login(t, s.provider, s.Mkdir("~/real"), -time.Minute)
		link := filepath.Join(s.Mkdir("~/."+s.provider), filepath.Base(login.File))
		rig.Check(t, os.Symlink(login.File, link))
		s.shell("true").Wait().Exactly("")
		wantAlive(t, login, 1)
		s.Sh("test -L "+link+" && cat "+link).Want(0, login.State().Refresh)
	})
}

func TestRootRefreshesAsTheLoginsOwner(t *testing.T) {
	t.Parallel()
	root, owner := rig.Root(t), rig.User(t)
	s := newScene(t, root, "claude")
	login := s.server.Login(t, "claude", owner.Home, -time.Minute)
	s.Setenv("HOME="+owner.Home, "XDG_STATE_HOME="+root.Home+"/state")
	s.ask("hello").Wait().Want(0, fake.Answer)
	wantAlive(t, login, 1)
	root.Sh("find " + owner.Home + " ! -uid " + strconv.Itoa(owner.UID)).Exactly("")
}
