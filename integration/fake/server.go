// Package fake stands in for the servers of every agent provider, so that tests
// can run the real CLIs.
//
//	s := fake.Start(t)
//	s.Login(t, "claude", home, time.Hour)
//	cmd := exec.Command("claude", "--allowedTools=Bash", "-p", fake.Shell("id -u"))
//	cmd.Env = append(s.Env(), "HOME="+home)
//	// It prints fake.Answer, then what the shell printed.
//
// The server is an HTTP proxy on the loopback that ends TLS itself, for any
// host, and never dials out. It knows only as much of each API as the pinned
// CLIs need, and answers 404 to the rest.
package fake

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A Server is every provider at once.
type Server struct {
	// URL is http://127.0.0.1:PORT, both a proxy and a plain base URL.
	URL string
	// CAFile holds the certificate that clients must trust. Anyone can read it.
	CAFile string

	mu        sync.Mutex
	requests  []Request
	intercept Interceptor
	lifetime  time.Duration
	grace     time.Duration
	access    map[string]grant
	refresh   map[string]*Login
}

// A Request is what the server saw of one request.
type Request struct {
	Kind   Kind
	Method string
	Host   string // without a port
	Path   string
	Query  string
	Header http.Header
	Body   string // decompressed
	Token  string // the bearer token or API key
}

// Kind says what a request asks for.
type Kind uint8

// The kinds of request.
const (
	Other Kind = iota
	Model
	Refresh
	Revoke
)

// An Interceptor sees each request before the server does. It may block, to
// delay the request. It returns true if it has answered.
type Interceptor func(w http.ResponseWriter, r Request) bool

// Fail answers every request of one kind with status.
func Fail(kind Kind, status int) Interceptor {
	return func(w http.ResponseWriter, r Request) bool {
		if r.Kind == kind {
			refuse(w, status, "server_error")
		}
		return r.Kind == kind
	}
}

// Start runs a server until the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	ca := newAuthority(t)
	plain, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{
		URL:      "http://" + plain.Addr().String(),
		CAFile:   ca.file,
		lifetime: 8 * time.Hour,
		access:   map[string]grant{},
		refresh:  map[string]*Login{},
	}
	tunnels := newTunnels(plain.Addr())
	server := &http.Server{
		ErrorLog:          log.New(io.Discard, "", 0), // CLIs hang up mid-handshake as they exit
		ReadHeaderTimeout: 5 * time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodConnect {
				tunnels.open(w)
			} else {
				s.serve(w, r)
			}
		}),
	}
	var serving sync.WaitGroup
	for _, l := range []net.Listener{plain, tls.NewListener(tunnels, &tls.Config{GetCertificate: ca.issue})} {
		serving.Go(func() { _ = server.Serve(l) }) // it ends with Close
	}
	t.Cleanup(func() {
		server.Close()
		serving.Wait()
	})
	return s
}

// Env returns the variables that send a CLI, or the launcher, to this server.
func (s *Server) Env() []string {
	return []string{
		"HTTPS_PROXY=" + s.URL,
		"SSL_CERT_FILE=" + s.CAFile,
		"NODE_EXTRA_CA_CERTS=" + s.CAFile,
		"CODEX_CA_CERTIFICATE=" + s.CAFile,
	}
}

// Intercept replaces the interceptor, which may be nil.
func (s *Server) Intercept(f Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = f
}

// Requests returns the requests so far: those of the given kinds, or all.
func (s *Server) Requests(kinds ...Kind) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return len(kinds) > 0 && !slices.Contains(kinds, r.Kind)
	})
}

func (s *Server) serve(w http.ResponseWriter, raw *http.Request) {
	r, err := read(raw)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	s.requests = append(s.requests, r)
	intercept := s.intercept
	s.mu.Unlock()

	switch {
	case intercept != nil && intercept(w, r):
	case r.Kind == Refresh:
		s.renew(w, r)
	case r.Kind == Revoke:
		s.revoke(w, r)
	case r.Header.Get("Upgrade") != "": // codex then falls back to a POST at once
		w.WriteHeader(http.StatusUpgradeRequired)
	case (r.Kind == Model || r.Token != "") && !s.accepts(r.Token):
		refuse(w, http.StatusUnauthorized, "authentication_error")
	case r.Kind == Model:
		converse(w, r)
	default:
		startUp(w, r)
	}
}

func read(raw *http.Request) (Request, error) {
	body, err := io.ReadAll(raw.Body)
	if err == nil {
		body, err = decompress(raw.Header.Get("Content-Encoding"), body)
	}
	host, _, _ := strings.Cut(raw.Host, ":")
	r := Request{
		Method: raw.Method, Host: host, Path: raw.URL.Path, Query: raw.URL.RawQuery, Header: raw.Header, Body: string(body),
		Token: cmp.Or(strings.TrimPrefix(raw.Header.Get("Authorization"), "Bearer "), raw.Header.Get("X-Api-Key"), raw.Header.Get("X-Goog-Api-Key")),
	}
	switch {
	case r.Method != http.MethodPost:
	case strings.HasSuffix(r.Path, "/token"):
		r.Kind = Refresh
	case strings.HasSuffix(r.Path, "/revoke"):
		r.Kind = Revoke
	case dialectOf(r.Path) != nil:
		r.Kind = Model
	}
	return r, err
}

func decompress(encoding string, body []byte) ([]byte, error) {
	switch encoding {
	case "gzip":
		z, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(z)
	case "zstd":
		z, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer z.Close()
		return z.DecodeAll(body, nil)
	}
	return body, nil
}

// reply sends body, which is JSON.
func reply(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // a client may hang up
}

func refuse(w http.ResponseWriter, status int, code string) {
	reply(w, status, `{"type":"error","error":{"type":`+quote(code)+`,"code":`+quote(code)+`,"message":`+quote(code)+`}}`)
}

// quote returns s as a JSON string.
func quote(s string) string {
	b, _ := json.Marshal(s) // a string always can be
	return string(b)
}
