package network

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// get fetches url through the proxy even if it is on the loopback.
func get(url string) string { return "curl -sSg --noproxy '' " + url }

func TestPublicAddressesAreReached(t *testing.T) {
	eachWay(t, func(t *testing.T, way way) {
		eachOperator(t, func(_ *testing.T, op *rig.Operator, w *world) {
			w.name("four.example.com", publicIP)
			w.name("six.example.com", publicIP6)
			w.name("mixed.example.com", privateIP, privateIP6, publicIP)
			w.name("half.example.com", "2001:db8:1::dead", publicIP) // nothing answers at the first
			for url, want := range map[string]string{
				"http://four.example.com": publicIP, "https://four.example.com": publicIP, "https://six.example.com": publicIP6,
				"http://" + publicIP: publicIP, "http://[" + publicIP6 + "]": publicIP6,
				"https://mixed.example.com": publicIP, "https://half.example.com": publicIP,
			} {
				way.run(op, "curl -sSg "+url).Exactly("reached " + want + "\n")
			}
		})
	})
}

func TestLocalAddressesAreRefusedUntilTheNamedFlagIsGiven(t *testing.T) {
	eachWay(t, func(t *testing.T, way way) {
		op, w := inWorld(t)
		l, port := onHost(t)
		serve(t, l, http.HandlerFunc(greet))
		flag := regexp.MustCompile(`allow with (\S+) '?([^'\s)]+)`)
		for addr, rule := range map[string]string{
			privateIP: "private", privateIP6: "private", linkLocalIP: "link-local", sharedIP: "shared",
			routerIP: "own subnets", routerIP6: "own subnets",
			ownIP: "host itself", ownIP6: "host itself", "127.0.0.1": "loopback", "127.0.0.2": "loopback", "::1": "loopback",
		} {
			at := "80"
			if rule == "loopback" || rule == "host itself" {
				at = port
			}
			w.name("inner.example.com", addr)
			for _, host := range []string{addr, "inner.example.com"} {
				if way == direct && rule == "loopback" && host == addr && addr != "127.0.0.1" {
					continue // it is simply the jail's own
				}
				fetch := get("http://" + net.JoinHostPort(host, at))
				op.Sh(fetch).Want(0, "reached")
				refused := way.run(op, "("+fetch+"; "+fetch+" --proxytunnel) || echo failed").Want(0, "failed").Without("reached")
				if way == proxied {
					refused.Want(0, addr, rule, "403")
				}
				way.run(op, fetch, flag.FindStringSubmatch(refused.Stderr)[1:]...).Exactly("reached " + addr + "\n")
			}
		}
	})
}

func TestEverySpellingIsRefused(t *testing.T) {
	op, _ := inWorld(t)
	op.Need("socat")
	// curl would put these in their usual form before it asked.
	for _, host := range []string{"168361994", "0xa.9.10", "012.011.0.012", "10.9.0.10.", "[::ffff:a09:a]", "[64:ff9b::a09:a]", "[2002:a09:a::1]", "0", "[::]"} {
		for _, request := range []string{"CONNECT " + host + ":80", "GET http://" + host + "/"} {
			script := `printf '` + request + ` HTTP/1.0\r\n\r\n' | socat -t 60 - TCP:${HTTP_PROXY#http://},shut-none`
			run(op, script).Want(0, " 403 ", "swarph-jail: refused")
		}
	}
	for _, host := range []string{"168361994", "0xa.9.10", "::ffff:a09:a", "64:ff9b::a09:a", "2002:a09:a::1"} {
		op.Jail("run", "bash", "-c", "cat </dev/tcp/"+host+"/80").Want(1, "reset", "was refused")
	}
}

func TestANameThatChangesItsAnswer(t *testing.T) {
	eachWay(t, func(t *testing.T, way way) {
		op, w := inWorld(t)
		const name = "fickle.example.com"
		lookups := 1
		if way == direct { // the jail's own query is one more
			lookups++
		}
		w.nameFunc(name, func() []string {
			if w.lookups(name) > lookups {
				return []string{privateIP}
			}
			return []string{publicIP}
		})
		way.run(op, "curl -4 -sS https://"+name).Exactly("reached " + publicIP + "\n")
		if n := w.lookups(name); n != lookups {
			t.Errorf("one connection looked the name up %d times", n)
		}
		way.run(op, "curl -sS http://"+name+"; true").Want(0, "was refused "+name).Without("reached")
		op.Sh("curl -sS http://"+name).Want(0, "reached "+privateIP)
	})
}

func TestAGrantedNameCannotBePointedAtTheHost(t *testing.T) {
	eachWay(t, func(t *testing.T, way way) {
		op, w := inWorld(t)
		l, port := onHost(t)
		serve(t, l, http.HandlerFunc(greet))
		for _, addr := range []string{"127.0.0.1", ownIP} {
			w.name("a.example.com", addr)
			way.run(op, "curl -sS http://a.example.com:"+port+"; true", "--allow-host", "*.example.com").Want(0, "refused").Without("reached")
		}
	})
}

func TestUDPGoesNowhere(t *testing.T) {
	eachOperator(t, func(t *testing.T, op *rig.Operator, w *world) {
		op.Need("socat")
		datagrams := w.listenUDP(t, ":9999")
		send := func(word string) string {
			return "for to in " + publicIP + ":9999 [" + publicIP6 + "]:9999; do printf " + word + " | socat -u - UDP-SENDTO:$to; done"
		}
		run(op, send("jail"), "--allow-host", publicIP).Want(0)
		op.Sh(send("host")).Want(0)
		for buf := make([]byte, 4); ; {
			_, from, err := datagrams.ReadFrom(buf)
			if string(buf) != "host" {
				t.Fatalf("got %q, %v", buf, err)
			}
			if strings.Contains(from.String(), ownIP6) {
				break
			}
		}
	})
}

func TestClosedModesLookNoNameUp(t *testing.T) {
	eachWay(t, func(t *testing.T, way way) {
		op, w := inWorld(t)
		w.name("a.example.com", publicIP)
		for _, mode := range []string{"none", "provider"} {
			way.run(op, "curl -sS http://a.example.com; getent hosts a.example.com", "--net", mode, "--name", "closed").Want(2, "--allow-host a.example.com")
			op.Jail("logs", "--net", "closed").Want(0, "--net "+mode)
		}
		op.Need("git")
		op.Sh("git init -q").Want(0)
		way.run(op, "curl -sS http://a.example.com; true", "--untrusted", "--name", "closed").Want(0, "was refused a.example.com")
		op.Jail("logs", "--net", "closed").Want(0, "--net provider")
		if n := w.questions.Load(); n != 0 {
			t.Errorf("the resolver saw %d queries", n)
		}
		way.run(op, "curl -sS https://a.example.com", "--net", "none", "--allow-host", "*.example.com:443").Exactly("reached " + publicIP + "\n")
		way.run(op, "curl -s http://a.example.com; true", "--net", "none", "--allow-host", "*.example.com:443").Want(0, "was refused a.example.com:80").Without("reached")
	})
}

func TestAllowPortCarriesRawTCP(t *testing.T) {
	eachOperator(t, func(t *testing.T, op *rig.Operator, _ *world) {
		op.Need("socat")
		l, port := onHost(t)
		each(l, func(conn net.Conn) { // it speaks first, and again after the client's end
			fmt.Fprintln(conn, "ready")
			n, _ := io.Copy(io.Discard, conn)
			fmt.Fprintln(conn, n)
		})
		script := "head -c 3000000 /dev/zero | socat -t 60 - TCP:localhost:" + port
		run(op, script).Want(1, "refused")
		run(op, script, "--net", "none", "--allow-port", port).Exactly("ready\n3000000\n")
		run(op, script, "--allow-host", "localhost:"+port).Exactly("ready\n3000000\n")
	})
}

func TestWhatAJailSendsAsItExitsArrives(t *testing.T) {
	op := rig.User(t)
	l, port := onHost(t)
	var got atomic.Value
	each(l, func(conn net.Conn) {
		line, _ := bufio.NewReader(conn).ReadString('\n')
		got.Store(line)
	})
	op.Jail("run", "--allow-port", port, "bash", "-c", "echo last >/dev/tcp/127.0.0.1/"+port).Want(0)
	rig.Eventually(t, "the line", func() bool { return got.Load() != nil })
	if got.Load() != "last\n" {
		t.Errorf("got %q", got.Load())
	}
}

func TestHostModeFollowsAChainOfLinksToResolvConf(t *testing.T) {
	op, w := inWorld(t)
	w.name("a.example.com", privateIP)
	// The machine's /etc stays as it is under an overlay in the tests' namespace.
	layer := op.Mkdir(op.Dir + "/etc")
	rig.Check(t, os.Symlink(op.Write(op.Dir+"/run/stub.conf", "nameserver "+resolverIP+"\n"), op.Dir+"/run/resolv.conf"))
	rig.Check(t, os.Symlink(op.Dir+"/run/resolv.conf", layer+"/resolv.conf"))
	if err := unix.Mount("overlay", "/etc", "overlay", 0, "lowerdir="+layer+":/etc"); err != nil {
		rig.Missing(t, "an overlay on /etc: "+err.Error())
	}
	defer unix.Unmount("/etc", unix.MNT_DETACH) //nolint:errcheck // the next test would fail
	run(op, "curl -sS http://a.example.com", "--net", "host").Exactly("reached " + privateIP + "\n")
}

func TestARunEndsWithItsRefusals(t *testing.T) {
	eachWay(t, func(t *testing.T, way way) {
		op, w := inWorld(t)
		w.name("a.example.com", publicIP)
		o := way.run(op, `curl -s "http://a.example.com/path?key=SECRET" -H "Authorization: SECRET"
		for host in `+privateIP+` `+sharedIP+` `+privateIP+`; do curl -s https://$host; done; echo $SWARPH_JAIL`).Want(0)
		id := strings.Fields(o.Stdout)[2]
		if strings.Count(o.Stderr, "\n") != 1 || !strings.Contains(o.Stderr, id+" was refused "+privateIP+":443, "+sharedIP+":443 (") || !strings.HasSuffix(o.Stderr, ":443)\n") {
			t.Errorf("want one line with the run and both hosts, but %s", o)
		}
		log := op.Jail("logs", "--net", id).Want(0).Without("SECRET", "path")
		for _, row := range []string{`a.example.com:80 +allowed +1 +[1-9]\d+ +[1-9]\d+`, privateIP + `:443 +refused +2 .*--allow-host`} {
			if !regexp.MustCompile(row).MatchString(log.Stdout) {
				t.Errorf("want %s, but %s", row, log)
			}
		}
		way.run(op, "curl -s https://ab.chatgpt.com; true", "--provider", "codex", "--creds", "none", "--net", "provider").Exactly("")
	})
}

func TestARunWithoutConnectionsWritesNoLog(t *testing.T) {
	op := rig.User(t)
	op.Need("curl")
	for want, script := range []string{"true", "curl -s http://a.example.com"} {
		run(op, script, "--net", "none").Want(0)
		if logs, _ := filepath.Glob(op.Path("~/.local/state/swarph/jail/runs/*.net")); len(logs) != want {
			t.Errorf("after %s: %q", script, logs)
		}
	}
}

func TestWhyAnswersWithoutConnecting(t *testing.T) {
	op, w := inWorld(t)
	w.name("inner.example.com", privateIP)
	for want, args := range map[string][]string{
		"--allow-host inner.example.com:443":  {"inner.example.com"},
		"--allow-port 5432":                   {"localhost:5432"},
		"allowed: --allow-host *.example.com": {"--allow-host", "*.example.com", "inner.example.com"},
		"no address now":                      {"unknown.example.com"},
	} {
		if o := op.Jail(append([]string{"why"}, args...)...); !strings.Contains(o.Stdout, want) {
			t.Errorf("want %q, but %s", want, o)
		}
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	op := rig.User(t)
	for flag, want := range map[string]string{
		"--net=open": "--net public", "--allow-host=https://a.example.com": "*.suffix", "--allow-host=localhost": "--allow-port",
		"--allow-port=70000": "1 to 65535", "--cache=../x": "cannot name a cache",
	} {
		run(op, "echo ran", flag).Want(125, want).Without("ran\n")
	}
}

func TestOnlyCertificatesArePassedIn(t *testing.T) {
	op, w := inWorld(t)
	w.name("a.example.com", publicIP)
	file := op.Write("~/corp.pem", "-----BEGIN PRIVATE KEY-----\nSECRET\n-----END PRIVATE KEY-----\n"+op.Read(w.caFile))
	op.Setenv("CURL_CA_BUNDLE="+file, "SSL_CERT_FILE="+file)
	op.Sh("cat $CURL_CA_BUNDLE").Want(0, "SECRET")
	run(op, "cat $CURL_CA_BUNDLE; curl -sS https://a.example.com").Want(0, "reached").Without("SECRET")
}
