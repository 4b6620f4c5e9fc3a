package sandbox

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// Jail is the supervisor's handle on a jail.
type Jail struct {
	walls   Walls
	pid     int
	command conn

	leases    map[string]*os.File
	listeners map[netip.AddrPort]net.Listener

	calls   sync.Mutex // one request at a time on control
	control conn

	life   sync.Mutex // keeps Kill from a pid that has been reaped
	reaped bool
	// emptied says that PID 1 has reported that it is the last, and is exiting.
	emptied bool
}

// PID returns the host's pid of the jail's PID 1. It is not reused before End.
func (j *Jail) PID() int { return j.pid }

// Build has PID 1 build the plan's root and open its listeners.
func (j *Jail) Build(p Plan) error {
	request := p.encode(newMessage(kindBuild))
	if j.walls.ByRoot {
		// The jail's uid can neither reach root's files nor id-map them.
		maps := idmaps{walls: j.walls, made: map[owner]int{}}
		defer maps.close()
		trees, err := mounts.OpenTrees(p.Spec.Mounts, maps.userns)
		if err != nil {
			return explain(err)
		}
		defer mounts.Close(trees)
		request.withFDs(trees...)
	}
	reply, err := j.call(request)
	if err != nil {
		return explain(err)
	}
	return j.adopt(p, reply)
}

// adopt takes the descriptors that PID 1 made for the plan.
func (j *Jail) adopt(p Plan, reply *message) error {
	leases := slices.DeleteFunc(slices.Clone(p.Spec.Mounts), func(m specs.Mount) bool { return m.Type != mounts.Lease })
	if err := reply.check(len(leases) + len(p.Listen)); err != nil {
		return err
	}
	j.leases, j.listeners = map[string]*os.File{}, map[netip.AddrPort]net.Listener{}
	for i, m := range leases {
		j.leases[m.Destination] = os.NewFile(uintptr(reply.fds[i]), m.Destination)
	}
	for i, addr := range p.Listen {
		l, err := newListener(reply.fds[len(leases)+i])
		if err != nil {
			return err
		}
		j.listeners[addr] = l
	}
	return nil
}

// Lease returns the file behind the plan's lease at path, open for writing until
// Close.
func (j *Jail) Lease(path string) *os.File { return j.leases[path] }

// Listener returns the listener at an address of the plan's Listen.
func (j *Jail) Listener(addr netip.AddrPort) net.Listener { return j.listeners[addr] }

// Recover puts back the plan's cover or pin at path, if the host has renamed
// over the file that it was on.
func (j *Jail) Recover(path string) error {
	_, err := j.call(newMessage(kindRestore).withString(path))
	return err
}

// Terminate sends SIGTERM to every jailed process, and continues stopped ones.
func (j *Jail) Terminate() error {
	_, err := j.call(newMessage(kindTerminate))
	return err
}

// Kill ends every jailed process.
func (j *Jail) Kill() {
	j.life.Lock()
	defer j.life.Unlock()
	if !j.reaped {
		_ = unix.Kill(j.pid, unix.SIGKILL) // our own child cannot refuse
	}
}

// Close ends the jail, and releases its leases and listeners. After a command's
// normal end it does not wait while the kernel takes the namespaces down.
func (j *Jail) Close() {
	if !j.emptied {
		j.End()
	}
	for _, c := range []conn{j.control, j.command} {
		if c.UnixConn != nil {
			c.Close()
		}
	}
	for _, f := range j.leases {
		f.Close()
	}
	for _, l := range j.listeners {
		l.Close()
	}
}

// End is Kill, and waits until nothing is left: the kernel lets us reap PID 1
// only after every other process in its namespace.
func (j *Jail) End() {
	j.Kill()
	j.life.Lock()
	defer j.life.Unlock()
	if !j.reaped {
		reap(j.pid)
		j.reaped = true
	}
}

func (j *Jail) call(request *message) (*message, error) {
	j.calls.Lock()
	defer j.calls.Unlock()
	return j.control.call(request)
}

func reap(pid int) {
	for {
		if _, err := unix.Wait4(pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// newListener takes over the listening socket fd.
func newListener(fd int) (net.Listener, error) {
	f := os.NewFile(uintptr(fd), "listener")
	defer f.Close()
	return net.FileListener(f)
}
