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

// sendFDs sends one byte, which carries fds.
func (s Socket) sendFDs(fds []int) error {
	return s.when(syscall.RawConn.Write, func(fd int) error {
		return unix.Sendmsg(fd, []byte{0}, unix.UnixRights(fds...), nil, 0)
	})
}

// receiveFDs appends what one sendFDs sent.
func (s Socket) receiveFDs(fds []int) ([]int, error) {
	oob := make([]byte, unix.CmsgSpace(4*maxFDsAtOne))
	var n, flags int
	err := s.when(syscall.RawConn.Read, func(fd int) (err error) {
		_, n, flags, _, err = unix.Recvmsg(fd, make([]byte, 1), oob, unix.MSG_CMSG_CLOEXEC)
		return err
	})
	if err != nil {
		return fds, err
	}
	controls, err := unix.ParseSocketControlMessage(oob[:n])
	if err != nil || len(controls) != 1 {
		return fds, errors.New("a message lost its descriptors")
	}
	batch, err := unix.ParseUnixRights(&controls[0])
	if flags&unix.MSG_CTRUNC != 0 {
		err = unix.EMFILE
	}
	return append(fds, batch...), err
}

// when makes call once the socket is ready for it.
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
