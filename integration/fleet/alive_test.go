package fleet

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestARecordHoldsNoPromptOrVariable(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		id := op.Jail("run", "--env", "KEY=a-token", "--claim", "claude_tasks:a:b", "sh", "-c", "printf $SWARPH_JAIL; exit 7 # a-prompt").Want(7).Stdout
		op.Jail("alive", id).Want(1, "dead", "status 7")
		op.Sh("cat "+state(op)+"/runs/*").Want(0, id, op.Workspace, `"key":"a:b"`).Without("a-token", "a-prompt")
		op.Sh("ls " + state(op) + "/runs").Exactly(id + ".json\n")
	})
}

func TestWhatIsNotKnownIsNeverDead(t *testing.T) {
	op := rig.User(t)
	for _, args := range [][]string{{"nobody"}, {"0123456789abcdef"}, {"../x"}, {""}, {}, {"--wrong", "x"}} {
		op.Jail(append([]string{"alive"}, args...)...).Want(2)
	}
	if op.Exists(state(op)) {
		t.Error("asking made a state folder")
	}
	op.Jail("run", "--name", "w", "true").Want(0)
	op.Sh("chmod 0 "+state(op)+"/runs/*; swarph-jail alive w").Want(2, "permission denied")
}

func TestAFinishedRunIsDeadAtOnce(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Sh(`for i in $(seq 40); do swarph-jail run --name w true || exit; swarph-jail alive w >/dev/null; [ $? = 1 ] || exit 9; done`).Exactly("")
	})
}

func TestDeadMeansThatNothingRuns(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Need("flock")
		for range 5 {
			p := launch(op, "exec 9>lock; flock 9; for i in $(seq 30); do setsid sleep 9999 & done; "+idle, "--name", "w")
			op.Sh("swarph-jail alive w && ! flock -n lock true").Want(0, "alive")
			op.Sh(fmt.Sprintf("kill -9 %d; while swarph-jail alive w; do :; done; flock -n lock true", p.Pid)).Want(0, "dead")
			p.Wait()
		}
	})
}

func TestStoppedAndZombie(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		p := launch(op, idle, "--name", "w")
		init := record(op, "w").Jail.PID
		is := func(pid int, state string) func() bool {
			return func() bool { return strings.Contains(op.Read(fmt.Sprintf("/proc/%d/stat", pid)), ") "+state+" ") }
		}
		for _, pid := range []int{p.Pid, init} {
			rig.Check(t, syscall.Kill(pid, syscall.SIGSTOP))
			rig.Eventually(t, "a stop", is(pid, "T"))
		}
		op.Jail("alive", "w").Want(0)
		rig.Check(t, syscall.Kill(init, syscall.SIGKILL))
		rig.Eventually(t, "a zombie", is(init, "Z"))
		op.Jail("alive", "w").Want(1)
	})
}

func TestAReusedPID(t *testing.T) {
	op := rig.Root(t)
	op.Need("unshare")
	op.Write("reuse", `#!/bin/sh -e
mkfifo up
swarph-jail run --name w sh -c 'echo >up; sleep 9999' &
read _ <up
pid=$(swarph-jail ps | awk 'NR == 2 {print $6}')
kill -9 $!
while [ -e /proc/$pid ]; do sleep 0.01; done
echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
sleep 9999 &
[ $! = $pid ]
swarph-jail alive w || echo "status $?"
swarph-jail stop --grace 0 w
grep -q 'State:.[SRD]' /proc/$pid/status && echo spared
`)
	op.Sh("unshare --pid --fork --mount-proc ./reuse").Want(0, "status 1", "spared")
}

func TestFromWhereNothingCanBeSeen(t *testing.T) {
	op := rig.Root(t)
	op.Need("unshare", "setpriv")
	launch(op, idle, "--name", "w")
	for enter, why := range map[string]string{
		"--pid --fork --mount-proc":    "another PID namespace",
		"--pid --fork":                 "/proc does not show",
		"--time --boottime 999 --fork": "another time namespace",
	} {
		op.Sh("unshare "+enter+" swarph-jail alive w").Want(2, why)
		op.Sh("unshare "+enter+" swarph-jail stop w").Want(1, "cannot tell")
	}

	// A user who can read root's record, and whom the kernel may show nothing.
	user := rig.User(t)
	op.Sh(fmt.Sprintf("mkdir -p %s && cp -r %s/* %[1]s", state(user), state(op))).Want(0)
	user.Own(user.Home)
	user.Jail("alive", "w").Want(0)
	for _, hide := range []string{"1", "2"} {
		op.Sh(fmt.Sprintf(`unshare --mount sh -c 'mount -t proc -o hidepid=%s proc /proc && HOME=%s setpriv --reuid %d --regid %d --clear-groups swarph-jail alive w'`,
			hide, user.Home, user.UID, user.GID)).Want(2, "unknown")
	}
	op.Jail("alive", "w").Want(0)
}

func TestOneOfManyLaunchesTakesAName(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		for range 3 { // from the second round on, after a killed holder
			var racers []*rig.Process
			for range 12 {
				racers = append(racers, op.Background("run", "--name", "w", "sh", "-c", idle))
			}
			winners := slices.DeleteFunc(racers, func(p *rig.Process) bool {
				rig.Eventually(t, "a racer", func() bool { return p.Ended() || strings.Contains(p.Output(), "ready") })
				if !p.Ended() {
					return false
				}
				p.Wait().Want(125, "the name is taken", "swarph-jail stop w")
				return true
			})
			if len(winners) != 1 {
				t.Fatalf("%d runs took the name", len(winners))
			}
			kill(t, winners[0])
		}
	})
}

func TestAJailCannotTouchTheRecords(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Setenv("XDG_STATE_HOME=" + op.Path("state"))
		launch(op, idle, "--name", "w", "--no-workspace")
		const touch = "cat state/swarph/jail/runs/*.json"
		op.Sh(touch).Want(0, `"supervisor"`)
		op.Jail("run", "sh", "-c", touch+"; rm -rf state; mv state gone").Without(`"supervisor"`)
		op.Jail("run", "--no-workspace", "--rw", "state/swarph/jail/runs", "true").Want(125)
		op.Jail("alive", "w").Want(0)
	})
}

func TestNothingRunsUnrecorded(t *testing.T) {
	op := rig.Root(t)
	op.Need("unshare")
	op.Setenv("XDG_STATE_HOME=" + op.Mkdir("~/state"))
	for prepare, cause := range map[string]string{
		"mount -t tmpfs -o ro none ~/state":                                                "read-only file system",
		"mount -t tmpfs -o size=4k none ~/state && head -c 4096 /dev/zero >~/state/filler": "no space left",
	} {
		op.Sh(`unshare --mount sh -c '`+prepare+` && swarph-jail run echo it-ran'`).Want(125, cause, "XDG_STATE_HOME").Without("it-ran")
	}
	for _, flags := range [][]string{{"--name", "../w"}, {"--claim", "t-1"}, {"--claim", "claude_task:t-1"}, {"--claim", "council_jobs:debate-1"}} {
		op.Jail(append(append([]string{"run"}, flags...), "echo", "it-ran")...).Want(125, "hint").Without("it-ran")
	}
}
