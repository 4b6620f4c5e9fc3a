package network

import (
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

const python = `import os, resource, socket, time
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
def proxy(): return socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2])))
`

// peakMB returns the most memory that a process has held.
func peakMB(t *testing.T, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	rig.Check(t, err)
	kB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]))
	rig.Check(t, err)
	return kB >> 10
}

func TestAFloodOfStalledTunnelsIsBoundedAndStops(t *testing.T) {
	op, w := inWorld(t)
	op.Need("python3")
	var accepted atomic.Int32
	each(w.listen(t, ":9000"), func(conn net.Conn) { // it fills the tunnel, and never reads
		accepted.Add(1)
		_, _ = conn.Write(make([]byte, 100<<10))
		<-t.Context().Done()
	})
	p := op.Background("run", "python3", "-uc", python+`
held = [proxy() for _ in range(2000)]
for s in held: s.sendall(b"CONNECT `+publicIP+`:9000 HTTP/1.1\r\n\r\n" + bytes(20000))
print("flooding")
time.sleep(600)`)
	p.Await("flooding")
	rig.Eventually(t, "the proxy to fill", func() bool { return accepted.Load() >= 512 })
	if n, mb := accepted.Load(), peakMB(t, p.Pid); n != 512 || mb > 80 {
		t.Errorf("the supervisor holds %d tunnels in %d MB", n, mb)
	}
	rig.Check(t, p.Signal(unix.SIGTERM))
	p.Wait().Want(128 + int(unix.SIGTERM))
}

func TestAnEndlessHeaderIsCutOff(t *testing.T) {
	op, w := inWorld(t)
	op.Need("python3")
	each(w.listen(t, ":9000"), func(conn net.Conn) {
		_, err := fmt.Fprint(conn, "HTTP/1.1 200 OK\r\nX: ")
		for err == nil {
			_, err = fmt.Fprintf(conn, "%04096d", 0)
		}
	})
	run(op, "curl -si http://"+publicIP+":9000").Want(0, "502")
	op.Jail("run", "python3", "-c", python+`
s = proxy()
s.sendall(b"GET http://a.example.com/ HTTP/1.1\r\nX: " + b"a" * 60000)
print(s.recv(100))`).Want(0, "431")
}

func TestAPeerThatNeverAnswersDoesNotHoldAStop(t *testing.T) {
	op, w := inWorld(t)
	var accepted atomic.Int32
	each(w.listen(t, ":9000"), func(net.Conn) { accepted.Add(1); <-t.Context().Done() })
	op.Setenv("HTTPS_PROXY=" + publicIP + ":9000")
	p := op.Background("run", "sh", "-c", "curl -s https://a.example.com & curl -s http://"+publicIP+":9000")
	rig.Eventually(t, "both requests", func() bool { return accepted.Load() == 2 })
	rig.Check(t, p.Signal(unix.SIGTERM))
	p.Wait().Want(128 + int(unix.SIGTERM))
}

func TestAbandonedRequestsAreBounded(t *testing.T) {
	op, _ := inWorld(t)
	op.Need("python3")
	// The world drops what is sent to this address, so each dial lingers.
	op.Jail("run", "python3", "-c", python+`
for _ in range(20000):
    s = proxy()
    s.sendall(b"GET http://198.51.100.1/ HTTP/1.1\r\nHost: a\r\n\r\n")
    s.shutdown(socket.SHUT_WR)
    if b"too many connections" in s.recv(1000): break
    s.close()
else: raise SystemExit("never turned away")`).Exactly("")
}
