package node

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/fleet/task"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

// open returns a node with no repository, so that an order which it takes is refused.
func open(t *testing.T, dir string) *Node {
	t.Helper()
	n, err := Open(t.Context(), Config{Dir: dir, Jail: "true", Slots: 1, Log: func(string) {}, Warn: func(err error) { t.Error(err) }})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { n.Close() })
	return n
}

func wantVerdict(t *testing.T, n *Node, offer task.Offer, want task.Verdict) {
	t.Helper()
	order := task.Order{Offer: offer, Task: task.Task{ID: "t", Repo: "/repo", Command: []string{"true"}}}
	if o, err := n.Carry(t.Context(), order, nil); err != nil || o.Verdict != want {
		t.Errorf("got %+v, %v; want %s", o, err, want)
	}
}

func TestAnOrderThatComesLateIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		n := open(t, dir)
		inTime, lapsed := n.Offer(1), n.Offer(1)
		time.Sleep(offerLife - time.Second)
		wantVerdict(t, n, inTime, task.Refused)
		time.Sleep(2 * time.Second)
		wantVerdict(t, n, lapsed, task.Late)

		stopped, beforeRestart := n.Offer(1), n.Offer(1)
		if err := n.Stop(t.Context(), task.Order{Offer: stopped}); err != nil {
			t.Fatal(err)
		}
		wantVerdict(t, n, stopped, task.Late)

		n.Close()
		n = open(t, dir)
		wantVerdict(t, n, beforeRestart, task.Late)
		wantVerdict(t, n, inTime, task.Refused)

		// Once the node has forgotten an attempt, it must not say that it never started.
		time.Sleep(retention + 48*time.Hour)
		wantVerdict(t, n, inTime, task.Failed)
	})
}

func TestAnOfferHoldsItsSlotUntilItLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n, began := open(t, t.TempDir()), time.Now()
		n.Offer(1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		if err := n.AwaitRoom(ctx); err != nil || time.Since(began) != offerLife {
			t.Errorf("room after %v: %v", time.Since(began), err)
		}
	})
}

func TestALongReportKeepsItsCounts(t *testing.T) {
	short := shorten(fmt.Appendf(nil, `{"file_count":100000,"files":[%s"z"],"commands":["ls"]}`, strings.Repeat(`"a file",`, 99999)))
	var report struct {
		Count           int `json:"file_count"`
		Files, Commands []string
	}
	if err := json.Unmarshal(short, &report); err != nil || len(short) > mostReport || report.Count != 100000 || len(report.Files) < 1000 || len(report.Commands) != 1 {
		t.Errorf("%d bytes, %d files, %v", len(short), len(report.Files), err)
	}
}

func TestAWorkerNeedsAProfileThatCanBeRead(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CONFIG_HOME", home+"/.config")
	for settings, want := range map[string]string{
		"profiles: {fleet: {}}":            "<nil>",
		"profiles: {other: {}}":            `there is no profile "fleet"`,
		"profiles: {fleet: {mistyped: 1}}": "mistyped",
	} {
		if err := store.Replace(home+"/.config/swarph/jail.yaml", []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		n, err := Open(t.Context(), Config{Dir: t.TempDir(), Jail: "true", Profile: "fleet"})
		if err == nil {
			n.Close()
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
