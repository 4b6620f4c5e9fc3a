package fleet

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/run"
)

func detach(op *rig.Operator, script string, flags ...string) string {
	op.T.Helper()
	return strings.TrimSpace(op.Jail(append(append([]string{"run", "--detach"}, flags...), "sh", "-c", script)...).Want(0).Stdout)
}

func TestADetachedRunIsWaitedForAndRead(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		id := detach(op, `echo out; echo err >&2; until test -e go; do sleep 0.02; done; echo x >.envrc; echo last; exit 7`, "--name", "n")
		op.Jail("alive", id).Want(0)
		waiting, following := op.Background("wait", "n"), op.Background("logs", "-f", id)
		following.Await("err")
		op.Write("go", "")
		waiting.Wait().Want(7)
		following.Wait().Want(0, "out\nerr\nlast\n", "held")
		op.Jail("wait", id).Want(7)
		op.Jail("logs", id).Want(0, "out\nerr\nlast\n", "swarph-jail approve "+id)
		op.Jail("logs").Want(0, "out\nerr\nlast\n")
		op.Sh(`swarph-jail logs $(echo piped | swarph-jail run --detach cat) -f`).Exactly("piped\n")
	})
}

func TestADetachedRunThatCannotStartSaysSo(t *testing.T) {
	op := rig.User(t)
	for status, args := range map[int][]string{125: {"--ro", "missing", "true"}, 127: {"missing"}} {
		if o := op.Jail(append([]string{"run", "--detach"}, args...)...).Want(status, "missing"); o.Stdout != "" {
			t.Errorf("it printed an id: %s", o)
		}
	}
	op.Jail("wait", "nobody").Want(125, "nobody")
}

func TestWaitingForAKilledRun(t *testing.T) {
	op := rig.User(t)
	id := detach(op, idle)
	waiting := op.Background("wait", id)
	rig.Check(t, unix.Kill(record(op, id).Supervisor.PID, unix.SIGKILL))
	waiting.Wait().Want(137, "no exit status")
}

func TestOnlyTheEndOfLongOutputIsKept(t *testing.T) {
	op := rig.User(t)
	id := detach(op, `yes | head -c 40M; echo answer`)
	op.Jail("wait", id).Want(0)
	if o := op.Jail("logs", id); len(o.Stdout) != run.MaxOutput || !strings.HasSuffix(o.Stdout, "y\nanswer\n") || !strings.Contains(o.Stderr, "left out") {
		t.Errorf("got %d bytes, and %q", len(o.Stdout), o.Stderr)
	}
	used, err := strconv.Atoi(strings.Fields(op.Sh("du -B1 " + state(op) + "/runs/" + id + ".out").Stdout)[0])
	if err != nil || used > run.MaxOutput+2<<20 {
		t.Errorf("it takes %d bytes on disk: %v", used, err)
	}
}

func TestRootCanActAsAUserInEveryCommand(t *testing.T) {
	op := rig.Root(t)
	rig.User(t).Mkdir(rig.UserHome())
	as := func(args ...string) rig.Outcome {
		return op.Jail(append([]string{args[0], "--user", rig.UserName}, args[1:]...)...)
	}
	id := strings.TrimSpace(as("run", "--detach", "--no-workspace", "sh", "-c", idle).Want(0).Stdout)
	op.Jail("alive", id).Want(2)
	as("alive", id).Want(0)
	as("ps").Want(0, id)
	as("exec", id, "id", "-un").Want(0, rig.UserName)
	as("stop", id).Want(0)
	as("wait", id).Want(143)
	as("show", id).Want(0, "exit 143")
	rig.User(t).Jail("alive", "--user", "root", id).Want(2, "only root")
}
