package forks

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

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

// untilReady times a launch in a new fork, up to its command's first output.
func (b bench) untilReady() time.Duration {
	cmd := b.Command(rig.Binary(), "run", "--fork", "echo", "ready")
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

// compare returns the medians of a fork, of git worktree add, and of that and then a
// script. Nothing is deleted meanwhile, since that slows whichever comes next.
func (b bench) compare(rounds int, scripts ...string) (fork time.Duration, worktrees []time.Duration) {
	var forks []time.Duration
	contenders, made := []func(){func() { forks = append(forks, b.untilReady()) }}, 0
	for _, script := range append([]string{""}, scripts...) {
		contenders = append(contenders, func() {
			made++
			rig.Must(b.T, b.Command("sh", "-ec", fmt.Sprintf("dir=../w%d; git worktree add -q --detach $dir; %s", made, script)))
		})
	}
	worktrees = rig.Medians(rounds, contenders...)[1:]
	return slices.Sorted(slices.Values(forks[1:]))[rounds/2], worktrees
}

func BenchmarkAForkWithNodeModules(tb *testing.B) {
	b := largeProject(tb, 2000, 30_000)
	b.Jail("run", "--no-undo", "true").Want(0) // the first run of any kind asks npm and pip for their settings
	first := b.untilReady()
	fork, worktree := b.compare(5, "cp -a node_modules $dir")
	tb.ReportMetric(0, "ns/op")
	tb.ReportMetric(rig.Milliseconds(fork), "fork-ms")
	tb.ReportMetric(float64(fork)/float64(worktree[0]), "fork/worktree")
	tb.ReportMetric(float64(worktree[1])/float64(fork), "worktree+copy/fork")
	tb.ReportMetric(float64(worktree[1])/float64(first), "worktree+copy/first-fork")
}

func BenchmarkAForkOf50000Files(tb *testing.B) {
	fork, worktree := largeProject(tb, 50_000, 0).compare(3)
	tb.ReportMetric(0, "ns/op")
	tb.ReportMetric(rig.Milliseconds(fork), "fork-ms")
	tb.ReportMetric(float64(fork)/float64(worktree[0]), "fork/worktree")
}

// A fork's launch and its end count. The first build in one copies up each file that rustc
// links to, which is all of its incremental cache.
func BenchmarkARebuildInAFork(tb *testing.B) {
	b := newBench(withToolchain(tb, "rustc", "--print", "sysroot"), crates+`
		for n in $(seq 1500); do echo "pub fn f$n(x: &[u32]) -> Vec<u32> { x.iter().map(|x| x + $n).collect() }"; done >src/lib.rs; cargo build -q --offline; commit`)
	const rebuild = "echo \"pub const N$(date +%N): u8 = 0;\" >>src/lib.rs; cargo build -q --offline"
	host := b.in("~/copy") // so that the forks find the same target directory each time
	b.host("cp -a . ../copy")
	m := rig.Medians(5,
		func() { rig.Must(tb, host.Command("sh", "-ec", rebuild)) },
		func() { rig.Must(tb, b.Command(rig.Binary(), "run", "--fork", "sh", "-ec", rebuild)) },
		func() { rig.Must(tb, b.Command(rig.Binary(), "run", "--fork", "--name", "used", "sh", "-ec", rebuild)) })
	tb.ReportMetric(0, "ns/op")
	tb.ReportMetric(rig.Milliseconds(m[0]), "host-ms")
	tb.ReportMetric(float64(m[1])/float64(m[0]), "fork/host")
	tb.ReportMetric(float64(m[2])/float64(m[0]), "used-fork/host")
}
