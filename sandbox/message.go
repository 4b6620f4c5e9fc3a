package sandbox

import (
	"encoding/binary"
	"errors"
	"strconv"
)

// A message is a list of byte strings and descriptors. It is not JSON because
// arguments and paths need not be UTF-8, and reflection is slow on first use.
type message struct {
	kind kind
	body []byte
	fds  []int
	bad  bool // a read ran past the end
}

func newMessage(k kind) *message { return &message{kind: k} }

func (m *message) withFDs(fds ...int) *message {
	m.fds = append(m.fds, fds...)
	return m
}

func (m *message) withInt(n int) *message {
	m.body = binary.AppendVarint(m.body, int64(n))
	return m
}

func (m *message) withBool(b bool) *message {
	if b {
		return m.withInt(1)
	}
	return m.withInt(0)
}

func (m *message) withString(s string) *message {
	m.withInt(len(s))
	m.body = append(m.body, s...)
	return m
}

func (m *message) withStrings(list []string) *message {
	m.withInt(len(list))
	for _, s := range list {
		m.withString(s)
	}
	return m
}

func (m *message) int() int {
	n, size := binary.Varint(m.body)
	if size <= 0 {
		m.bad = true
		return 0
	}
	m.body = m.body[size:]
	return int(n)
}

func (m *message) bool() bool { return m.int() != 0 }

// count reads the number of things that follow, each of at least one byte.
func (m *message) count() int {
	n := m.int()
	if n < 0 || n > len(m.body) {
		m.bad = true
		return 0
	}
	return n
}

func (m *message) string() string {
	n := m.count()
	s := string(m.body[:n])
	m.body = m.body[n:]
	return s
}

func (m *message) strings() []string {
	list := make([]string, m.count())
	for i := range list {
		list[i] = m.string()
	}
	return list
}

// check reports whether the message was read whole and came with fds
// descriptors. It fails when `exec` and PID 1 are different releases.
func (m *message) check(fds int) error {
	if m.bad || len(m.body) > 0 || len(m.fds) != fds {
		return errors.New("malformed message of kind " + strconv.Itoa(int(m.kind)))
	}
	return nil
}
