package liveness

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
)

// The test binary doubles as a supervisor: supervise STATE ID NAME.
func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == "supervise" {
		if err := supervise(At(os.Args[2]), Record{ID: os.Args[3], Name: os.Args[4]}); err != nil {
			fmt.Fprintln(os.Stdout, err)
		}
		return
	}
	m.Run()
}

func supervise(g Registry, r Record) error {
	run, err := g.Begin(r)
	if err != nil {
		return err
	}
	jail := exec.Command("cat")
	jail.Stdin = os.Stdin
	jail.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := jail.Start(); err != nil {
		return err
	}
	if err := run.Started(jail.Process.Pid); err != nil {
		return err
	}
	fmt.Fprintln(os.Stdout, "started")
	_ = jail.Wait()
	return run.End(End{Status: jail.ProcessState.ExitCode()})
}

// A supervisor is a real process, whose jail lasts until finish is called.
type supervisor struct {
	*exec.Cmd
	id     string
	said   *bufio.Reader
	finish func()
}

func spawn(t *testing.T, state, name string) *supervisor {
	t.Helper()
	s := &supervisor{id: NewID()}
	s.Cmd = exec.Command(os.Args[0], "supervise", state, s.id, name)
	stdin, _ := s.StdinPipe()
	stdout, _ := s.StdoutPipe()
	must(t, s.Start())
	s.said = bufio.NewReader(stdout)
	s.finish = func() { stdin.Close(); _ = s.Wait() }
	t.Cleanup(s.kill)
	return s
}

func (s *supervisor) kill() { _ = s.Process.Kill(); _ = s.Wait() }

func (s *supervisor) outcome() string {
	line, _ := s.said.ReadString('\n')
	return strings.TrimSpace(line)
}

func start(t *testing.T, state, name string) *supervisor {
	t.Helper()
	s := spawn(t, state, name)
	if got := s.outcome(); got != "started" {
		t.Fatalf("the supervisor says %q", got)
	}
	return s
}

func find(t *testing.T, state, run string) *Record {
	t.Helper()
	r, err := At(state).Find(run)
	must(t, err)
	return r
}

func expect(t *testing.T, r *Record, want State) {
	t.Helper()
	if got := r.Probe(); got.State != want {
		t.Fatalf("the probe says %v (%s), want %v", got.State, got.Why, want)
	}
}

// edit changes a record on disk.
func edit(t *testing.T, state, run string, change func(*Record)) *Record {
	t.Helper()
	r := find(t, state, run)
	change(r)
	must(t, At(state).rewrite(r))
	return find(t, state, r.ID)
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func awaitStatus(t *testing.T, pid int, status string) {
	t.Helper()
	eventually(t, "the process is in state "+status, func() bool {
		st, _ := proc.ReadStat(pid)
		return string(st.State) == status
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
