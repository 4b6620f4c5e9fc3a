package egress

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
)

// NewTransport returns a transport with the proxy's bounds that connects with
// dial and leaves bodies as they are.
func NewTransport(dial func(ctx context.Context, network, address string) (net.Conn, error)) *http.Transport {
	return &http.Transport{
		DialContext:            dial,
		DisableCompression:     true,
		MaxIdleConns:           64,
		MaxIdleConnsPerHost:    16,
		IdleConnTimeout:        idleTimeout,
		TLSHandshakeTimeout:    dialTimeout,
		MaxResponseHeaderBytes: 4 * maxHeader,
	}
}

// newForwarder returns the handler for requests such as GET http://host/path.
// The policy is applied where the transport dials, and it reuses a connection
// only for the same host and port.
func (p *Proxy) newForwarder() http.Handler {
	transport := NewTransport(func(ctx context.Context, _, address string) (net.Conn, error) {
		return p.dialAddress(ctx, address, "http")
	})
	quiet := log.New(io.Discard, "", 0)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t, err := TargetOf(r.URL)
		if err != nil || r.URL.Scheme != "http" {
			http.Error(w, "swarph-jail: this is the jail's proxy: ask it for an http:// URL, or use CONNECT", http.StatusBadRequest)
			return
		}
		hop := p.opts.NextHop.choose(t, "http")
		login := authorization(hop)
		if login != "" && strings.EqualFold(r.Method, http.MethodTrace) {
			http.Error(w, "swarph-jail: TRACE would show the login for the launcher's proxy", http.StatusMethodNotAllowed)
			return
		}
		forwarder := httputil.ReverseProxy{
			Transport:     transport,
			FlushInterval: -1,
			ErrorLog:      quiet,
			Rewrite: func(r *httputil.ProxyRequest) {
				out := r.Out.URL
				out.Host, out.RawQuery = t.String(), r.In.URL.RawQuery
				if hop != nil { // it is told the spelling that was judged
					r.Out.Host = strings.TrimSuffix(out.Host, ":80")
					out.Opaque = "//" + r.Out.Host + "/" + strings.TrimPrefix(out.EscapedPath(), "/")
				}
				if login != "" {
					r.Out.Header.Set("Proxy-Authorization", login)
				}
			},
			ModifyResponse: func(reply *http.Response) error {
				if hop != nil && reply.StatusCode == http.StatusProxyAuthRequired {
					return errHopLogin
				}
				if login != "" {
					dropErrorPage(reply)
				}
				return nil
			},
			ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
				status, text := Explanation(t, err)
				http.Error(w, text, status)
			},
		}
		forwarder.ServeHTTP(w, r)
	})
}

// dropErrorPage empties what may be the next hop's own error page, as those
// can quote the request with its login.
func dropErrorPage(reply *http.Response) {
	if reply.StatusCode >= 400 && strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") {
		reply.Body.Close()
		reply.Body, reply.ContentLength = http.NoBody, 0
		reply.Header.Del("Content-Length")
		reply.Header.Del("Content-Encoding")
	}
}
