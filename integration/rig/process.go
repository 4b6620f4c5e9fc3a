package rig

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Patience is how long a test waits for what must happen. It is no measure of
// speed: it only turns a hang into a failure.
const Patience = 3 * time.Minute

// Eventually waits until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Command returns a command that runs as the operator, in their workspace and in
// a session of its own.
func (op *Operator) Command(name string, args ...string) *exec.Cmd {
	cmd := &exec.Cmd{Path: op.lookPath(name), Args: append([]string{name}, args...), Dir: op.Workspace, Env: op.Env, WaitDelay: 10 * time.Second}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if op.UID != os.Getuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(op.UID), Gid: uint32(op.GID)}
	}
	return cmd
}

// Jail runs swarph-jail to its end.
func (op *Operator) Jail(args ...string) Outcome {
	op.T.Helper()
	return op.Start(op.Command(Binary(), args...)).Wait()
}

// Sh runs a shell script on the host to its end.
func (op *Operator) Sh(script string) Outcome {
	op.T.Helper()
	return op.Start(op.Command("sh", "-c", script)).Wait()
}

// Background starts swarph-jail.
func (op *Operator) Background(args ...string) *Process {
	op.T.Helper()
	return op.Start(op.Command(Binary(), args...))
}

// A Process is a started command, which is killed when its test ends.
type Process struct {
	*os.Process
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr buffer
	ended          chan struct{}
}

// Start starts cmd, and collects whichever of its outputs is not set.
func (op *Operator) Start(cmd *exec.Cmd) *Process {
	op.T.Helper()
	p := &Process{t: op.T, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	Check(op.T, cmd.Start())
	p.Process = cmd.Process
	go func() {
		_ = cmd.Wait() // the state tells
		close(p.ended)
	}()
	op.T.Cleanup(func() {
		_ = p.Kill() // it may have ended
		<-p.ended
	})
	return p
}

// Output returns what the process has printed so far, on either stream.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Ended reports whether Wait would return at once.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Await waits until the process has printed text.
func (p *Process) Await(text string) {
	p.t.Helper()
	Eventually(p.t, text, func() bool { return p.Ended() || strings.Contains(p.Output(), text) })
	if !strings.Contains(p.Output(), text) {
		p.t.Fatalf("ended without printing %q: %s", text, p.Wait())
	}
}

// Wait waits for the process to end.
func (p *Process) Wait() Outcome {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("%q hangs, having printed:\n%s", p.cmd.Args, p.Output())
	}
	o := Outcome{t: p.t, args: p.cmd.Args, Status: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		o.Status = -int(status.Signal())
	}
	return o
}

type buffer struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.Write(p)
}

func (b *buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buf.String()
}
