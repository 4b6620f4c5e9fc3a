package repos

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// medians times each command in turn, so that a busy machine slows all alike.
func medians(tb *testing.B, b bench, rounds int, commands ...[]string) []float64 {
	var contenders []func()
	for _, args := range commands {
		contenders = append(contenders, func() { rig.Must(tb, b.Command(args[0], args[1:]...)) })
	}
	var ms []float64
	for _, median := range rig.Medians(rounds, contenders...) {
		ms = append(ms, rig.Milliseconds(median))
	}
	tb.ReportMetric(0, "ns/op")
	return ms
}

func compareWith(tb *testing.B, b bench, rounds int, name string, git ...string) {
	ms := medians(tb, b, rounds, git,
		[]string{"swarph-jail", "preflight"}, []string{"swarph-jail", "run", "true"}, []string{"swarph-jail", "run", "--no-guard", "true"})
	guard := ms[2] - ms[3]
	tb.ReportMetric(ms[0], name+"-ms")
	tb.ReportMetric(guard, "guard-ms")
	tb.ReportMetric(ms[1]/ms[0], "preflight/"+name)
	tb.ReportMetric(guard/ms[0], "guard/"+name)
}

func BenchmarkSmallRepository(tb *testing.B) {
	b := newBench(rig.User(tb), `git remote add origin https://example.invalid/r.git`)
	compareWith(tb, b, 200, "git-config", "git", "config", "--list")
}

func writeFiles(tb *testing.B, b bench, top string, files int) {
	const perDirectory = 10
	for i := range files / perDirectory {
		dir := b.Path(fmt.Sprintf("%s/%d/%d", top, i/100, i))
		rig.Check(tb, os.MkdirAll(dir, 0o755))
		for j := range perDirectory {
			rig.Check(tb, os.WriteFile(fmt.Sprintf("%s/%d.js", dir, j), nil, 0o644))
		}
	}
	b.Own(top)
}

// timeToStart runs a jail, and returns how long its command took to print.
func timeToStart(tb *testing.B, b bench) time.Duration {
	cmd := b.Command("swarph-jail", "run", "echo")
	out, err := cmd.StdoutPipe()
	rig.Check(tb, err)
	began := time.Now()
	rig.Check(tb, cmd.Start())
	_, err = out.Read(make([]byte, 1))
	took := time.Since(began)
	rig.Check(tb, errors.Join(err, cmd.Wait()))
	return took
}

func BenchmarkIgnoredFiles(tb *testing.B) {
	const setup, rounds = `write .gitignore node_modules; commit`, 61
	without, with := newBench(rig.User(tb), setup), newBench(rig.User(tb), setup)
	writeFiles(tb, with, "node_modules", 200_000)
	unix.Sync()
	tb.ReportMetric(rig.Milliseconds(timeToStart(tb, with)), "first-start-ms")
	var times [2][]time.Duration
	for round := range rounds {
		for _, i := range []int{round % 2, 1 - round%2} { // each comes after the other as often as after itself
			time.Sleep(10 * time.Millisecond)
			times[i] = append(times[i], timeToStart(tb, []bench{without, with}[i]))
		}
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	tb.ReportMetric(float64(times[1][rounds/2])/float64(times[0][rounds/2]), "start/start-without")
	compareWith(tb, with, 11, "git-status", "git", "status", "--ignored", "-uall")
}
