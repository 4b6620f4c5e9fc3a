package wire

import (
	"encoding/binary"
	"errors"
	"strconv"
)

// A Message is a list of numbers, byte strings and descriptors. It is not JSON
// because arguments and paths need not be UTF-8, and reflection is slow on first use.
type Message struct {
	Kind Kind
	FDs  []int
	body []byte
	bad  bool // a read ran past the end
}

// New returns a message with an empty body.
func New(k Kind, fds ...int) *Message { return &Message{Kind: k, FDs: fds} }

// WithInt appends to the body.
func (m *Message) WithInt(n int) *Message {
	m.body = binary.AppendVarint(m.body, int64(n))
	return m
}

// WithBool appends to the body.
func (m *Message) WithBool(b bool) *Message {
	if b {
		return m.WithInt(1)
	}
	return m.WithInt(0)
}

// WithText appends to the body.
func (m *Message) WithText(s string) *Message {
	m.WithInt(len(s))
	m.body = append(m.body, s...)
	return m
}

func (m *Message) withTexts(list []string) *Message {
	m.WithInt(len(list))
	for _, s := range list {
		m.WithText(s)
	}
	return m
}

// Int takes from the body.
func (m *Message) Int() int {
	n, size := binary.Varint(m.body)
	if size <= 0 {
		m.bad = true
		return 0
	}
	m.body = m.body[size:]
	return int(n)
}

// Bool takes from the body.
func (m *Message) Bool() bool { return m.Int() != 0 }

// Text takes from the body.
func (m *Message) Text() string { return string(m.bytes()) }

func (m *Message) bytes() []byte {
	n := m.count()
	data := m.body[:n:n]
	m.body = m.body[n:]
	return data
}

func (m *Message) texts() []string {
	list := make([]string, m.count())
	for i := range list {
		list[i] = m.Text()
	}
	return list
}

// count takes the number of things that follow, each of at least one byte.
func (m *Message) count() int {
	n := m.Int()
	if n < 0 || n > len(m.body) {
		m.bad = true
		return 0
	}
	return n
}

// Check reports whether the message was read whole and came with fds
// descriptors. It fails when `exec` and PID 1 are different releases.
func (m *Message) Check(fds int) error {
	if m.bad || len(m.body) > 0 || len(m.FDs) != fds {
		return errors.New("malformed message of kind " + strconv.Itoa(int(m.Kind)))
	}
	return nil
}
