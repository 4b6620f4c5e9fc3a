package reclaim

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

// A runSet lists runs that could hold a claim.
type runSet struct {
	byID    map[string]*probedRun
	byClaim map[liveness.Claim][]*probedRun
	byName  map[string]*history
}

func newRunSet() *runSet {
	return &runSet{map[string]*probedRun{}, map[liveness.Claim][]*probedRun{}, map[string]*history{}}
}

func (s *runSet) add(j *probedRun, claims []liveness.Claim, names ...string) {
	s.byID[j.id] = j
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		if s.byName[name] == nil {
			s.byName[name] = &history{}
		}
		s.byName[name].add(j)
	}
	for _, c := range claims {
		c = canonical(c)
		s.byClaim[c] = append(s.byClaim[c], j)
	}
}

// A runIndex is the runs that are on record in some state folders.
type runIndex struct {
	*runSet
	known      map[liveness.Registry]map[string]bool
	unreadable []string
	own        string
}

func newRunIndex(own string, others []string) (*runIndex, error) {
	s := &runIndex{runSet: newRunSet(), own: own, known: map[liveness.Registry]map[string]bool{liveness.At(own): {}}}
	for _, dir := range others {
		// A mistyped folder would show no jail, and live workers would lose their claims.
		if err := liveness.At(dir).Check(); err != nil {
			return nil, hint.With(fmt.Errorf("no run records in %s: %w", dir, err), "pass a user's ~/.local/state/swarph/jail, and run as one who may read it")
		}
		s.known[liveness.At(dir)] = map[string]bool{}
	}
	return s, nil
}

// update adds the runs that have begun since it was last called. An earlier
// answer is never unsafe to keep, since a dead run stays dead.
func (s *runIndex) update() error {
	for registry, known := range s.known {
		records, err := registry.ListExcept(known)
		if err != nil {
			return fmt.Errorf("cannot read the run records: %w", err)
		}
		for _, r := range records {
			known[r.ID] = true
			s.probe(registry, r)
		}
	}
	return nil
}

func (s *runIndex) probe(registry liveness.Registry, r *liveness.Record) {
	if r.Unreadable != nil {
		s.unreadable = append(s.unreadable, "nothing is freed until this record is repaired or removed: "+r.Unreadable.Error())
		return
	}
	if !r.CanHoldClaim() {
		return
	}
	j := &probedRun{id: r.ID, label: r.Label(), Answer: r.Probe(), began: r.Began}
	switch j.State {
	case liveness.Dead:
		j.ended, j.crashed, j.finishing = r.Ended(), r.Crashed(), r.Finishing
	case liveness.Unknown:
		j.unprobed = registry.RecordPath(r.ID)
	}
	s.add(j, r.Claims, r.Name, r.Peer)
}

// warnings says which records are missing or unreadable.
func (s *runIndex) warnings() []string {
	// Under sudo, or a timer with another XDG_STATE_HOME, live jails go unseen.
	if len(s.known) == 1 && len(s.known[liveness.At(s.own)]) == 0 {
		return []string{"no run is on record in " + s.own + ", so claims are judged by what the gateway has heard; --state adds the workers' records"}
	}
	return s.unreadable
}

// canonical makes the id 007 the id 7, as SQLite does.
func canonical(c liveness.Claim) liveness.Claim {
	if t := findTable(c.Table); t != nil && t.key == "id" {
		if n, err := strconv.ParseInt(c.Key, 10, 64); err == nil {
			c.Key = strconv.FormatInt(n, 10)
		}
	}
	return c
}
