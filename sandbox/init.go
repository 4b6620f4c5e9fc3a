package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// IsInit reports whether Spawn started this process. If so, main must call Init
// before it does anything else.
func IsInit() bool { return len(os.Args) == 1 && os.Args[0] == initName }

// Inside reports whether this process is in a jail.
func Inside() bool {
	cmdline, _ := os.ReadFile("/proc/1/cmdline")
	return string(cmdline) == initName+"\x00"
}

// PID 1's main thread gives up its privileges and starts every command. The
// runtime starts no thread from a locked one, so the others keep theirs.
func init() {
	if IsInit() {
		runtime.LockOSThread()
	}
}

// Init is a jail's PID 1. It returns its exit status when the jail is to end.
func Init() int {
	p := &pid1{processes: newProcesses(), done: make(chan struct{}, 1)}
	control, err := newConn(controlFD)
	if err != nil {
		return 1
	}
	if err := p.run(control); err != nil {
		_ = control.send(failureMessage(err)) // nobody else is left to tell
		return 1
	}
	return 0
}

type pid1 struct {
	processes *processes
	root      *mounts.Root
	done      chan struct{}
}

func (p *pid1) run(control conn) error {
	request, err := control.receive()
	if err != nil {
		return err
	}
	walls, err := decodeWalls(request)
	if err != nil {
		return err
	}
	if err := become(walls); err != nil {
		return err
	}
	command, err := newConn(commandFD)
	if err != nil {
		return err
	}
	confined := make(chan error, 1)
	go func() {
		defer p.end()
		reply, err := p.build(control, walls)
		if !answer(control, reply, errors.Join(err, <-confined)) {
			return
		}
		go func() {
			defer p.end()
			p.serve(command, true)
		}()
		p.serve(control, false)
	}()
	confined <- confineThread(walls.ByRoot)
	for {
		select {
		case job := <-p.processes.jobs:
			job()
		case <-p.done:
			return nil
		}
	}
}

// end makes Init return, on which the kernel kills every jailed process.
func (p *pid1) end() {
	select {
	case p.done <- struct{}{}:
	default:
	}
}

// become makes this process the jail's user, and puts it out of the jail's reach.
func become(w Walls) error {
	if w.ByRoot {
		if err := errors.Join(syscall.Setgroups(nil), syscall.Setgid(w.GID), syscall.Setuid(w.UID)); err != nil {
			return fmt.Errorf("cannot drop root: %w", err)
		}
	}
	// Both settings are lost with a change of uid. Had the supervisor died by now,
	// the control socket would tell.
	return errors.Join(
		prctl(unix.PR_SET_DUMPABLE, 0),
		prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL)),
	)
}

// build answers the request to build the root.
func (p *pid1) build(control conn, w Walls) (*message, error) {
	// These need no plan, which the supervisor may still be making.
	if err := unix.Sethostname([]byte(Hostname)); err != nil {
		return nil, fmt.Errorf("sethostname: %w", err)
	}
	if !w.HostNetwork {
		if err := raiseLoopback(); err != nil {
			return nil, fmt.Errorf("cannot bring up the jail's loopback: %w", err)
		}
	}
	request, err := control.receive()
	if err != nil {
		return nil, err
	}
	plan, err := decodePlan(request)
	if err != nil {
		return nil, err
	}
	trees := request.fds
	if !w.ByRoot {
		if trees, err = mounts.OpenTrees(plan.Spec.Mounts, nil); err != nil {
			return nil, err
		}
	}
	if p.root, err = mounts.Build(plan.Spec.Mounts, trees, plan.Contents); err != nil {
		return nil, err
	}
	reply := newMessage(kindOK).withFDs(p.root.Leases...)
	for _, addr := range plan.Listen {
		fd, err := listen(addr)
		if err != nil {
			return nil, fmt.Errorf("cannot listen on %s in the jail: %w", addr, err)
		}
		reply.withFDs(fd)
	}
	return reply, nil
}
