package reclaim

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

const (
	// keepEnds is how long a run's end stays although nothing needs it.
	keepEnds = 24 * time.Hour
	// mostSpareRows is how many needless beats may pile up, so that few passes write.
	mostSpareRows = 1000
)

// A survey is all that is known at one moment, and what follows from it.
type survey struct {
	Policy
	now             time.Time
	recorded, heard *runSet // the runs that were probed, and those known by their beats
	unreadable      bool    // some record cannot be read
	peers           map[string]peer
	beats           []heartbeat
	rows            int // that the beats came from

	decisions []Decision
	// newlyEnded are the runs that are dead though the gateway has not heard so. Once their
	// records are gone, or to another reclaimer, they would be unknown for good.
	newlyEnded []heartbeat
	needed     map[string]bool // the ids of the runs whose ends must not be forgotten
	waitingFor map[string]bool // the silent machines for which a claim is kept
	unprobed   map[string]bool // likewise the records, of runs that the gateway never heard from
}

func newSurvey(p Policy, db *database, runs *runIndex, claims []*Claim) (s *survey, err error) {
	s = &survey{
		Policy: p, recorded: runs.runSet, heard: newRunSet(),
		needed: map[string]bool{}, waitingFor: map[string]bool{}, unprobed: map[string]bool{},
	}
	if s.peers, err = db.peers(); err != nil {
		return nil, err
	}
	if s.beats, s.rows, err = db.heartbeats(); err != nil {
		return nil, err
	}
	if err := runs.update(); err != nil {
		return nil, err
	}
	s.now, s.unreadable, s.decisions = time.Now(), len(runs.unreadable) > 0, make([]Decision, len(claims))
	for _, h := range s.beats {
		s.hear(h)
	}
	for i, c := range claims {
		s.decisions[i] = s.judge(c)
	}
	return s, nil
}

// hear lets h speak for a run that no probe has an answer for.
func (s *survey) hear(h heartbeat) {
	j := s.presume(h, s.now)
	switch probed := s.recorded.byID[h.run]; {
	case probed == nil:
		s.heard.add(j, h.Claims, h.Name)
		h.Ended = j.ended.Add(-h.skew())
	case probed.unprobed != "":
		j.unprobed, s.needed[j.id] = probed.unprobed, true
		*probed, h.Ended = *j, j.ended.Add(-h.skew())
	default:
		j, h.Ended = probed, probed.ended
	}
	if j.State == liveness.Dead && !j.finishing && !h.ended {
		s.newlyEnded = append(s.newlyEnded, h)
	}
}

func (s *survey) judge(c *Claim) Decision {
	e := s.evidence(*c)
	verdict, reason := s.decide(*c, e, s.now)
	for _, j := range holders(c.made, evidence{claiming: slices.Concat(e.claiming, e.perhaps), named: e.named}) {
		s.needed[j.id] = true
		switch {
		case verdict != Unknown || j.State != liveness.Unknown:
		case j.silentOn != "":
			s.waitingFor[j.silentOn] = true
		default:
			s.unprobed[j.unprobed] = true
		}
	}
	return Decision{c, verdict, reason}
}

func (s *survey) evidence(c Claim) evidence {
	e := evidence{
		claiming:         s.claiming(c.Table, c.Key),
		named:            append(s.recorded.byName[c.ClaimedBy].around(c.made), s.heard.byName[c.ClaimedBy].around(c.made)...),
		peer:             s.peers[c.ClaimedBy],
		recordUnreadable: s.unreadable,
	}
	// The gateway's URLs name a task by its row's number, so a claim may too.
	switch number := strconv.FormatInt(c.ID.number, 10); {
	case c.Table != liveness.AgentTasks.Table || number == c.Key:
	case c.numberIsAKey:
		e.perhaps = s.claiming(c.Table, number)
	default:
		e.claiming = append(e.claiming, s.claiming(c.Table, number)...)
	}
	return e
}

// claiming returns the runs that were started with --claim table:key, on any machine.
func (s *survey) claiming(table, key string) []*probedRun {
	c := canonical(liveness.Claim{Table: table, Key: key})
	return slices.Concat(s.recorded.byClaim[c], s.heard.byClaim[c])
}

// neededBeats returns the beats to keep, and whether it is time to delete the others.
func (s *survey) neededBeats() (needed []heartbeat, prune bool) {
	needed = slices.DeleteFunc(slices.Clone(s.beats), func(h heartbeat) bool { return h.ended && !s.needed[h.run] && s.now.Sub(h.at) > keepEnds })
	return needed, s.rows-len(needed) > mostSpareRows
}

// changesRows reports whether apply has anything to do.
func (s *survey) changesRows() bool {
	_, prune := s.neededBeats()
	return prune || len(s.newlyEnded) > 0 || slices.ContainsFunc(s.decisions, Decision.Frees)
}

// apply must be called in the transaction in which s was made.
func (s *survey) apply(db *database) error {
	if needed, prune := s.neededBeats(); prune {
		if err := db.pruneExcept(needed); err != nil {
			return err
		}
	}
	if err := db.recordEnds(s.newlyEnded); err != nil {
		return err
	}
	return db.free(s.decisions)
}

// warnings says how to settle the claims of the jails that may live.
func (s *survey) warnings(dbPath string) (all []string) {
	for _, machine := range slices.Sorted(maps.Keys(s.waitingFor)) {
		all = append(all, fmt.Sprintf("tasks wait for the silent machine %[1]s. If it is up, run there: swarph-jail reclaim --gateway URL. "+
			"If it is off for good, run here: swarph-jail reclaim --db %[2]s --gone %[1]s", hostile.Quote(machine), hostile.Quote(dbPath)))
	}
	for _, path := range slices.Sorted(maps.Keys(s.unprobed)) {
		all = append(all, "tasks wait for a run that cannot be probed from here. If it is dead, remove its record: rm "+hostile.Quote(path))
	}
	for _, machine := range s.Gone {
		if !slices.ContainsFunc(s.newlyEnded, func(h heartbeat) bool { return h.Machine == machine }) {
			all = append(all, "--gone changes nothing: no jail is silent on "+hostile.Quote(machine))
		}
	}
	return all
}
