package egress

import (
	"errors"
	"net"
	"sync"
	"time"
)

// A gate is a listener that admits only so many clients at once, and whose
// clients end with the proxy.
type gate struct {
	net.Listener
	proxy *Proxy
	slots chan struct{}
}

func (p *Proxy) gate(l net.Listener) *gate {
	if !p.adopt(l) {
		l.Close()
	}
	return &gate{l, p, make(chan struct{}, maxClients)}
}

func (g *gate) Accept() (net.Conn, error) {
	c, err := g.accept()
	if err != nil {
		return nil, err
	}
	return c, nil
}

// accept fails only once the proxy is closed.
func (g *gate) accept() (*client, error) {
	select {
	case g.slots <- struct{}{}:
	case <-g.proxy.ctx.Done():
		return nil, net.ErrClosed
	}
	for {
		conn, err := g.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		} else if err != nil { // out of descriptors, for now
			time.Sleep(50 * time.Millisecond)
			continue
		}
		c := &client{Conn: conn, gate: g, said: sync.OnceFunc(g.proxy.sending.Done)}
		if !g.proxy.adopt(c, &g.proxy.sending) {
			conn.Close()
			return nil, net.ErrClosed
		}
		return c, nil
	}
}

// A client is a connection from the jail.
type client struct {
	net.Conn
	gate    *gate
	said    func() // reports that all it sent has been passed on
	closing sync.Once
}

func (c *client) Close() error {
	c.closing.Do(func() {
		c.said()
		c.gate.proxy.forget(c)
		<-c.gate.slots
	})
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver an error to a client that is still sending.
func (c *client) CloseWrite() error { return closeWrite(c.Conn) }

// prefixed is a connection whose first bytes were read along with a header.
type prefixed struct {
	net.Conn
	early *[]byte
}

func (c prefixed) Read(b []byte) (int, error) {
	if len(*c.early) == 0 {
		return c.Conn.Read(b)
	}
	n := copy(b, *c.early)
	*c.early = (*c.early)[n:]
	return n, nil
}
