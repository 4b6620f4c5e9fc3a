package speed

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func BenchmarkLaunch(b *testing.B) {
	inRepository(b, func(b *testing.B, op *rig.Operator) {
		t := rig.RestedMedians(300, launch(op), bubblewrap(op))
		b.ReportMetric(rig.Milliseconds(t[0]), "ms")
		b.ReportMetric(rig.Milliseconds(t[1]), "bwrap-ms")
		b.ReportMetric(ratio(t[0], t[1]), "x-bwrap")
		b.ReportMetric(0, "ns/op")
	})
}

// BenchmarkLaunchInSteps shows what each group of features adds to a launch.
func BenchmarkLaunchInSteps(b *testing.B) {
	op := withRepository(rig.User(b))
	t := rig.RestedMedians(300, bubblewrap(op),
		bare(op), launch(op, "--no-workspace"), launch(op, "--no-guard", "--no-undo"), launch(op, "--no-undo"), launch(op))
	for i, step := range []string{"1-walls", "2-toolchains", "3-workspace", "4-guard", "5-undo"} {
		b.ReportMetric(ratio(t[i+1], t[0]), step+"/bwrap")
	}
	b.ReportMetric(0, "ns/op")
}

func BenchmarkLaunchBesideRunc(b *testing.B) {
	inRepository(b, func(b *testing.B, op *rig.Operator) { beside(b, op, 300, runc(op, plan(op))) })
}

func BenchmarkLaunchBesideSrt(b *testing.B) {
	inRepository(b, func(b *testing.B, op *rig.Operator) { beside(b, op, 41, srt(op)) })
}

func beside(b *testing.B, op *rig.Operator, rounds int, rival func()) {
	t := rig.RestedMedians(rounds, launch(op), rival)
	b.ReportMetric(rig.Milliseconds(t[1]), "rival-ms")
	b.ReportMetric(ratio(t[1], t[0]), "x-faster")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkCrowdedLaunch compares a launch with one by an operator who has much more of something.
func BenchmarkCrowdedLaunch(b *testing.B) {
	for _, c := range []struct {
		name  string
		crowd func(*rig.Operator)
	}{
		{"5000-records", func(op *rig.Operator) {
			for range 5000 {
				launch(op)()
			}
		}},
		{"100-live-jails", func(op *rig.Operator) { idleJails(op, 100) }},
		{"200-PATH-entries", func(op *rig.Operator) {
			for i := range 100 {
				op.AddPath(op.Mkdir(fmt.Sprintf("~/empty/%d/bin", i)))
				op.AddPath(fmt.Sprintf("~/missing/%d/bin", i))
			}
		}},
		{"20-PATH-entries-of-20-programs", func(op *rig.Operator) {
			for i := range 400 {
				op.Write(fmt.Sprintf("~/tools/%d/bin/tool%d", i%20, i), "#!/bin/sh\n")
			}
			for i := range 20 {
				op.AddPath(fmt.Sprintf("~/tools/%d/bin", i))
			}
		}},
		{"PATH-with-1000-of-Homebrew", func(op *rig.Operator) {
			op.AddPath(op.Mkdir("~/brew/bin"))
			for i := range 1000 {
				program := fmt.Sprintf("Cellar/tool%d/1.0/bin/tool%d", i/8, i)
				op.Write("~/brew/"+program, "#!/bin/sh\n")
				rig.Check(op.T, os.Symlink("../"+program, op.Path("~/brew/bin/"+filepath.Base(program))))
			}
		}},
	} {
		b.Run(c.name, func(b *testing.B) {
			plain, crowded := withRepository(rig.User(b)), withRepository(rig.User(b))
			c.crowd(crowded)
			t := rig.RestedMedians(150, launch(crowded), launch(plain))
			b.ReportMetric(ratio(t[0], t[1]), "x-plain")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func idleJails(op *rig.Operator, n int) []*rig.Process {
	jails := make([]*rig.Process, n)
	for i := range jails {
		jails[i] = op.Background("run", "sh", "-c", "echo up; exec sleep 3600")
		jails[i].Await("up")
	}
	return jails
}

func BenchmarkIdleMemory(b *testing.B) {
	inRepository(b, func(b *testing.B, op *rig.Operator) {
		const jails = 100
		var ours []int
		for _, p := range idleJails(op, jails) {
			ours = slices.Concat(ours, []int{p.Pid}, children(p.Pid))
		}
		if len(ours) != 3*jails { // the supervisor, PID 1, and the shell that stands by
			b.Fatalf("%d processes serve %d jails", len(ours), jails)
		}
		time.Sleep(10 * time.Second) // for whatever they do from time to time
		total := 0
		for _, pid := range ours {
			_, rest, _ := strings.Cut(op.Read(fmt.Sprintf("/proc/%d/smaps_rollup", pid)), "\nPss:")
			kilobytes, err := strconv.Atoi(strings.Fields(rest)[0])
			rig.Check(b, err)
			total += kilobytes
		}
		b.ReportMetric(float64(total)*1024/1e6/jails, "MB-PSS/jail")
		b.ReportMetric(0, "ns/op")
	})
}

func children(pid int) (pids []int) {
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, file := range files {
		if status, _ := os.ReadFile(file); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", pid)) {
			child, _ := strconv.Atoi(strings.Split(file, "/")[2])
			pids = append(pids, child)
		}
	}
	return pids
}
