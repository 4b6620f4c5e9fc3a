package network

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

const (
	lookupTimeout = 15 * time.Second
	// Behind an upstream proxy the local resolver often never answers for outside names.
	lookupTimeoutWithUpstream = 2 * time.Second
)

// A decision is the verdict on a target and, if that allows it, how to connect.
type decision struct {
	Verdict
	addrs    []netip.Addr // the allowed addresses
	upstream *url.URL     // if set, the proxy to ask instead of dialling addrs
}

// A Refusal is the error for a destination that the policy does not allow.
type Refusal struct {
	Target Target
	Verdict
	run string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("refused %s: %s; allow it with %s (or now, outside the jail: swarph-jail allow %[3]s %s)", r.Target, r.Rule, r.Flag, r.run)
}

// Explain gives the verdict on HOST[:PORT] or a URL. It may look the name up,
// as a connection would, but it dials nothing.
func (p *Proxy) Explain(ctx context.Context, dest string) (Verdict, error) {
	t, err := ParseTarget(dest, 443)
	use := tunnelled
	if parsed, bad := url.Parse(dest); bad == nil && strings.Contains(dest, "://") {
		if t, err = TargetOf(parsed); parsed.Scheme == "http" {
			use = plainHTTP
		}
	}
	if err != nil {
		return Verdict{}, fmt.Errorf("%q: %w", dest, err)
	}
	if p.Policy().Mode == Host {
		return Verdict{Allowed: true, Rule: "--net host reaches whatever the host does"}, nil
	}
	if p.downloadsOnly(ctx, t) {
		use = download
	}
	d, err := p.decide(ctx, t, use)
	if err != nil && d.Allowed {
		d.Rule, err = fmt.Sprintf("%s, but the name has no address now (%v)", d.Rule, err), nil
	}
	return d.Verdict, err
}

// decide looks t up once, and judges every address in the answer.
func (p *Proxy) decide(ctx context.Context, t Target, use purpose) (decision, error) {
	policy := p.Policy()
	if use == download {
		policy, _ = policy.forDownloads(t)
	}
	if g, ok := ctx.Value(grantKey{}).(Grant); ok {
		policy.Grants = append([]Grant{g}, policy.Grants...)
	}
	d := decision{upstream: p.opts.Upstream.choose(t, use.scheme())}
	addrs := []netip.Addr{t.Addr}
	var err error
	switch {
	case t.namesLoopback():
		addrs = localhost()
	case t.Name != "":
		if d.Verdict = policy.judgeName(t); !d.Allowed {
			return d, nil
		}
		if addrs, err = lookup(ctx, t.Name, d.upstream != nil); err != nil && d.upstream != nil {
			d.Verdict = policy.judgeUnresolved(t)
			return d, nil
		} else if err != nil {
			return d, err
		}
	}
	for i, addr := range addrs {
		addr = addr.Unmap().WithZone("")
		kind, err := classifyOnHost(addr)
		if err != nil {
			return decision{}, err
		}
		v := policy.judgeAddr(t, addr, kind)
		if !v.Allowed && d.upstream != nil { // the upstream proxy might pick this one
			return decision{Verdict: v}, nil
		}
		if v.Allowed {
			d.addrs = append(d.addrs, addr)
		}
		if i == 0 || v.Allowed && !d.Allowed {
			d.Verdict = v
		}
	}
	return d, nil
}

// resolver is Go's own in a build with cgo too. The C library's would answer
// from other sources, and hold a thread for each lookup that a jail abandons.
var resolver = &net.Resolver{PreferGo: true}

var errNoSuchHost = errors.New("no such host")

func isNotFound(err error) bool {
	dns, ok := errors.AsType[*net.DNSError](err)
	return ok && dns.IsNotFound
}

func lookup(ctx context.Context, name string, optional bool) ([]netip.Addr, error) {
	timeout := lookupTimeout
	if optional {
		timeout = lookupTimeoutWithUpstream
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	addrs, err := resolver.LookupNetIP(ctx, "ip", name)
	if isNotFound(err) {
		return nil, errNoSuchHost
	} else if err != nil || len(addrs) == 0 { // the resolver's own words name the operator's servers
		return nil, errors.New("the host's resolver gave no answer")
	}
	return addrs, nil
}

// classifyOnHost is classify with the kernel's knowledge of the host's own addresses and subnets.
func classifyOnHost(addr netip.Addr) (addressKind, error) {
	kind := classify(addr)
	if kind > hostItself {
		return kind, nil
	}
	mine, err := isHostAddress(addr)
	if inner := embeddedIPv4(addr); err == nil && !mine && inner != addr {
		mine, err = isHostAddress(inner)
	}
	switch {
	case mine:
		return hostItself, nil
	case err != nil || kind != public:
		return kind, err
	}
	near, err := isNeighbour(addr)
	if near {
		kind = neighbour
	}
	return kind, err
}

func localhost() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}
