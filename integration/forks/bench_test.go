package forks

import (
	"bufio"
	"crypto/rand"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// fill makes that many files of a few kilobytes, ten in each directory.
func (b bench) fill(top string, files int) {
	for i := range files / 10 {
		dir := b.Path(fmt.Sprintf("%s/%d/%d", top, i/100, i))
		rig.Check(b.T, os.MkdirAll(dir, 0o755))
		for j := range 10 {
			rig.Check(b.T, os.WriteFile(fmt.Sprintf("%s/%d.js", dir, j), []byte(strings.Repeat(fmt.Sprintf("export const name%d = %d\n", i, j), 100)), 0o644))
		}
	}
	b.Own(top)
}

func largeProject(tb *testing.B, tracked, ignored int) bench {
	b := newBench(rig.User(tb), "git config gc.auto 0; git config maintenance.auto false; write .gitignore node_modules; mkdir src node_modules")
	b.fill("src", tracked)
	b.fill("node_modules", ignored)
	b.host("commit; git gc -q; sleep 1; git status; sync") // files as young as the index are read each time
	return b
}

// untilReady times a launch in a new fork, up to its command's first output. The command
// then lasts for that many seconds.
func (b bench) untilReady(seconds string) time.Duration {
	cmd := b.Command(rig.Binary(), "run", "--fork", "sh", "-c", "echo ready; sleep "+seconds)
	out, err := cmd.StdoutPipe()
	rig.Check(b.T, err)
	start := time.Now()
	rig.Check(b.T, cmd.Start())
	_, err = bufio.NewReader(out).ReadString('\n')
	took := time.Since(start)
	rig.Check(b.T, err)
	rig.Check(b.T, cmd.Wait())
	return took
}

// worktree times git worktree add, and then a script.
func (b bench) worktree(script string) time.Duration {
	return b.timed("sh", "-ec", "dir=../"+rand.Text()+"; git worktree add -q --detach $dir; "+script)
}

func (b bench) timed(name string, args ...string) time.Duration {
	cmd := b.Command(name, args...)
	start := time.Now()
	rig.Must(b.T, cmd)
	return time.Since(start)
}

// medians runs the contenders in turn. None has to wait for another's writes to reach the
// disk, and nothing is deleted meanwhile, since that slows whichever comes next.
func medians(rounds int, contenders ...func() time.Duration) (result []time.Duration) {
	times := make([][]time.Duration, len(contenders))
	for range rounds {
		for i, contender := range contenders {
			unix.Sync()
			times[i] = append(times[i], contender())
		}
	}
	for _, list := range times {
		result = append(result, slices.Sorted(slices.Values(list))[rounds/2])
	}
	return result
}

// compare reports two forks against git worktree add, and returns the time of the first. That
// follows a fork whose command lasted for the given seconds. The second finds no spare copy, as
// when a fleet starts all at once.
func (b bench) compare(tb *testing.B, rounds int, seconds string) time.Duration {
	t := medians(rounds,
		func() time.Duration { return b.untilReady("0") },
		func() time.Duration { return b.untilReady(seconds) },
		func() time.Duration { return b.worktree("") })
	tb.ReportMetric(0, "ns/op")
	tb.ReportMetric(rig.Milliseconds(t[0]), "fork-ms")
	tb.ReportMetric(float64(t[0])/float64(t[2]), "fork/worktree")
	tb.ReportMetric(float64(t[1])/float64(t[2]), "fork-with-no-spare/worktree")
	return t[0]
}

// firstFork times a fork in a new state folder, which has no copy of anything.
func (b bench) firstFork() time.Duration {
	fresh := b.in(".")
	fresh.Setenv("XDG_STATE_HOME=" + b.Path("~/"+rand.Text()))
	fresh.Jail("run", "--no-undo", "true").Want(0) // the first run of any kind asks npm and pip for their settings
	return fresh.untilReady("0")
}

func BenchmarkAForkWithNodeModules(tb *testing.B) {
	b := largeProject(tb, 2000, 30_000)
	b.untilReady("0.5")
	fork := b.compare(tb, 11, "0.5")
	t := medians(7, b.firstFork, func() time.Duration { return b.worktree("cp -a node_modules $dir") })
	tb.ReportMetric(float64(t[1])/float64(fork), "worktree+copy/fork")
	tb.ReportMetric(float64(t[1])/float64(t[0]), "worktree+copy/first-fork")
}

func BenchmarkAForkOf50000Files(tb *testing.B) {
	b := largeProject(tb, 50_000, 0)
	b.untilReady("5")
	b.compare(tb, 3, "5")
}

// A fork's launch and its end count. The first build in one copies up each file that rustc
// links to, which is all of its incremental cache.
func BenchmarkARebuildInAFork(tb *testing.B) {
	b := newBench(withToolchain(tb, "rustc", "--print", "sysroot"), crates+`
		for n in $(seq 1500); do echo "pub fn f$n(x: &[u32]) -> Vec<u32> { x.iter().map(|x| x + $n).collect() }"; done >src/lib.rs; cargo build -q --offline; commit`)
	const rebuild = "echo \"pub const N$(date +%N): u8 = 0;\" >>src/lib.rs; cargo build -q --offline"
	host := b.in("~/copy") // so that the forks find the same target directory each time
	b.host("cp -a . ../copy")
	m := medians(15,
		func() time.Duration { return host.timed("sh", "-ec", rebuild) },
		func() time.Duration { return b.timed(rig.Binary(), "run", "--fork", "sh", "-ec", rebuild) },
		func() time.Duration {
			return b.timed(rig.Binary(), "run", "--fork", "--name", "used", "sh", "-ec", rebuild)
		})
	tb.ReportMetric(0, "ns/op")
	tb.ReportMetric(rig.Milliseconds(m[0]), "host-ms")
	tb.ReportMetric(float64(m[1])/float64(m[0]), "fork/host")
	tb.ReportMetric(float64(m[2])/float64(m[0]), "used-fork/host")
}
