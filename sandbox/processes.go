package sandbox

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// processes starts and reaps PID 1's children.
type processes struct {
	jobs    chan func()   // run by the confined thread
	running chan struct{} // closed once the first command has started

	mu       sync.Mutex
	first    *specs.Process
	ending   bool
	watchers map[int]*watcher
}

// A watcher is the connection that waits for a command.
type watcher struct {
	conn  conn
	first bool
	ended chan struct{}
}

func newProcesses() *processes {
	return &processes{jobs: make(chan func()), running: make(chan struct{}), watchers: map[int]*watcher{}}
}

// session starts the requested command and serves it until it ends.
func (ps *processes) session(c conn, request *message, first bool) {
	process := &specs.Process{Cwd: request.string(), Args: request.strings(), Env: request.strings()}
	terminal := request.int()
	w := &watcher{conn: c, first: first, ended: make(chan struct{})}
	if err := request.check(3); err != nil || len(process.Args) == 0 {
		mounts.Close(request.fds)
		answer(c, nil, cmp.Or(err, errors.New("no command")))
		return
	}
	started := make(chan int)
	ps.jobs <- func() { started <- ps.start(w, process, request.fds, terminal) }
	if pid := <-started; pid != 0 {
		go ps.relaySignals(c, pid)
		<-w.ended
	}
}

// start returns the new command's pid, or 0 once it has told w why not.
func (ps *processes) start(w *watcher, process *specs.Process, stdio []int, terminal int) int {
	defer mounts.Close(stdio)
	// The lock keeps the reaper from reporting a command before we have.
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.ending {
		answer(w.conn, nil, errors.New("the jail is ending"))
		return 0
	}
	if !w.first {
		process.Cwd, process.Env = ps.first.Cwd, environ.Set(slices.Clone(ps.first.Env), process.Env...)
	}
	pid, err := forkExec(process, stdio, terminal, w.first)
	answer(w.conn, newMessage(kindOK), err)
	if err != nil {
		return 0
	}
	ps.watchers[pid] = w
	if w.first {
		ps.first = process
		close(ps.running)
		go ps.reap()
	}
	return pid
}

// relaySignals passes on a watcher's signals, and kills its command if it hangs up.
func (ps *processes) relaySignals(c conn, pid int) {
	for {
		request, err := c.receive()
		if err != nil {
			ps.signal(pid, unix.SIGKILL, true)
			return
		}
		ps.signal(pid, unix.Signal(request.int()), request.bool())
	}
}

// signal signals a command, or its process group, unless it has been reaped.
func (ps *processes) signal(pid int, sig unix.Signal, group bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.watchers[pid] == nil {
		return
	}
	if !group || unix.Kill(-pid, sig) != nil { // it may have left its group
		_ = unix.Kill(pid, sig) // our own child cannot refuse
	}
}

// reap waits for every process in the jail, orphans too. The first command's end
// is reported only once no other process is left.
func (ps *processes) reap() {
	var first *watcher
	var firstStatus unix.WaitStatus
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			first.report(firstStatus)
			return
		}
		ps.mu.Lock()
		switch w := ps.watchers[pid]; {
		case w == nil:
		case status.Stopped():
			if w.first {
				_ = w.conn.send(newMessage(kindStopped)) // relaySignals finds a dead peer
			}
		case w.first:
			first, firstStatus, ps.ending = w, status, true
			delete(ps.watchers, pid)
			signalAll(unix.SIGKILL)
		default:
			delete(ps.watchers, pid)
			w.report(status)
		}
		ps.mu.Unlock()
	}
}

func (w *watcher) report(status unix.WaitStatus) {
	_ = w.conn.send(newMessage(kindExited).withInt(int(status))) // it may have hung up
	close(w.ended)
}

// signalAll signals every process in the jail but PID 1.
func signalAll(signals ...unix.Signal) {
	for _, sig := range signals {
		_ = unix.Kill(-1, sig) // fails if there is none
	}
}
