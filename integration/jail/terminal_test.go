package jail

import (
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// A console is an interactive bash on a terminal. A typed line is echoed, so
// what a test expects is spelt in it with "" in the middle.
type console struct {
	t      *testing.T
	master *os.File

	mu     sync.Mutex
	unread string
}

const prompt = "prompt> "

func newConsole(t *testing.T, op *rig.Operator) *console {
	op.Need("bash")
	master, slave, err := pty.Open()
	rig.Check(t, err)
	defer slave.Close()
	c := &console{t: t, master: master}
	c.resize(24, 200)
	op.Setenv("PS1="+prompt, "TERM=dumb")
	cmd := op.Command("bash", "--norc", "-i")
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr.Setctty = slave, slave, slave, true
	op.Start(cmd)
	t.Cleanup(func() {
		if c.mu.Lock(); t.Failed() {
			t.Logf("unread: %q", c.unread)
		}
		c.mu.Unlock()
		master.Close()
	})
	go c.collect()
	c.expect(prompt)
	return c
}

func (c *console) collect() {
	buf := make([]byte, 4096)
	for n, err := c.master.Read(buf); err == nil; n, err = c.master.Read(buf) {
		c.mu.Lock()
		c.unread += string(buf[:n])
		c.mu.Unlock()
	}
}

func (c *console) resize(rows, columns uint16) {
	rig.Check(c.t, pty.Setsize(c.master, &pty.Winsize{Rows: rows, Cols: columns}))
}

// send types keys, and then waits for each text in turn.
func (c *console) send(keys string, texts ...string) {
	c.t.Helper()
	_, err := c.master.WriteString(keys)
	rig.Check(c.t, err)
	for _, text := range texts {
		c.expect(text)
	}
}

func (c *console) expect(text string) {
	c.t.Helper()
	rig.Eventually(c.t, text, func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		_, after, found := strings.Cut(c.unread, text)
		if found {
			c.unread = after
		}
		return found
	})
}

func TestTerminal(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		c := newConsole(t, op)
		op.Write("session", `#!/bin/sh
			stty -g >before; stat -Lc %d /dev/stdin >outer
			swarph-jail run sh -c 'stat -Lc %d /dev/stdin >inner; stty size; trap "stty size </dev/tty" WINCH
				echo ready; until read line; do :; done; echo "got $line"; stty raw -echo'
			stty -g >after`)
		c.send("./session\r", "24 200", "ready")
		c.resize(30, 190)
		c.expect("30 190")
		c.send("hellX\x7fo\r", "got hello\r\n", prompt)
		if op.Read("inner") == op.Read("outer") {
			t.Error("the jail holds the operator's own terminal")
		}
		if op.Read("before") != op.Read("after") {
			t.Error("the terminal was not restored")
		}
	})
}

func TestControlC(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		c := newConsole(t, op)
		for _, pipeline := range []string{"", " | cat"} {
			c.send(`swarph-jail run sh -c 'echo re""ady; exec sleep 600'`+pipeline+"\r", "ready\r\n")
			c.send("\x03", prompt)
			c.send(`echo status=${PIPESTATUS[0]}`+"\r", "status=130", prompt)
		}
	})
}

func TestControlZ(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		c := newConsole(t, op)
		op.Write("wrapper", "#!/bin/sh\n\"$@\"\n")
		for _, form := range []struct{ before, after string }{{}, {before: "./wrapper "}, {after: " | cat"}} {
			c.send(form.before+`swarph-jail run sh -c 'echo re""ady; read line; echo "got $line"'`+form.after+"\r", "ready")
			c.send("\x1a", "Stopped", prompt)
			c.send("fg\r", "swarph-jail run")
			c.send("more\n", "got more", prompt)
		}
	})
}

func TestAJailCannotStopItsSupervisor(t *testing.T) {
	t.Parallel()
	c := newConsole(t, rig.User(t))
	c.send(`swarph-jail run --timeout 1s sh -c 'kill -TSTP $$'; echo status=$?`+"\r", "status=124")
}

func TestTerminalInTheBackgroundAndInPipelines(t *testing.T) {
	op := rig.User(t)
	c := newConsole(t, op)
	c.send(`swarph-jail run sh -c 'echo b""ack; until test -e go; do sleep 0.02; done' & `+"\r", "back")
	c.send(`echo ty""ped; touch go; wait $!; echo status=$?`+"\r", "typed", "status=0", prompt)

	c.send(`swarph-jail run sh -c 'test -t 0 && test -t 2 && ! test -t 1 && echo re""ady >&2; cat; echo end' >out`+"\r", "ready\r\n")
	c.send("one\r\x04", prompt)
	if got := op.Read("out"); got != "one\nend\n" {
		t.Errorf("standard output got %q", got)
	}
}

func TestExecOnATerminal(t *testing.T) {
	op := rig.User(t)
	op.Background("run", "--name", "worker", "sh", "-c", "echo up; sleep 600").Await("up")
	c := newConsole(t, op)
	c.send("swarph-jail exec worker\r", "$ ")
	c.send(`sh -c 'echo re""ady; exec sleep 600'`+"\r", "ready")
	c.send("\x03", "$ ")
	c.send("hostname; exit 3\r", "jail\r\n", prompt)
	c.send("echo status=$?\r", "status=3")
}
