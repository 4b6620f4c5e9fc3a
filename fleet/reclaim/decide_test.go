package reclaim

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

const python = "2006-01-02T15:04:05.000000-07:00"

var (
	noon     = time.Date(2026, 6, 12, 12, 0, 0, 0, time.UTC)
	defaults = Policy{OlderThan: 30 * time.Minute, HealthWindow: 10 * time.Minute}
)

func before(minutes int) time.Time { return noon.Add(-time.Duration(minutes) * time.Minute) }
func stored(minutes int) string    { return before(minutes).Format(python) }

func running(state liveness.State, began int) *probedRun {
	return &probedRun{Answer: liveness.Answer{State: state}, began: before(began)}
}

func dead(began, ended int, launcher liveness.State) *probedRun {
	return &probedRun{Answer: liveness.Answer{State: liveness.Dead}, began: before(began), ended: before(ended), crashed: launcher == liveness.Dead}
}

func TestVerdicts(t *testing.T) {
	const alive, unknown, gone = liveness.Alive, liveness.Unknown, liveness.Dead
	silent, heard := newPeer(stored(11)), newPeer(stored(9))
	finishing := dead(90, 31, gone)
	finishing.finishing = true
	remote := func(minutes int, ended bool) []*probedRun {
		return []*probedRun{defaults.presume(heartbeat{at: before(minutes), sent: before(minutes), ended: ended}, noon)}
	}
	for name, c := range map[string]struct {
		age int // of the claim, in minutes
		evidence
		want Verdict
	}{
		"live jail, at any age":            {99999, evidence{claiming: []*probedRun{running(alive, 1)}, peer: silent}, Keep},
		"live jail of that name":           {60, evidence{named: []*probedRun{running(alive, 61)}, peer: silent}, Keep},
		"that name, begun after":           {60, evidence{named: []*probedRun{running(alive, 59)}, peer: silent}, Reclaim},
		"unknown jail":                     {60, evidence{claiming: []*probedRun{running(unknown, 59)}, peer: silent}, Unknown},
		"jail and launcher dead":           {2, evidence{claiming: []*probedRun{dead(2, 1, gone)}, peer: heard}, Reclaim},
		"named jail and launcher dead":     {2, evidence{named: []*probedRun{dead(3, 1, gone)}, peer: heard}, Reclaim},
		"dead, then restarted":             {5, evidence{named: []*probedRun{dead(6, 4, gone), running(alive, 3)}, peer: heard}, Reclaim},
		"dead, then retried":               {5, evidence{claiming: []*probedRun{dead(5, 4, gone), running(alive, 3)}}, Keep},
		"launcher lives":                   {90, evidence{claiming: []*probedRun{dead(90, 29, alive)}, peer: silent}, Keep},
		"launcher unknown":                 {90, evidence{claiming: []*probedRun{dead(90, 29, unknown)}, peer: silent}, Keep},
		"launcher has had its time":        {90, evidence{claiming: []*probedRun{dead(90, 31, alive)}, peer: heard}, Reclaim},
		"an earlier launcher lives":        {90, evidence{claiming: []*probedRun{dead(90, 80, alive), dead(70, 1, gone)}}, Keep},
		"its supervisor is finishing":      {90, evidence{claiming: []*probedRun{finishing}, peer: silent}, Keep},
		"claimed after the end":            {2, evidence{claiming: []*probedRun{dead(9, 3, gone)}, named: []*probedRun{dead(9, 3, gone)}}, Keep},
		"heard from another machine":       {90, evidence{claiming: remote(1, false), peer: silent}, Keep},
		"silent there for a while":         {90, evidence{claiming: remote(11, false), peer: silent}, Unknown},
		"silent there for long":            {99999, evidence{claiming: remote(99998, false), peer: silent}, Unknown},
		"that name, silent there":          {90, evidence{named: remote(91, false), peer: silent}, Unknown},
		"claimed well into its silence":    {90, evidence{named: remote(120, false), peer: silent}, Unknown},
		"ended there lately":               {90, evidence{claiming: remote(29, true), peer: silent}, Keep},
		"ended there long ago":             {90, evidence{claiming: remote(31, true), peer: heard}, Reclaim},
		"crashed here, after a try there":  {2, evidence{claiming: append(remote(3, true), dead(2, 1, gone))}, Reclaim},
		"crashed here, but heard there":    {2, evidence{claiming: append(remote(3, false), dead(2, 1, gone))}, Keep},
		"perhaps held by a live jail":      {90, evidence{perhaps: []*probedRun{running(alive, 1)}, peer: silent}, Keep},
		"perhaps held by a crashed one":    {2, evidence{perhaps: []*probedRun{dead(2, 1, gone)}}, Keep},
		"young":                            {29, evidence{peer: silent}, Keep},
		"old and silent":                   {31, evidence{peer: silent}, Reclaim},
		"old but seen":                     {31, evidence{peer: newPeer(stored(99), stored(9))}, Keep},
		"old but healthy":                  {31, evidence{peer: newPeer(stored(9), stored(99))}, Keep},
		"seen in the future":               {31, evidence{peer: newPeer(stored(-60))}, Keep},
		"never a sign of life":             {999, evidence{}, Unknown},
		"an unreadable sign of life":       {999, evidence{peer: newPeer("yesterday", stored(99))}, Unknown},
		"an unreadable record may hold it": {31, evidence{peer: silent, recordUnreadable: true}, Unknown},
	} {
		if got, why := defaults.decide(Claim{made: parseTimestamp(stored(c.age))}, c.evidence, noon); got != c.want {
			t.Errorf("%s: %s (%s), want %s", name, got, why, c.want)
		}
	}
}

func TestAWholeSecondErrsTowardsKeeping(t *testing.T) {
	c := Claim{made: parseTimestamp(before(60).Format(time.DateTime))}
	j := running(liveness.Alive, 60)
	j.began = j.began.Add(time.Second / 2)
	if got, why := defaults.decide(c, evidence{named: []*probedRun{j}, peer: newPeer(stored(99))}, noon); got != Keep {
		t.Errorf("a live run begun in the claim's second: %s (%s)", got, why)
	}
	j = dead(70, 60, liveness.Dead)
	j.ended = j.ended.Add(time.Second / 2)
	if got, why := defaults.decide(c, evidence{claiming: []*probedRun{j}}, noon); got != Unknown {
		t.Errorf("a run that ended in the claim's second: %s (%s)", got, why)
	}
}

func TestNothingFreesTheClaimOfAJailThatMayLive(t *testing.T) {
	minutes := rapid.IntRange(-5, 120)
	states := []liveness.State{liveness.Alive, liveness.Unknown, liveness.Dead}
	others := rapid.SliceOf(rapid.Custom(func(t *rapid.T) *probedRun {
		return dead(minutes.Draw(t, "began"), minutes.Draw(t, "ended"), rapid.SampledFrom(states).Draw(t, "launcher"))
	}))
	rapid.Check(t, func(t *rapid.T) {
		holder := running(rapid.SampledFrom(states[:2]).Draw(t, "state"), minutes.Draw(t, "began"))
		e := evidence{
			claiming: rapid.Permutation(append(others.Draw(t, "claiming"), holder)).Draw(t, "order"),
			named:    others.Draw(t, "named"),
		}
		verdict, why := Policy{PresumeDead: true}.decide(Claim{made: parseTimestamp(stored(minutes.Draw(t, "age")))}, e, noon)
		if (Decision{Verdict: verdict}).Frees() {
			t.Fatalf("%s: %s", verdict, why)
		}
	})
}

func TestAHistoryLosesNoHolder(t *testing.T) {
	minutes := rapid.IntRange(0, 30)
	rapid.Check(t, func(t *rapid.T) {
		var h history
		var all []*probedRun
		for range rapid.IntRange(0, 12).Draw(t, "runs") {
			j := running(liveness.Alive, minutes.Draw(t, "began"))
			if rapid.Bool().Draw(t, "ended") {
				j = dead(minutes.Draw(t, "began"), minutes.Draw(t, "end"), liveness.Dead)
			}
			h.add(j)
			all = append(all, j)
			made := parseTimestamp(stored(minutes.Draw(t, "claimed")))
			if got, want := holders(made, evidence{named: h.around(made)}), holders(made, evidence{named: all}); len(got) != len(want) {
				t.Fatalf("%d holders, want %d", len(got), len(want))
			}
		}
	})
}

func TestEverySpellingOfATime(t *testing.T) {
	for _, text := range []string{
		"2026-06-12T12:00:00.000000+00:00", "2026-06-12T12:00:00+00:00", "2026-06-12T12:00:00Z", "2026-06-12T12:00:00.000Z",
		"2026-06-12T12:00:00", "2026-06-12 12:00:00", "2026-06-12 12:00:00.000", "2026-06-12 14:00:00+02:00",
		"2026-06-12T05:00:00-0700", "2026-06-12 12:00:00+00",
	} {
		if got := parseTimestamp(text); got.err != nil || !got.earliest.Equal(noon) {
			t.Errorf("%q is %v, %v", text, got.earliest, got.err)
		}
	}
	for _, text := range []string{"", "now", "1781265600", "2026-06-12", "2026-13-12T12:00:00"} {
		if verdict, why := defaults.decide(Claim{made: parseTimestamp(text)}, evidence{}, noon); verdict != Unknown || !strings.Contains(why, "cannot read") {
			t.Errorf("%q: %s (%s)", text, verdict, why)
		}
	}
}

func FuzzParseStamp(f *testing.F) {
	f.Add("2026-06-12 14:03:11.482919+00:00")
	f.Fuzz(func(t *testing.T, text string) {
		s := parseTimestamp(text)
		if width := s.latest.Sub(s.earliest); s.err == nil && (width < 0 || width >= time.Second) {
			t.Errorf("%q is %v", text, s)
		}
	})
}
