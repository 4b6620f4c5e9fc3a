package speed

import (
	"encoding/binary"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func shell(op *rig.Operator, script string) func() {
	return func() { rig.Must(op.T, op.Command("sh", "-c", script)) }
}

func ratio(a, b time.Duration) float64 { return a.Seconds() / b.Seconds() }

// Left to the scheduler, a pipe's ends share a core or not by chance, which swamps the rest.
const (
	onOneCore = "taskset -c 0 sh -c "
	pipe      = onOneCore + "'head -c 1G /dev/zero | cat >/dev/null'"
	build     = "sh -c 'go clean -cache; go build -o /dev/null .'"
)

func BenchmarkWork(b *testing.B) {
	for _, c := range []struct {
		name, jailed, unjailed string
		rounds                 int
	}{
		{"cold-Go-build", "swarph-jail run " + build, build, 21},
		{"1GB-pipe-inside", "swarph-jail run " + pipe, pipe, 31},
		{"1GB-pipe-through", onOneCore + "'head -c 1G /dev/zero | swarph-jail run cat >/dev/null'", pipe, 31},
	} {
		b.Run(c.name, func(b *testing.B) {
			inRepository(b, func(b *testing.B, op *rig.Operator) {
				op.Need("go")
				t := rig.Medians(c.rounds, shell(op, c.jailed), shell(op, c.unjailed), launch(op))
				b.ReportMetric(ratio(t[0], t[1]), "x-unjailed")
				b.ReportMetric(ratio(t[0]-t[2], t[1]), "x-launch-aside")
				b.ReportMetric(rig.Milliseconds(t[1]), "unjailed-ms")
				b.ReportMetric(0, "ns/op")
			})
		})
	}
}

// BenchmarkAnyFilter shows what the pipe pays for being under a seccomp filter at
// all: this one is a single instruction, which allows everything.
func BenchmarkAnyFilter(b *testing.B) {
	op := rig.User(b)
	op.Need("bwrap")
	allow, err := binary.Append(nil, binary.NativeEndian, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	rig.Check(b, err)
	rig.Check(b, os.WriteFile(op.Workspace+"/filter", allow, 0o644))
	const bwrap = "bwrap --dev-bind / / "
	t := rig.Medians(31, shell(op, bwrap+"--seccomp 3 3<filter "+pipe), shell(op, bwrap+pipe))
	b.ReportMetric(ratio(t[0], t[1]), "x-unfiltered")
	b.ReportMetric(0, "ns/op")
}
