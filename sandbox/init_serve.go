package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// serve answers requests until the connection ends, or the command that it
// starts does.
func (p *pid1) serve(c conn, first bool) {
	defer c.Close()
	for {
		request, err := c.receive()
		if err != nil {
			return
		}
		var reply *message
		switch request.kind {
		case kindStart:
			p.processes.session(c, request, first)
			return
		case kindServe:
			if request.check(1) == nil {
				go p.accept(request.fds[0])
			}
			continue
		case kindRestore:
			reply, err = newMessage(kindOK), p.root.Restore(request.string())
		case kindOpen:
			reply, err = openDir(request.string())
		case kindPty:
			reply, err = openPty()
		case kindTerminate:
			reply = newMessage(kindOK)
			signalAll(unix.SIGTERM, unix.SIGCONT)
		default:
			err = fmt.Errorf("unknown request %d: the jail runs another release", request.kind)
		}
		answer(c, reply, err)
	}
}

func (p *pid1) accept(fd int) {
	<-p.processes.running // a further command takes after the first
	l, err := newListener(fd)
	if err != nil {
		return
	}
	defer l.Close()
	for {
		if c, err := l.(*net.UnixListener).AcceptUnix(); err == nil {
			go p.serve(conn{c}, false)
		} else {
			time.Sleep(time.Second) // out of descriptors or memory, for now
		}
	}
}

// answer sends reply and closes its descriptors, or sends err. It reports
// whether all went well.
func answer(c conn, reply *message, err error) bool {
	if err != nil {
		_ = c.send(failureMessage(err)) // the next receive finds a dead peer
		return false
	}
	defer mounts.Close(reply.fds)
	return c.send(reply) == nil
}

func openDir(path string) (*message, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return newMessage(kindOK).withFDs(fd), nil
}

func openPty() (*message, error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/pts/ptmx", flags|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot open a terminal in the jail: %w", err)
	}
	err = unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0)
	slave, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
	if errno != 0 {
		unix.Close(master)
		return nil, fmt.Errorf("cannot open a terminal in the jail: %w", errors.Join(err, errno))
	}
	return newMessage(kindOK).withFDs(master, int(slave)), nil
}
