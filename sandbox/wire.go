package sandbox

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// The protocol between a supervisor (or `exec`) and PID 1. Every connection
// takes any request, except that the first two come only on the control socket.
//
//	become            ->             the id maps are written
//	build [trees]     ->
//	                  <- ok [leases, listeners]
//	serve [listener]  ->             accept more connections here
//	restore           ->  <- ok
//	open              ->  <- ok [directory]
//	terminate         ->  <- ok
//	pty               ->  <- ok [master, slave]
//	start [0, 1, 2]   ->  <- ok      from here on the connection is that command's:
//	signal            ->
//	                  <- stopped
//	                  <- exited
//
// Any ok may be a failure instead.
type kind byte

const (
	kindOK kind = iota
	kindFailure
	kindBecome
	kindBuild
	kindServe
	kindRestore
	kindOpen
	kindTerminate
	kindPty
	kindStart
	kindSignal
	kindStopped
	kindExited
)

const (
	headerSize  = 7        // kind, descriptor count, body size
	maxBody     = 64 << 20 // far above ARG_MAX and any plan
	maxFDsAtOne = 253      // SCM_MAX_FD
)

type conn struct{ *net.UnixConn }

// newConn takes over the socket fd.
func newConn(fd int) (conn, error) {
	f := os.NewFile(uintptr(fd), "jail")
	defer f.Close()
	c, err := net.FileConn(f)
	if err != nil {
		return conn{}, err
	}
	return conn{c.(*net.UnixConn)}, nil
}

// send writes the header, then one byte for each batch of descriptors, then the
// body. It does not close the descriptors.
func (c conn) send(m *message) error {
	buf := []byte{byte(m.kind)}
	buf = binary.LittleEndian.AppendUint16(buf, uint16(len(m.fds)))
	buf = binary.LittleEndian.AppendUint32(buf, uint32(len(m.body)))
	if len(m.fds) > 0 {
		if _, err := c.Write(buf); err != nil {
			return err
		}
		buf = buf[:0]
	}
	for batch := range slices.Chunk(m.fds, maxFDsAtOne) {
		if _, _, err := c.WriteMsgUnix([]byte{0}, unix.UnixRights(batch...), nil); err != nil {
			return err
		}
	}
	buf = append(buf, m.body...)
	if len(buf) == 0 {
		return nil
	}
	_, err := c.Write(buf)
	return err
}

func (c conn) receive() (*message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c, header[:]); err != nil {
		return nil, err
	}
	fds, size := int(binary.LittleEndian.Uint16(header[1:])), binary.LittleEndian.Uint32(header[3:])
	if size > maxBody {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxBody)
	}
	m := &message{kind: kind(header[0]), body: make([]byte, size)}
	var err error
	for len(m.fds) < fds && err == nil {
		err = c.receiveFDs(m)
	}
	if err == nil {
		_, err = io.ReadFull(c, m.body)
	}
	if err != nil {
		mounts.Close(m.fds)
		return nil, err
	}
	return m, nil
}

func (c conn) receiveFDs(m *message) error {
	oob := make([]byte, unix.CmsgSpace(4*maxFDsAtOne))
	_, n, flags, _, err := c.ReadMsgUnix(make([]byte, 1), oob)
	if err != nil {
		return err
	}
	controls, err := unix.ParseSocketControlMessage(oob[:n])
	if err != nil || len(controls) != 1 {
		return errors.New("a message lost its descriptors")
	}
	fds, err := unix.ParseUnixRights(&controls[0])
	m.fds = append(m.fds, fds...)
	if flags&unix.MSG_CTRUNC != 0 {
		return unix.EMFILE
	}
	return err
}

// call sends a request and returns its answer.
func (c conn) call(request *message) (*message, error) {
	// If PID 1 has gone, its last words explain more than a broken pipe does.
	sendErr := c.send(request)
	if sendErr != nil && !errors.Is(sendErr, unix.EPIPE) {
		return nil, sendErr
	}
	reply, err := c.receive()
	if err != nil {
		return nil, fmt.Errorf("the jail's first process is gone: %w", err)
	}
	if reply.kind == kindFailure {
		return nil, &failure{op: reply.string(), text: reply.string(), errno: unix.Errno(reply.int())}
	}
	return reply, nil
}

// A failure is an error that crossed from PID 1.
type failure struct {
	op    string // the mounts.Error's, if it was one
	text  string
	errno unix.Errno
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.errno }

func failureMessage(err error) *message {
	var op string
	if e, ok := errors.AsType[*mounts.Error](err); ok {
		op = e.Op
	}
	errno, _ := errors.AsType[unix.Errno](err)
	return newMessage(kindFailure).withString(op).withString(err.Error()).withInt(int(errno))
}
