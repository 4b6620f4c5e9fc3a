package reclaim

import (
	"fmt"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

// Policy is how long to wait where no probe can decide.
type Policy struct {
	OlderThan    time.Duration
	HealthWindow time.Duration
	// PresumeDead takes a claimer that never gave a sign of life for a dead one.
	PresumeDead bool
	// MaxAttempts is for a row with no max_attempts of its own. 0 sets no limit.
	MaxAttempts int64
	// Gone are the machines whose silent jails the operator declares dead.
	Gone []string
}

// A probedRun is a run with the answer of its probe.
type probedRun struct {
	id, label string
	liveness.Answer
	began    time.Time
	ended    time.Time // after which it can have made no claim; zero if there is no such time yet
	crashed  bool      // see liveness.Record.Crashed
	silentOn string    // the machine, if it is unknown because its beats have stopped
	unprobed string    // the path of its record, if a probe of that gave no answer
	// finishing says that a dead jail's supervisor has yet to record the end,
	// and so to tell its launcher.
	finishing bool
}

// A peer is the times at which the gateway last heard from a claimer.
type peer []timestamp

func newPeer(signs ...string) (p peer) {
	for _, text := range signs {
		if text != "" {
			p = append(p, parseTimestamp(text))
		}
	}
	return p
}

// evidence is everything that bears on one claim.
type evidence struct {
	claiming         []*probedRun // started with --claim for this row
	perhaps          []*probedRun // with --claim for its number, which is also another row's key
	named            []*probedRun // having the claimer's name
	peer             peer
	recordUnreadable bool // some record cannot be read, and might be of either kind
}

// decide says whether c is kept or freed, and why.
func (p Policy) decide(c Claim, e evidence, now time.Time) (Verdict, string) {
	if c.made.err != nil {
		return Unknown, "claimed_at: " + c.made.err.Error()
	}
	verdict, reason := p.byRuns(holders(c.made, e), now)
	if verdict == "" {
		verdict, reason = p.byAge(c.made, e.peer, now)
	}
	if other, why := p.byRuns(holders(c.made, evidence{claiming: e.perhaps}), now); other == Keep || other == Unknown {
		verdict, reason = other, why
	}
	limit := p.MaxAttempts
	if c.MaxAttempts != nil {
		limit = max(*c.MaxAttempts, 1)
	}
	switch {
	case verdict != Reclaim:
	case e.recordUnreadable:
		return Unknown, "a run whose record cannot be read may hold it"
	case limit > 0 && c.Attempts >= limit:
		return Fail, fmt.Sprintf("%s; that was attempt %d of %d", reason, c.Attempts, limit)
	}
	return verdict, reason
}

// holders picks the jails that hold or held a claim. Where a coarse timestamp
// leaves that in doubt, a jail that may live counts and a dead one does not.
func holders(made timestamp, e evidence) []*probedRun {
	var found []*probedRun
	consider := func(j *probedRun, from time.Time) {
		certainly := !made.earliest.Before(from) && !made.latest.After(j.ended)
		possibly := !made.latest.Before(from) && (j.ended.IsZero() || !made.earliest.After(j.ended))
		if certainly || possibly && j.State != liveness.Dead {
			found = append(found, j)
		}
	}
	for _, j := range e.claiming {
		consider(j, time.Time{})
	}
	for _, j := range e.named {
		consider(j, j.began)
	}
	return found
}

// byRuns gives no verdict if there are no holders.
func (p Policy) byRuns(holders []*probedRun, now time.Time) (Verdict, string) {
	var unknown, last *probedRun
	crashed := true
	for _, j := range holders {
		switch j.State {
		case liveness.Alive:
			return Keep, "run " + j.label + " is alive"
		case liveness.Unknown:
			unknown = j
		case liveness.Dead:
			if j.finishing {
				return Keep, "run " + j.label + " has ended, but its supervisor is still at work, or stopped"
			}
			crashed = crashed && j.crashed
			if last == nil || j.ended.After(last.ended) {
				last = j
			}
		}
	}
	switch {
	case unknown != nil:
		return Unknown, "run " + unknown.label + " may be alive: " + unknown.Why
	case last == nil:
		return "", ""
	case crashed:
		return Reclaim, "run " + last.label + " and its launcher are dead"
	}
	ended := "run " + last.label + " ended " + ago(now, last.ended)
	if now.Sub(last.ended) <= p.OlderThan {
		return Keep, ended + ", and its launcher may still finish the task"
	}
	return Reclaim, ended + ", and its launcher has not finished the task"
}

func (p Policy) byAge(made timestamp, claimer peer, now time.Time) (Verdict, string) {
	claimed := "claimed " + ago(now, made.earliest)
	if now.Sub(made.latest) <= p.OlderThan {
		return Keep, claimed
	}
	var last time.Time
	for _, at := range claimer {
		if at.err != nil {
			return Unknown, "the claimer's sign of life: " + at.err.Error()
		}
		if at.latest.After(last) {
			last = at.latest
		}
	}
	switch {
	case last.IsZero() && p.PresumeDead:
		return Reclaim, claimed + " by one that never gave a sign of life, and is presumed dead"
	case last.IsZero():
		return Unknown, claimed + " by one that never gave a sign of life (--presume-dead frees it)"
	case now.Sub(last) <= p.HealthWindow:
		return Keep, claimed + ", and its peer was heard from " + ago(now, last)
	}
	return Reclaim, claimed + ", and its peer went silent " + ago(now, last)
}

func ago(now, then time.Time) string {
	return max(now.Sub(then), 0).Round(time.Second).String() + " ago"
}
