package run

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/creds/renew"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// networkPart gives the jail its network: a proxy in the supervisor, which
// enforces the policy, or the host's own network with --net host.
type networkPart struct {
	idle
	mirrors *mirrors
	trust   *trust

	// The rest is set by plan.
	draft  *draft
	policy network.Policy // at launch; the proxy has the current one
	log    *network.Log
	proxy  *network.Proxy
	// hostListener is where a jail on the host's network reaches serveToJail's handler.
	hostListener net.Listener
	handlers     *http.ServeMux // of serveToJail
	handlersURL  string
	published    publishedPorts
	// upstreamErr says why the operator's proxy variables cannot be used. It does
	// not stop a run for as long as that may reach no host.
	upstreamErr error

	// These are set by serve.
	jail      *sandbox.Jail
	stopAllow func()
}

func (n *networkPart) plan(d *draft) error {
	n.draft, d.explainHost = d, n.explain
	n.policy = policyFor(d)
	for _, mirror := range n.mirrors.Sources {
		if n.policy.Mode == network.Public && !couldBePlanted(d, mirror.File) {
			n.policy.AddMirror(mirror.URL)
		}
	}
	for _, line := range n.policy.Describe() {
		d.note("network", line)
	}
	if err := n.planPublish(d); err != nil {
		return err
	}
	upstream, err := network.UpstreamFrom(os.Getenv)
	if n.upstreamErr = err; err != nil && !n.policy.Closed() {
		return err
	}
	if n.policy.Mode == network.Host {
		n.proxy = network.New(network.Options{Policy: network.Policy{Mode: network.Host}}) // it connects to nothing
		d.setenvUnlessAssigned(upstream.Environ()...)
		showResolver(d)
		return nil
	}
	d.setenvUnlessAssigned(network.Environ(n.policy.Address(), sandbox.Hostname)...)
	d.root.Add(rootfs.Entry{Kind: rootfs.File, Path: "/etc/resolv.conf", Data: fmt.Appendln(nil, "nameserver", sandbox.Nameserver()), Why: "leads to the supervisor's DNS server"})
	d.ports = append([]uint16{n.policy.Address().Port()}, n.policy.ForwardedPorts()...)
	var telemetry []string
	if d.provider != nil {
		telemetry = d.provider.Hosts.Telemetry
	}
	n.log = network.NewLog(liveness.At(d.dirs.JailState()).Path(d.id, liveness.NetLog), telemetry...)
	n.proxy = network.New(network.Options{
		Policy: n.policy, Upstream: upstream, Log: n.log, Roots: n.trust.roots, Run: d.id,
		DialJail: func(ctx context.Context, address netip.AddrPort) (net.Conn, error) { return n.jail.Dial(ctx, address) },
	})
	return nil
}

func policyFor(d *draft) network.Policy {
	fallback := network.Public
	if d.cfg.Untrusted {
		fallback = network.Provider
	}
	p := network.Policy{Mode: cmp.Or(d.cfg.Net, fallback), Grants: slices.Clone(d.cfg.AllowHosts), Ports: slices.Clone(d.cfg.AllowPorts)}
	if d.provider != nil && p.Mode == network.Provider {
		p.Provider = d.provider.HostsFor(d.operator, d.env)
	}
	for _, server := range d.cfg.Registries {
		p.AddMirror(&url.URL{Scheme: "https", Host: server.String()})
	}
	return p
}

// couldBePlanted reports whether this jail or an earlier one could write file,
// as when CARGO_HOME lies in the workspace. A mirror that such a file names is
// not granted.
func couldBePlanted(d *draft, file string) bool {
	if file == "" {
		return false
	}
	target, links := d.root.Resolve(file)
	writable := d.root.Writable()
	for _, path := range append(links, target) {
		for ; path != "/"; path = filepath.Dir(path) {
			if slices.Contains(writable, path) || renew.WasWritable(d.dirs.JailState(), path) {
				return true
			}
		}
	}
	return false
}

// showResolver copies the host's files, which may be links into /run.
func showResolver(d *draft) {
	show := func(path, extra string) {
		const limit = 16 << 20 // hosts files that block advertisers are large
		if data, err := hostile.ReadFile(path, limit); err == nil {
			d.root.Add(rootfs.Entry{Kind: rootfs.File, Path: path, Data: append(data, extra...), Why: "how the host looks names up"})
		} else if !os.IsNotExist(err) {
			d.warn(fmt.Errorf("the jail may not find hosts by name: %w", err))
		}
	}
	show("/etc/resolv.conf", "")
	show("/etc/hosts", "\n127.0.0.1 "+sandbox.Hostname+"\n")
}

// serveToJail has the supervisor serve h to the jail, and returns the URL.
func (n *networkPart) serveToJail(h http.Handler) (_ string, err error) {
	if n.handlers == nil {
		address, path := n.policy.Address().String(), "/supervisor"
		if n.policy.Mode == network.Host && !n.draft.dry {
			if n.hostListener, err = net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(network.OnLoopback(0))); err != nil {
				return "", err
			}
			address, path = n.hostListener.Addr().String(), "/"+rand.Text() // a secret, since other users can connect
		}
		n.handlers, n.handlersURL = http.NewServeMux(), "http://"+address+path
		n.proxy.Handle(path, n.handlers)
		n.handlers.Handle("/", h)
		return n.handlersURL, nil
	}
	path := "/" + rand.Text()
	n.handlers.Handle(path+"/", http.StripPrefix(path, h))
	return n.handlersURL + path, nil
}

func (n *networkPart) explain(host string) (Answer, error) {
	v, err := n.proxy.Explain(context.Background(), host)
	if v.Allowed {
		return Answer{Verdict: string(network.Allowed), Rule: v.Rule}, err
	}
	return Answer{Verdict: string(network.Refused), Rule: v.Rule, Flag: v.Flag}, err
}

func (n *networkPart) serve(jail *sandbox.Jail) {
	n.jail = jail
	defer func() { n.stopAllow = n.serveAllow() }() // last, since a request changes what is set up here
	if n.policy.Mode == network.Host {
		if n.hostListener != nil {
			n.proxy.Serve(n.hostListener)
		}
		return
	}
	n.proxy.Serve(jail.Listener(n.policy.Address().Port()))
	for _, port := range n.policy.ForwardedPorts() {
		n.proxy.ForwardPort(jail.Listener(port), port)
	}
	n.published.serve(n.proxy)
	if capture, err := jail.Capture(); err != nil {
		n.draft.warn(fmt.Errorf("only programs that use the proxy have a network: %w", err))
	} else if capture != nil {
		n.proxy.ServeDirect(capture.TCP, capture.DNS)
		n.proxy.WatchHandshakes(capture.Handshakes)
	}
}

func (n *networkPart) finish(*Result) {
	if n.stopAllow != nil {
		n.stopAllow()
	}
	defer n.published.close()
	if n.hostListener != nil {
		defer n.hostListener.Close()
	}
	if n.proxy == nil {
		return
	}
	if err := n.proxy.Close(); err != nil {
		n.draft.warn(err)
	}
	if refused := n.log.Summary(); refused != "" {
		n.draft.warn(fmt.Errorf("run %s was refused %s", n.draft.id, refused))
	}
}
