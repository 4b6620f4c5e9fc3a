package repos

import (
	"fmt"
	"os"
	"testing"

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

// Git is at its fastest when everything is ignored, since it then asks about no file.
func BenchmarkLargeWorkTree(tb *testing.B) {
	const files, perDirectory = 100_000, 10
	b := newBench(rig.User(tb), `write .gitignore src node_modules`)
	for i := range files / perDirectory {
		dir := b.Path(fmt.Sprintf("%s/%d/%d", []string{"src", "node_modules"}[i%2], i/100, i))
		rig.Check(tb, os.MkdirAll(dir, 0o755))
		for j := range perDirectory {
			rig.Check(tb, os.WriteFile(fmt.Sprintf("%s/%d.js", dir, j), nil, 0o644))
		}
	}
	b.Own(".")
	for _, layout := range []struct{ name, setup string }{
		{"ignored", `commit`},
		{"half-tracked", `write .gitignore node_modules; sleep 1; commit`}, // files as young as the index are read each time
	} {
		b.host(layout.setup).Want(0)
		tb.Run(layout.name, func(tb *testing.B) { compareWith(tb, b, 11, "git-status", "git", "status", "--ignored", "-uall") })
	}
}
