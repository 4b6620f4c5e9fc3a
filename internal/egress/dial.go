package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	dialTimeout = 30 * time.Second
	// stagger is how long one address has before the next is tried as well.
	stagger = 250 * time.Millisecond
)

// Dial connects to HOST:PORT as a CONNECT from the jail would: judged, logged
// and by way of the next hop. It suits http.Transport.DialContext.
func (p *Proxy) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	return p.dialAddress(ctx, address, tunnelled)
}

// A use is what a connection is wanted for.
type use uint8

const (
	tunnelled use = iota // whatever the jail sends
	plain                // any plain HTTP request
	download             // only those that pass isDownload
)

// scheme chooses between HTTPS_PROXY and HTTP_PROXY.
func (u use) scheme() string {
	if u == tunnelled {
		return "https"
	}
	return "http"
}

func (p *Proxy) dialAddress(ctx context.Context, address string, u use) (net.Conn, error) {
	t, err := ParseTarget(address, 443)
	if err != nil {
		return nil, err
	}
	conn, err := p.dial(ctx, t, u)
	if err != nil {
		return nil, err
	}
	return conn, nil
}

// dial returns a stream to t, except that for plain HTTP it may be a
// connection to the next hop, which takes such requests without a tunnel.
func (p *Proxy) dial(ctx context.Context, t Target, u use) (*remote, error) {
	defer p.remotes.Add(-1)
	if p.remotes.Add(1) > maxRemotes {
		return nil, errors.New("the jail has too many connections open")
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	r, err := p.route(ctx, t, u)
	if err == nil && !r.Allowed {
		refusal := &Refusal{t, r.Verdict}
		p.opts.Log.refuse(refusal)
		return nil, refusal
	}
	var conn net.Conn
	if err == nil {
		conn, err = p.follow(ctx, r, t, u)
	}
	if err != nil {
		p.opts.Log.add(Record{Destination: t.String(), Outcome: Failed, Rule: err.Error(), Connections: 1})
		return nil, err
	}
	record := Record{Destination: t.String(), Outcome: Allowed, Rule: r.Rule}
	opened := record
	opened.Connections = 1 // now, in case the supervisor is killed
	p.opts.Log.add(opened)
	p.remotes.Add(1) // until it is closed
	c := &remote{Conn: conn, proxy: p, record: record}
	if !p.adopt(c) {
		c.Close()
		return nil, net.ErrClosed
	}
	return c, nil
}

func (p *Proxy) follow(ctx context.Context, r route, t Target, u use) (net.Conn, error) {
	if r.hop == nil {
		return dialFirst(ctx, r.addrs, t.Port)
	}
	conn, err := p.dialHop(ctx, r.hop)
	if err != nil || u != tunnelled && !isSOCKS(r.hop) {
		return conn, err
	}
	ask := askHTTP
	if isSOCKS(r.hop) {
		ask = askSOCKS
	}
	if err := ask(ctx, conn, r.hop, t); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// dialFirst returns the first of addrs to answer, so that a broken route for
// one family costs a moment and not a timeout. net.Dialer does this only for a
// name, which it would look up again.
func dialFirst(ctx context.Context, addrs []netip.Addr, port uint16) (net.Conn, error) {
	type result struct {
		conn net.Conn
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	addrs = alternate(addrs)
	results := make(chan result)
	done := make(chan struct{})
	defer close(done)
	var failure error
	for pending := 0; pending > 0 || len(addrs) > 0; {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go func(addr netip.AddrPort) {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr.String())
				select {
				case results <- result{conn, err}:
				case <-done:
					if err == nil {
						conn.Close()
					}
				}
			}(netip.AddrPortFrom(addrs[0], port))
			addrs, pending, next = addrs[1:], pending+1, time.After(stagger)
		}
		select {
		case r := <-results:
			if pending--; r.err == nil {
				return r.conn, nil
			}
			failure = cmp.Or(failure, r.err)
		case <-next:
		}
	}
	if op, ok := errors.AsType[*net.OpError](failure); ok {
		failure = op.Err
	}
	return nil, failure
}

// alternate keeps the resolver's order within each family, takes the families
// in turn, and drops what lies past the first few of each.
func alternate(addrs []netip.Addr) []netip.Addr {
	const perFamily = 4
	var first, other, mixed []netip.Addr
	for _, addr := range addrs {
		if addr.Is4() == addrs[0].Is4() {
			first = append(first, addr)
		} else {
			other = append(other, addr)
		}
	}
	for i := range perFamily {
		for _, family := range [][]netip.Addr{first, other} {
			if i < len(family) {
				mixed = append(mixed, family[i])
			}
		}
	}
	return mixed
}

// A remote is a connection out, which logs its byte counts when it closes.
type remote struct {
	net.Conn
	proxy          *Proxy
	record         Record
	sent, received atomic.Int64
	closing        sync.Once
}

func (c *remote) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.received.Add(int64(n))
	return n, err
}

func (c *remote) Write(b []byte) (int, error) {
	n, err := c.Conn.Write(b)
	c.sent.Add(int64(n))
	return n, err
}

func (c *remote) Close() error {
	err := c.Conn.Close()
	c.closing.Do(func() {
		c.record.Sent, c.record.Received = c.sent.Load(), c.received.Load()
		c.proxy.opts.Log.add(c.record)
		c.proxy.forget(c)
		c.proxy.remotes.Add(-1)
	})
	return err
}
