package pid1

import (
	"errors"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/internal/wire"
)

// processes starts and reaps PID 1's children.
type processes struct {
	mu       sync.Mutex
	first    command
	firstPID int
	// waiting holds the connection of each command that has not been reaped.
	waiting map[int]wire.Conn
}

// start starts cmd, tells its connection how that went, and reports success.
func (ps *processes) start(cmd command) bool {
	defer wire.Close(cmd.Streams[:]...)
	// The lock keeps the reaper from reporting a command before we have.
	ps.mu.Lock()
	defer ps.mu.Unlock()
	pid, err := ps.fork(cmd)
	if cmd.conn.Answer(err); err != nil {
		cmd.conn.Close()
		return false
	}
	if ps.firstPID == 0 {
		ps.first, ps.firstPID, ps.waiting = cmd, pid, map[int]wire.Conn{}
	}
	ps.waiting[pid] = cmd.conn
	go ps.relaySignals(cmd.conn, pid)
	return true
}

func (ps *processes) fork(cmd command) (int, error) {
	if ps.firstPID == 0 {
		return forkExec(cmd.Start, true)
	}
	if _, running := ps.waiting[ps.firstPID]; !running {
		return 0, errors.New("the jail is ending")
	}
	cmd.Dir, cmd.Env = ps.first.Dir, environ.Set(slices.Clone(ps.first.Env), cmd.Env...)
	return forkExec(cmd.Start, false)
}

// relaySignals passes on the signals from c, and kills its command if it hangs up.
func (ps *processes) relaySignals(c wire.Conn, pid int) {
	for {
		request, err := c.Receive()
		if err != nil {
			ps.signal(c, pid, unix.SIGKILL, true)
			return
		}
		ps.signal(c, pid, unix.Signal(request.Int()), request.Bool())
	}
}

// signal signals c's command, or its process group, unless it has been reaped.
func (ps *processes) signal(c wire.Conn, pid int, sig unix.Signal, group bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.waiting[pid] != c {
		return
	}
	if !group || unix.Kill(-pid, sig) != nil { // it may have left its group
		_ = unix.Kill(pid, sig) // our own child cannot refuse
	}
}

// reap waits for every process in the jail, orphans too. The first command's end
// is reported only once no other process is left.
func (ps *processes) reap() {
	var firstStatus unix.WaitStatus
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WUNTRACED|unix.WALL, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			report(ps.first.conn, firstStatus)
			return
		}
		ps.mu.Lock()
		switch c, awaited := ps.waiting[pid]; {
		case !awaited:
		case status.Stopped():
			if pid == ps.firstPID {
				_ = c.Send(wire.New(wire.KindStopped)) // relaySignals finds a dead peer
			}
		case pid == ps.firstPID:
			firstStatus = status
			delete(ps.waiting, pid)
			signalAll(unix.SIGKILL)
		default:
			delete(ps.waiting, pid)
			report(c, status)
		}
		ps.mu.Unlock()
	}
}

func report(c wire.Conn, status unix.WaitStatus) {
	_ = c.Send(wire.New(wire.KindExited).WithInt(int(status))) // it may have hung up
	c.Close()
}

// signalAll signals every process in the jail but PID 1.
func signalAll(signals ...unix.Signal) {
	for _, sig := range signals {
		_ = unix.Kill(-1, sig) // fails if there is none
	}
}
