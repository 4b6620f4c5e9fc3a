package fleet

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

const (
	manyRecords = 10_000
	manyRows    = 100_000
)

// crowd gives op the records of many runs that each held a claim, copied from a real one.
func crowd(b *testing.B, op *rig.Operator) {
	id := op.Jail("run", "--name", "NAME", "--claim", "claude_tasks:TASK", "sh", "-c", "printf $SWARPH_JAIL").Want(0).Stdout
	model := op.Read(state(op) + "/runs/" + id + ".json")
	for i := range manyRecords {
		next := fmt.Sprintf("%s%08x", id[:8], i)
		text := strings.NewReplacer(id, next, `"NAME"`, `"silent"`, `"TASK"`, fmt.Sprintf(`"%d"`, i)).Replace(model)
		rig.Check(b, os.WriteFile(state(op)+"/runs/"+next+".json", []byte(text), 0o600))
	}
	op.Own(state(op))
}

func jail(b *testing.B, op *rig.Operator, args ...string) func() {
	return func() { rig.Must(b, op.Command(rig.Binary(), args...)) }
}

// report gives a command's time, and its ratio to merely starting the program.
func report(b *testing.B, command, version time.Duration) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rig.Milliseconds(command), "ms")
	b.ReportMetric(float64(command)/float64(version), "x-version")
}

func BenchmarkWithManyRecords(b *testing.B) {
	op := rig.User(b)
	crowd(b, op)
	launch(op, idle, "--name", "live")
	for _, c := range []struct {
		rounds int
		args   string
	}{{200, "alive live"}, {7, "ps"}, {7, "ps --all"}, {7, "ps --all --json"}, {7, "gc"}} {
		b.Run(c.args, func(b *testing.B) {
			times := rig.Medians(c.rounds, jail(b, op, strings.Fields(c.args)...), jail(b, op, "--version"))
			report(b, times[0], times[1])
		})
	}

	g := newGateway(op)
	g.hear("silent", longAgo())
	g.sql(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO claude_tasks (task_id, status, spec_json) SELECT i, 'done', hex(randomblob(100)) FROM n`, manyRows)
	for _, claimed := range []int{manyRecords, manyRows} {
		b.Run(fmt.Sprintf("reclaim %d claimed", claimed), func(b *testing.B) {
			var wall, cpu [5]time.Duration
			for i := range wall {
				g.sql(`UPDATE claude_tasks SET status = 'in_progress', claimed_by = 'silent', claimed_at = '%s' WHERE id <= %d`, stamp(longAgo()), claimed)
				cmd, start := op.Command(rig.Binary(), "reclaim", "--db", g.path, "--older-than", "0s"), time.Now()
				rig.Must(b, cmd)
				wall[i], cpu[i] = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
				if freed := g.sql(`SELECT count(*) FROM claude_tasks WHERE status = 'pending'`); freed != fmt.Sprint(claimed) {
					b.Fatalf("%s rows were freed", freed)
				}
			}
			slices.Sort(wall[:])
			slices.Sort(cpu[:])
			report(b, wall[len(wall)/2], rig.Medians(50, jail(b, op, "--version"))[0])
			b.ReportMetric(rig.Milliseconds(cpu[len(cpu)/2]), "cpu-ms")
		})
	}

	b.Run("run true", func(b *testing.B) {
		times := rig.Medians(100, jail(b, op, "run", "true"), jail(b, rig.User(b), "run", "true"))
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(float64(times[0])/float64(times[1]), "x-no-records")
	})
}
