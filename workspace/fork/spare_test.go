package fork

import (
	"cmp"
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// newFork returns a locked fork of a directory with the files a/file and b/file.
func newFork(t *testing.T) *Fork {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err = cmp.Or(err, exec.Command("sh", "-ec", "cd $0; mkdir -p w/a w/b; echo 1 >w/a/file; echo 2 >w/b/file", top).Run()); err != nil {
		t.Fatal(err)
	}
	time.Sleep(2 * tick)
	r := Request{Run: "first", Scan: scan.Options{Dir: top + "/w"}}
	if r.Tree, err = scan.Walk(r.Scan); err != nil {
		t.Fatal(err)
	}
	f, err := At(top + "/state").Create(r)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.Unlock)
	return f
}

// meanwhile is a context that calls a function whenever it is asked whether it has ended.
type meanwhile struct {
	context.Context
	do func()
}

func (m meanwhile) Err() error { m.do(); return nil }

func TestASweepNeitherWaitsForASpareNorTakesItHalfMade(t *testing.T) {
	f := newFork(t)
	s, sweeps := f.spare, 0
	f.MakeSpare(meanwhile{t.Context(), func() {
		sweeps++
		old := &Fork{Format: format, ID: "old", Runs: []string{"old"}, Finished: time.Now(), store: f.store}
		if err := old.save(); err != nil {
			t.Fatal(err)
		}
		// This kind gives up where that of gc would wait.
		if removed, err := f.store.Sweep(time.Now().AddDate(1, 0, 0), Sweep{}); removed != 1 || err != nil {
			t.Fatal("the sweep was kept out", err)
		}
	}})
	if got := names(s.path(treeDir)); sweeps < 2 || !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("after %d sweeps, the spare has %v", sweeps, got)
	}
}

func TestASpareLeavesTheDiskToTheJail(t *testing.T) {
	f := newFork(t)
	s := f.spare
	s.dirs[0].items[0].stamp.size = 1 << 55
	f.MakeSpare(t.Context())
	if got := names(s.path(treeDir)); len(got) > 0 {
		t.Error("the spare has", got)
	}
}

func TestAStampInWholeSecondsTakesLongerToSettle(t *testing.T) {
	fine, coarse := time.Unix(100, 1), time.Unix(100, 0)
	for _, c := range []struct {
		changed time.Time
		age     time.Duration
		want    bool
	}{{fine, tick / 2, false}, {fine, 2 * tick, true}, {coarse, 1900 * time.Millisecond, false}, {coarse, 3 * time.Second, true}} {
		if got := (stamp{changed: c.changed.UnixNano()}).settled(c.changed.Add(c.age)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
