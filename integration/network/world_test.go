package network

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// The tests' own network namespace is the host. These addresses belong to a
// second one, the world, which is all that the host has a route to.
const (
	publicIP    = "203.0.113.10"
	publicIP6   = "2001:db8:1::10"
	privateIP   = "10.9.0.10"
	privateIP6  = "fd00:9::10"
	linkLocalIP = "169.254.7.7"
	sharedIP    = "100.64.7.7"
	resolverIP  = "203.0.113.53"
)

// The host's own addresses, and those of its router in the world, all of which look public.
const (
	routerIP  = "203.0.113.2"
	routerIP6 = "2001:db8:1::2"
	ownIP     = "203.0.113.1"
	ownIP6    = "2001:db8:1::1"
)

// A world has a resolver, and web servers on ports 80 and 443 of every address.
// Its certificate is good for *.example.com.
type world struct {
	calls  chan func() // run in its namespace
	caFile string

	mu      sync.Mutex
	answers map[string]func() []string
	queries map[string]int
	sites   map[string]http.Handler
	others  map[string]map[dnsmessage.Type]dnsmessage.ResourceBody

	questions atomic.Int32 // of any type
}

// newWorld lasts for one test, as it takes over the host's routes and resolver.
func newWorld(t testing.TB) *world {
	t.Helper()
	rig.Need(t, "ip")
	w := &world{calls: make(chan func()), answers: map[string]func() []string{}, queries: map[string]int{}, sites: map[string]http.Handler{}}
	entered := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		entered <- unix.Unshare(unix.CLONE_NEWNET)
		for call := range w.calls {
			call()
		}
	}()
	t.Cleanup(func() { close(w.calls) })
	rig.Check(t, <-entered)

	var tid int
	rig.Check(t, w.do(func() error { tid = unix.Gettid(); return nil }))
	rig.Check(t, ip(fmt.Sprintf("link add name near type veth peer name far netns %d", tid),
		"addr add "+ownIP+"/29 dev near", "addr add "+ownIP6+"/124 dev near nodad", "link set near up"))
	t.Cleanup(func() { rig.Check(t, ip("link del near")) })
	rig.Check(t, w.do(func() error {
		return ip("link set lo up", "link set far up",
			"addr add "+publicIP+"/24 dev far", "addr add "+resolverIP+"/24 dev far", "addr add "+publicIP6+"/64 dev far nodad",
			"addr add "+privateIP+" dev far", "addr add "+linkLocalIP+" dev far", "addr add "+sharedIP+" dev far",
			"addr add "+privateIP6+" dev far nodad", "addr add "+routerIP+" dev far", "addr add "+routerIP6+" dev far nodad")
	}))
	rig.Check(t, ip("route add default via "+routerIP, "route add ::/0 via "+routerIP6))

	w.serveNames(t)
	w.serveSites(t)
	return w
}

func ip(commands ...string) error {
	cmd := exec.Command("ip", "-batch", "-")
	cmd.SysProcAttr = &syscall.SysProcAttr{AmbientCaps: []uintptr{unix.CAP_NET_ADMIN}} // for tests that root did not start
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("ip: %w: %s", err, out)
	}
	return nil
}

func (w *world) do(call func() error) error {
	done := make(chan error)
	w.calls <- func() { done <- call() }
	return <-done
}

func (w *world) listen(t testing.TB, address string) (l net.Listener) {
	t.Helper()
	rig.Check(t, w.do(func() (err error) { l, err = net.Listen("tcp", address); return err }))
	t.Cleanup(func() { l.Close() })
	return l
}

func (w *world) listenUDP(t testing.TB, address string) (c net.PacketConn) {
	t.Helper()
	rig.Check(t, w.do(func() (err error) { c, err = net.ListenPacket("udp", address); return err }))
	t.Cleanup(func() { c.Close() })
	return c
}

// name makes name resolve to addrs.
func (w *world) name(name string, addrs ...string) {
	w.nameFunc(name, func() []string { return addrs })
}

// nameFunc has answer called for each query of either family.
func (w *world) nameFunc(name string, answer func() []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answers[name] = answer
}

// records makes name the only one that has records other than addresses.
func (w *world) records(name string, records map[dnsmessage.Type]dnsmessage.ResourceBody) {
	w.name(name)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.others = map[string]map[dnsmessage.Type]dnsmessage.ResourceBody{name: records}
}

// lookups counts the queries for name's IPv4 addresses.
func (w *world) lookups(name string) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.queries[name]
}

// site puts h at name, on a public address.
func (w *world) site(name string, h http.Handler) {
	w.name(name, publicIP)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sites[name] = h
}

func (w *world) serveNames(t testing.TB) {
	conn := w.listenUDP(t, resolverIP+":53")
	go func() {
		buf := make([]byte, 1500)
		for {
			n, from, err := conn.ReadFrom(buf)
			if err != nil {
				return
			}
			var m dnsmessage.Message
			if m.Unpack(buf[:n]) == nil && len(m.Questions) == 1 {
				w.resolve(&m)
				reply, _ := m.Pack()
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
	mountFile(t, "/etc/resolv.conf", "nameserver "+resolverIP+"\n")
}

func (w *world) resolve(m *dnsmessage.Message) {
	q := m.Questions[0]
	name := strings.TrimSuffix(q.Name.String(), ".")
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	w.mu.Lock()
	w.questions.Add(1)
	answer := w.answers[name]
	if body := w.others[name][q.Type]; body != nil {
		m.Answers = append(m.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}, Body: body})
	}
	if q.Type == dnsmessage.TypeA {
		w.queries[name]++
	}
	w.mu.Unlock()
	if answer == nil {
		m.RCode = dnsmessage.RCodeNameError
		return
	}
	for _, s := range answer() {
		r := dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class}}
		switch addr := netip.MustParseAddr(s); {
		case addr.Is4() && q.Type == dnsmessage.TypeA:
			r.Body = &dnsmessage.AResource{A: addr.As4()}
		case addr.Is6() && q.Type == dnsmessage.TypeAAAA:
			r.Body = &dnsmessage.AAAAResource{AAAA: addr.As16()}
		default:
			continue
		}
		m.Answers = append(m.Answers, r)
	}
}

func (w *world) serveSites(t testing.TB) {
	handler := http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		site := w.sites[r.Host]
		w.mu.Unlock()
		if site == nil {
			site = http.HandlerFunc(greet)
		}
		site.ServeHTTP(rw, r)
	})
	serve(t, w.listen(t, ":80"), handler)
	secure := &httptest.Server{Listener: w.listen(t, ":443"), Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	secure.StartTLS()
	t.Cleanup(func() { secure.Config.Close() })
	w.caFile = publicFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
}

// greet says which address was reached.
func greet(w http.ResponseWriter, r *http.Request) {
	addr := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	fmt.Fprintln(w, "reached", addr.IP)
}

func serve(t testing.TB, l net.Listener, h http.Handler) {
	server := &http.Server{Handler: h}
	go server.Serve(l) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { server.Close() })
}

// onHost listens on every address of the host, and returns the port.
func onHost(t testing.TB) (net.Listener, string) {
	t.Helper()
	l, err := net.Listen("tcp", ":0")
	rig.Check(t, err)
	t.Cleanup(func() { l.Close() })
	return l, fmt.Sprint(l.Addr().(*net.TCPAddr).Port)
}

// each hands every connection on l to its own call of handle.
func each(l net.Listener, handle func(net.Conn)) {
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() { defer conn.Close(); handle(conn) }()
		}
	}()
}

// publicFile returns a file that every operator can read.
func publicFile(t testing.TB, text string) string {
	t.Helper()
	f, err := os.CreateTemp(rig.Scratch(), "file") // other users cannot enter t.TempDir
	rig.Check(t, err)
	defer f.Close()
	t.Cleanup(func() { os.Remove(f.Name()) })
	_, err = f.WriteString(text)
	rig.Check(t, err)
	rig.Check(t, f.Chmod(0o644))
	return f.Name()
}

// mountFile covers path, in the tests' mount namespace.
func mountFile(t testing.TB, path, text string) {
	t.Helper()
	rig.Check(t, unix.Mount(publicFile(t, text), path, "", unix.MS_BIND, ""))
	t.Cleanup(func() { rig.Check(t, unix.Unmount(path, unix.MNT_DETACH)) })
}
