package liveness

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

func TestARunLivesUntilItEnds(t *testing.T) {
	state := t.TempDir()
	s := start(t, state, "w")
	early := find(t, state, "w")
	expect(t, early, Alive)
	s.finish()
	expect(t, early, Dead)
	if early.End == nil || early.Crashed() || early.Launcher.PID != os.Getpid() {
		t.Errorf("want the end, and this test as the launcher: %+v", early)
	}
}

func TestStoppedIsAliveAndAZombieIsDead(t *testing.T) {
	state := t.TempDir()
	s := start(t, state, "")
	r := find(t, state, s.id)
	for _, pid := range []int{s.Process.Pid, r.Jail.PID} {
		must(t, syscall.Kill(pid, syscall.SIGSTOP))
		awaitStatus(t, pid, "T")
	}
	expect(t, r, Alive)
	must(t, syscall.Kill(r.Jail.PID, syscall.SIGKILL))
	awaitStatus(t, r.Jail.PID, "Z")
	expect(t, r, Dead)
}

func TestTheEndOfAKilledRunIsKnown(t *testing.T) {
	state := t.TempDir()
	s := start(t, state, "w")
	// Each signal cuts the write to the lastSeen file short, and it must block again.
	must(t, s.Process.Signal(syscall.SIGSTOP))
	awaitStatus(t, s.Process.Pid, "T")
	must(t, s.Process.Signal(syscall.SIGCONT))
	time.Sleep(300 * time.Millisecond)
	lived := time.Now()
	time.Sleep(50 * time.Millisecond) // file times move in ticks
	s.kill()
	died := time.Now()
	time.Sleep(50 * time.Millisecond)

	for _, when := range []string{"before a sweep", "after it"} {
		r := find(t, state, "w")
		expect(t, r, Dead)
		if ended := r.Ended(); r.End != nil || ended.Before(lived) || ended.After(died) {
			t.Errorf("%s: ended %v, want between %v and %v", when, ended, lived, died)
		}
		_, err := At(state).Sweep(time.Now())
		must(t, err)
	}
	if left, _ := At(state).files(); len(left) != 1 {
		t.Errorf("the sweep left %v", left)
	}
}

func TestAPowerCutComesBetweenTheLastTouchAndTheBoot(t *testing.T) {
	var system syscall.Sysinfo_t
	must(t, syscall.Sysinfo(&system))
	booted := time.Now().Add(-time.Duration(system.Uptime) * time.Second)
	for down, want := range map[time.Duration]time.Duration{time.Hour: 2 * touchInterval, 20 * time.Second: 20 * time.Second, -time.Minute: 0} {
		state, touched := t.TempDir(), booted.Add(-down)
		start(t, state, "w").kill()
		r := edit(t, state, "w", func(r *Record) { r.Host.Boot, r.Began = "x", touched.Add(-time.Hour) })
		must(t, os.Chtimes(At(state).Path(r.ID, lastSeenFile), touched, touched))
		if expect(t, r, Dead); (r.Ended().Sub(touched) - want).Abs() > 2*time.Second {
			t.Errorf("touched %v before the boot, it ended %v later, want %v", down, r.Ended().Sub(touched), want)
		}
	}
}

func TestWhatARecordSaysIsChecked(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Record)
		want   State
	}{
		"untouched":              {func(*Record) {}, Alive},
		"an end is no proof":     {func(r *Record) { r.End = &End{} }, Alive},
		"PID reused":             {func(r *Record) { r.Jail.Start-- }, Dead},
		"PID reused in one tick": {func(r *Record) { r.Jail.Inode++ }, Dead},
		"still being built":      {func(r *Record) { r.Jail = Process{} }, Alive},
		"reboot":                 {func(r *Record) { r.Host.Boot = "x" }, Dead},
		"host renamed":           {func(r *Record) { r.Host.Name = "x" }, Alive},
		"another host":           {func(r *Record) { r.Host.Boot, r.Host.Machine = "x", "x" }, Unknown},
		"ended on another host":  {func(r *Record) { r.Host.Boot, r.Host.Machine, r.End = "x", "x", &End{} }, Dead},
		"a clone of this host":   {func(r *Record) { r.Host.Boot, r.Host.Name = "x", "x" }, Unknown},
		"another PID namespace":  {func(r *Record) { r.Host.PIDNS++ }, Unknown},
		"another time namespace": {func(r *Record) { r.Host.TimeNS++ }, Unknown},
		"a later format":         {func(r *Record) { r.Version++ }, Unknown},
		"no process":             {func(r *Record) { r.Supervisor = Process{} }, Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			state := t.TempDir()
			start(t, state, "w")
			expect(t, edit(t, state, "w", c.change), c.want)
		})
	}
}

func TestStopKillsWhatIgnoresTheRequest(t *testing.T) {
	state := t.TempDir()
	s := start(t, state, "w")
	must(t, s.Process.Signal(syscall.SIGSTOP))
	r := find(t, state, "w")
	must(t, At(state).Stop(r, 10*time.Millisecond, func() error { return nil }))
	if expect(t, r, Dead); r.End == nil {
		t.Error("the stopped supervisor was not left to record the end")
	}
}

func TestStopSparesAStranger(t *testing.T) {
	stranger := exec.Command("sleep", "600")
	must(t, stranger.Start())
	t.Cleanup(func() { _ = stranger.Process.Kill(); _ = stranger.Wait() })
	identity, _, err := identify(stranger.Process.Pid)
	must(t, err)

	state := t.TempDir()
	start(t, state, "w").kill()
	refuse := func() error { return errors.New("no socket") }
	r := edit(t, state, "w", func(r *Record) { r.Jail = identity; r.Jail.Start-- })
	must(t, At(state).Stop(r, 0, refuse))
	r = edit(t, state, "w", func(r *Record) { r.Jail = identity; r.Host.PIDNS++ })
	if err := At(state).Stop(r, 0, refuse); err == nil {
		t.Error("an unknown run was reported stopped")
	}
	if identity.State() != Alive {
		t.Error("the stranger was killed")
	}
}
