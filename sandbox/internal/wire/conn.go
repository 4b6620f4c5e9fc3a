package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

const (
	headerSize  = 7        // kind, descriptor count, body size
	maxBody     = 64 << 20 // far above ARG_MAX and any plan
	maxFDsAtOne = 253      // SCM_MAX_FD
)

// A Conn carries messages over a Unix stream socket.
type Conn struct{ socket Socket }

// NewConn takes over fd, which must be non-blocking.
func NewConn(fd int) Conn { return Conn{NewSocket(fd)} }

// Close also ends a Receive that is waiting.
func (c Conn) Close() { c.socket.Close() }

// Send writes the header, then one byte for each batch of descriptors, then the
// body. It does not close the descriptors.
func (c Conn) Send(m *Message) error {
	buf := []byte{byte(m.Kind)}
	buf = binary.LittleEndian.AppendUint16(buf, uint16(len(m.FDs)))
	buf = binary.LittleEndian.AppendUint32(buf, uint32(len(m.body)))
	if len(m.FDs) > 0 {
		if _, err := c.socket.Write(buf); err != nil {
			return err
		}
		buf = buf[:0]
	}
	for batch := range slices.Chunk(m.FDs, maxFDsAtOne) {
		if err := c.socket.sendFDs(batch); err != nil {
			return err
		}
	}
	buf = append(buf, m.body...)
	if len(buf) == 0 {
		return nil
	}
	_, err := c.socket.Write(buf)
	return err
}

// Receive returns the next message. The caller closes its descriptors.
func (c Conn) Receive() (*Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(c.socket, header[:]); err != nil {
		return nil, err
	}
	fds, size := int(binary.LittleEndian.Uint16(header[1:])), binary.LittleEndian.Uint32(header[3:])
	if size > maxBody {
		return nil, fmt.Errorf("a message of %d bytes is over the limit of %d", size, maxBody)
	}
	m := &Message{Kind: Kind(header[0]), body: make([]byte, size)}
	var err error
	for len(m.FDs) < fds && err == nil {
		m.FDs, err = c.socket.receiveFDs(m.FDs)
	}
	if err == nil {
		_, err = io.ReadFull(c.socket, m.body)
	}
	if err != nil {
		mounts.Close(m.FDs)
		return nil, err
	}
	return m, nil
}

// Call sends a request and returns its answer.
func (c Conn) Call(request *Message) (*Message, error) {
	if err := c.Ask(request); err != nil {
		return nil, err
	}
	return c.Await()
}

// Ask is the first half of Call. It does not fail if PID 1 has gone, since its
// last words explain more than a broken pipe does.
func (c Conn) Ask(request *Message) error {
	if err := c.Send(request); !errors.Is(err, unix.EPIPE) {
		return err
	}
	return nil
}

// Await is the second half of Call.
func (c Conn) Await() (*Message, error) {
	reply, err := c.Receive()
	if err != nil {
		return nil, fmt.Errorf("the jail's first process is gone: %w", err)
	}
	if reply.Kind == KindFailure {
		return nil, decodeFailure(reply)
	}
	return reply, nil
}

// Answer sends err or, if there is none, an ok with fds, which it closes. It
// reports whether the peer has been told ok.
func (c Conn) Answer(err error, fds ...int) bool {
	if err != nil {
		_ = c.Send(encodeFailure(err)) // nobody else is left to tell
		return false
	}
	defer mounts.Close(fds)
	return c.Send(New(KindOK, fds...)) == nil
}
