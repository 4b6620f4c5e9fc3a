package wire

import (
	"cmp"
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// SocketType is that of every Socket.
const SocketType = unix.SOCK_STREAM | unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC

// A Socket is a Unix socket in the runtime's poller. It stands in for package
// net, whose initialisers PID 1 does not wait for.
type Socket struct{ *os.File }

// NewSocket takes over fd, which must be non-blocking.
func NewSocket(fd int) Socket { return Socket{os.NewFile(uintptr(fd), "jail")} }

// Accept waits for a connection to a listening socket.
func (s Socket) Accept() (c Conn, err error) {
	err = s.when(syscall.RawConn.Read, func(listener int) error {
		fd, _, err := unix.Accept4(listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err == nil {
			c = NewConn(fd)
		}
		return err
	})
	return c, err
}

// SendFD sends one byte, which carries a copy of fd.
func (c Conn) SendFD(fd int) error { return c.socket.send([]byte{0}, unix.UnixRights(fd)) }

// SendMissing stands in for a SendFD whose file does not exist.
func (c Conn) SendMissing() error { return c.socket.send([]byte{missingFile}, nil) }

const missingFile = 1

// send raises no SIGPIPE, which a supervisor would take for a signal to call the
// launch off, and so never say why PID 1 had gone.
func (s Socket) send(data, oob []byte) error {
	return s.when(syscall.RawConn.Write, func(socket int) error {
		for len(data) > 0 {
			n, err := unix.SendmsgN(socket, data, oob, nil, unix.MSG_NOSIGNAL)
			if errors.Is(err, unix.EPIPE) || errors.Is(err, unix.ECONNRESET) {
				return ErrGone
			} else if err != nil {
				return err
			}
			data, oob = data[n:], nil
		}
		return nil
	})
}

// ReceiveFD returns what SendFD sent, or ENOENT for a SendMissing.
func (c Conn) ReceiveFD() (int, error) {
	data, oob := []byte{0}, make([]byte, unix.CmsgSpace(4))
	var n, flags int
	err := c.socket.when(syscall.RawConn.Read, func(socket int) (err error) {
		_, n, flags, _, err = unix.Recvmsg(socket, data, oob, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if err == nil && flags&unix.MSG_CTRUNC != 0 {
		err = unix.EMFILE
	} else if data[0] == missingFile {
		err = unix.ENOENT
	}
	if err != nil {
		return -1, err
	}
	if controls, _ := unix.ParseSocketControlMessage(oob[:n]); len(controls) == 1 {
		if fds, _ := unix.ParseUnixRights(&controls[0]); len(fds) == 1 {
			return fds[0], nil
		}
	}
	return -1, errors.New("a message lost its descriptor")
}

// Close closes descriptors that have been sent or used.
func Close(fds ...int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}

// when repeats call, each time the socket is ready, until it does not fail with EAGAIN.
func (s Socket) when(ready func(syscall.RawConn, func(uintptr) bool) error, call func(fd int) error) error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	waitErr := ready(raw, func(fd uintptr) bool {
		err = call(int(fd))
		return !errors.Is(err, unix.EAGAIN)
	})
	return cmp.Or(waitErr, err)
}
