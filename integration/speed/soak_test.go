package speed

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

var launches = flag.Int("soak", 500, "how many jails TestSoak launches for each operator")

func TestSoak(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		const atOnce = 50
		withRepository(op).Setenv("TMPDIR=" + op.Mkdir(op.Dir+"/tmp"))
		launch(op)() // a first run makes .git/worktrees and the state folder
		const survey = `cat /proc/self/mountinfo; find . "$TMPDIR" | sort; cat .git/config`
		before := op.Sh(survey).Want(0).Stdout

		var workers sync.WaitGroup
		for worker := range atOnce {
			workers.Go(func() {
				random := rand.New(rand.NewPCG(1, uint64(worker)))
				for i := worker; i < *launches; i += atOnce {
					soakOnce(t, op, i, random)
				}
			})
		}
		workers.Wait()

		rig.Eventually(t, "every jail to be gone", func() bool { return len(survivors(op)) == 0 })
		op.Jail("gc").Want(0)
		op.Jail("ps", "--json").Exactly("[]\n")
		if after := op.Sh(survey).Stdout; after != before {
			t.Errorf("before:\n%s\nafter:\n%s", before, after)
		}
		if left := op.Sh(`find ~/.local/state/swarph/jail -type s -o -name '.tmp*' -o -path '*/guard/*' -type f`).Stdout; left != "" {
			t.Errorf("left in the state folder:\n%s", left)
		}
	})
}

// soakOnce launches one jail, and kills one supervisor in five at a random moment.
func soakOnce(t *testing.T, op *rig.Operator, i int, random *rand.Rand) {
	status, kill, delay := random.IntN(100), random.IntN(5) == 0, time.Duration(random.IntN(300_000))*time.Microsecond
	script := fmt.Sprintf(`sh -c 'sleep 3600; true' "$0" & seq %d 2000; echo err-%[1]d >&2; exit %d`, i%1000, status)
	if kill {
		script = `sh -c 'sleep 3600; true' "$0"; true`
	}
	cmd := op.Command(rig.Binary(), "run", "sh", "-c", script, op.Dir)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, rig.Patience
	if err := cmd.Start(); err != nil {
		t.Error(err)
		return
	}
	if kill {
		time.Sleep(delay)
		_ = cmd.Process.Signal(unix.SIGKILL) // the status tells
		status = -1
	}
	if err := cmd.Wait(); errors.Is(err, exec.ErrWaitDelay) {
		t.Errorf("launch %d: something still holds its pipes", i)
	}
	var want, wantErr strings.Builder
	if !kill {
		for n := i % 1000; n <= 2000; n++ {
			fmt.Fprintln(&want, n)
		}
		fmt.Fprintf(&wantErr, "err-%d\n", i%1000)
	}
	if got := cmd.ProcessState.ExitCode(); got != status || stdout.String() != want.String() || stderr.String() != wantErr.String() {
		t.Errorf("launch %d: status %d, want %d; %d bytes of output, want %d; stderr %q", i, got, status, stdout.Len(), want.Len(), &stderr)
	}
}

// survivors returns the processes that run our binary or one of the soak's commands.
func survivors(op *rig.Operator) (left []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		cmdline, _ := os.ReadFile(dir + "/cmdline")
		if exe, _ := os.Readlink(dir + "/exe"); exe == rig.Binary() || strings.Contains(string(cmdline), op.Dir) {
			left = append(left, dir)
		}
	}
	return left
}

func TestAStateFolderThatCannotBeWritten(t *testing.T) {
	rig.NeedRoot(t) // to mount
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		state := withRepository(op).Mkdir("~/state")
		op.Setenv("XDG_STATE_HOME=" + state)
		rig.Check(t, unix.Mount("tmpfs", state, "tmpfs", 0, fmt.Sprintf("size=256k,uid=%d", op.UID)))
		t.Cleanup(func() { rig.Check(t, unix.Unmount(state, unix.MNT_DETACH)) })

		op.Sh("cat /dev/zero >~/state/filler").Want(1, "No space")
		op.Jail("run", "touch", "ran").Want(125, "no space left", "hint:")
		op.Sh("rm ~/state/filler").Want(0)
		rig.Check(t, unix.Mount("", state, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
		op.Jail("run", "touch", "ran").Want(125, "read-only file system", "hint:")
		op.Sh("git status --porcelain").Exactly("")
	})
}
