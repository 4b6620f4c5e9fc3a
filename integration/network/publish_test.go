package network

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/net/websocket"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func freePort(t *testing.T) string {
	l, port := onHost(t)
	l.Close()
	return port
}

func wantEcho(t *testing.T, address string) {
	t.Helper()
	conn, err := websocket.Dial("ws://"+address, "", "http://localhost")
	rig.Check(t, err)
	defer conn.Close()
	for _, word := range []string{"one", "two"} {
		fmt.Fprint(conn, word)
		if got, err := io.ReadAll(io.LimitReader(conn, 3)); string(got) != word {
			t.Errorf("%s echoed %q, %v", address, got, err)
		}
	}
}

func TestAWebSocketIsPublishedOnTheLoopbackOnly(t *testing.T) {
	eachOperator(t, func(t *testing.T, op *rig.Operator, _ *world) {
		netprobe(op)
		port := freePort(t)
		for mapping, listen := range map[string]string{port: "127.0.0.1:" + port, port + ":5173": "[::1]:5173"} {
			p := op.Background("run", "--net", "none", "--publish", mapping, "./netprobe", "echo", listen)
			p.Await("listening")
			wantEcho(t, "127.0.0.1:"+port)
			wantEcho(t, "[::1]:"+port)
			op.Sh("curl -s " + ownIP + ":" + port).Want(7)
			rig.Check(t, p.Signal(unix.SIGTERM))
			p.Wait().Want(128 + int(unix.SIGTERM)).Without("swarph-jail:")
		}
	})
}

func TestAPortThatCannotBePublishedRefusesTheLaunch(t *testing.T) {
	op := rig.User(t)
	for _, addr := range []string{"127.0.0.1", "::1"} {
		port := freePort(t)
		l, err := net.Listen("tcp", net.JoinHostPort(addr, port))
		rig.Check(t, err)
		run(op, "echo ran", "--publish", port).Want(125, "address already in use", "--publish HOSTPORT:"+port).Without("ran\n")
		op.Jail("run", "--dry-run", "--publish", port, "true").Want(0, "localhost:"+port)
		l.Close()
	}
	for flags, want := range map[string]string{
		"--publish 0.0.0.0:80:80": "always the host's loopback", "--publish 3000 --net host": "leave out",
		"--publish 3000 --allow-port 3000": "another port", "--publish 3000:61080": "another port",
	} {
		run(op, "echo ran", strings.Fields(flags)...).Want(125, want).Without("ran\n")
	}
}

func TestAllowAddsToALiveJail(t *testing.T) {
	eachOperator(t, func(t *testing.T, op *rig.Operator, w *world) {
		netprobe(op)
		w.name("a.example.com", privateIP)
		l, port := onHost(t)
		serve(t, l, http.HandlerFunc(greet))
		p := op.Background("run", "--name", "live", "--net", "none", "./netprobe", "echo", "127.0.0.1:5173")
		p.Await("listening")
		inside := func(script string) rig.Outcome { return op.Jail("exec", "live", "sh", "-c", script) }
		const fetch = "curl -sS http://a.example.com"

		inside(string(direct) + fetch).Want(6)
		command := regexp.MustCompile(`swarph-jail allow [^)]+`).FindString(inside(fetch).Want(0, "refused").Stdout)
		op.Sh(command).Exactly("")
		inside(fetch + "; " + string(direct) + fetch).Exactly(strings.Repeat("reached "+privateIP+"\n", 2))

		// A request that fails in part changes nothing.
		published := freePort(t)
		op.Jail("allow", "--allow-host", publicIP, "--allow-port", port, "--allow-port", "5173", "--publish", published+":80", "live").Want(1, "cannot take port 5173")
		op.Jail("allow", "--allow-host", publicIP, "--publish", port+":5173", "live").Want(1, "already in use")
		inside("curl -s "+publicIP+"; curl -s localhost:"+port).Want(7, "refused")

		for range 2 {
			op.Jail("allow", "live", "--allow-port", port, "--publish", published+":5173").Exactly("")
			inside("curl -sS localhost:" + port).Exactly("reached 127.0.0.1\n")
			wantEcho(t, "localhost:"+published)
		}
		op.Jail("allow", "live").Want(2, "--allow-host")
		op.Jail("allow", "--allow-port", "0", "live").Want(2, "1 to 65535")

		op.Jail("stop", "live").Want(0)
		p.Wait().Want(128+int(unix.SIGTERM), "allow with --allow-host a.example.com").Without("swarph-jail allow")
		op.Jail("allow", "--allow-port", port, "live").Want(1, "dead")
		if left, _ := filepath.Glob(op.Path("~/.local/state/swarph/jail/runs/*.allow")); len(left) > 0 {
			t.Errorf("the run left %q", left)
		}
	})
}

func TestAJailCannotCallAllow(t *testing.T) {
	eachOperator(t, func(_ *testing.T, op *rig.Operator, _ *world) {
		op.Need("socat")
		op.Background("run", "--name", "live", "sh", "-c", "echo started; sleep 600").Await("started")
		op.Jail("allow", "--allow-host", sharedIP, "live").Exactly("")
		ask := `echo '{}' | socat - UNIX:$(echo ` + op.Home + `/.local/state/swarph/jail/runs/*.allow)`
		op.Sh(ask).Want(0, `"Error":""`)
		op.Jail("exec", "live", "sh", "-c", ask).Want(1, "No such file")
		run(op, ask, "--net", "host").Want(1, "No such file")
		op.Jail("run", "swarph-jail", "allow", "--allow-host", privateIP, "live").Want(1, "outside the jail")
		op.Jail("exec", "live", "curl", "-s", privateIP).Want(0, "refused")
	})
}
