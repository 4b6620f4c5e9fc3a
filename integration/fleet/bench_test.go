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

type timings []time.Duration

func (t *timings) add(b *testing.B, op *rig.Operator, args ...string) {
	cmd := op.Command(rig.Binary(), args...)
	start := time.Now()
	err := cmd.Run()
	*t = append(*t, time.Since(start))
	rig.Check(b, err)
}

func (t timings) medianMs() float64 {
	return slices.Sorted(slices.Values(t))[len(t)/2].Seconds() * 1000
}

// measure reports a command's median, and its ratio to merely starting the program.
func measure(b *testing.B, op *rig.Operator, prepare func(), args ...string) {
	var command, start timings
	for b.Loop() {
		prepare()
		command.add(b, op, args...)
		start.add(b, op, "--version")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(command.medianMs(), "ms")
	b.ReportMetric(command.medianMs()/start.medianMs(), "x-version")
}

func BenchmarkWithManyRecords(b *testing.B) {
	op := rig.User(b)
	crowd(b, op)
	launch(op, idle, "--name", "live")
	for _, args := range [][]string{{"alive", "live"}, {"ps"}, {"ps", "--all"}, {"ps", "--all", "--json"}, {"gc"}} {
		b.Run(strings.Join(args, "_"), func(b *testing.B) { measure(b, op, func() {}, args...) })
	}

	g := newGateway(op)
	g.hear("silent", longAgo())
	g.sql(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		INSERT INTO claude_tasks (task_id, status, spec_json) SELECT i, 'done', hex(randomblob(100)) FROM n`, manyRows)
	for _, claimed := range []int{manyRecords, manyRows} {
		b.Run(fmt.Sprintf("reclaim_%d_claimed", claimed), func(b *testing.B) {
			measure(b, op, func() {
				g.sql(`UPDATE claude_tasks SET status = 'in_progress', claimed_by = 'silent', claimed_at = '%s' WHERE id <= %d`, stamp(longAgo()), claimed)
			}, "reclaim", "--db", g.path, "--older-than", "0s")
			if freed := g.sql(`SELECT count(*) FROM claude_tasks WHERE status = 'pending'`); freed != fmt.Sprint(claimed) {
				b.Fatalf("%s rows were freed", freed)
			}
		})
	}

	b.Run("run_true", func(b *testing.B) {
		fresh := rig.User(b)
		var crowded, empty timings
		for b.Loop() {
			crowded.add(b, op, "run", "true")
			empty.add(b, fresh, "run", "true")
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(crowded.medianMs()/empty.medianMs(), "x-no-records")
	})
}
