// Package fleet tests many runs as seen from outside: their records, the
// commands that probe and stop them, and the reclaiming of their tasks.
package fleet

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// idle is a command that says when it runs, and runs until it is ended.
const idle = "echo ready; exec sleep 9999"

func state(op *rig.Operator) string { return op.Path("~/.local/state/swarph/jail") }

// launch starts script in a jail, and waits until it prints "ready".
func launch(op *rig.Operator, script string, flags ...string) *rig.Process {
	op.T.Helper()
	p := op.Background(append(append([]string{"run"}, flags...), "sh", "-c", script)...)
	p.Await("ready")
	return p
}

func kill(t testing.TB, p *rig.Process) {
	t.Helper()
	rig.Check(t, p.Kill())
	p.Wait()
}

func record(op *rig.Operator, run string) *liveness.Record {
	op.T.Helper()
	r, err := liveness.At(state(op)).Find(run)
	rig.Check(op.T, err)
	return r
}

func decode[T any](t testing.TB, o rig.Outcome) (value T) {
	t.Helper()
	rig.Check(t, json.Unmarshal([]byte(o.Want(0).Stdout), &value))
	return value
}
