package workspace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

// A checker compares the site with its baseline.
type checker struct {
	*baseline
	reach   Grants // see baseline.reach
	ended   int64  // when the jail had ended: what changed later is not its doing
	started int64  // when this check did

	survey    preflight.Survey
	scripts   map[string]bool // the files judged so far: true for a script, false for settings
	repos     map[preflight.Repository]*repository
	approved  digestList
	refused   digestList
	waited    time.Duration // see settled
	attempted map[string]bool
	w         writer

	launchURLs map[string]bool // see urlsAtLaunch

	reports []Report
	// unfinished says that something could not be stored or put back, so the
	// baseline must stay for a later try.
	unfinished bool
}

func newChecker(b *baseline) *checker {
	roots := []string{b.realStateDir()}
	for path, writable := range b.grants {
		if writable {
			roots = append(roots, path)
		}
	}
	return &checker{
		baseline: b, reach: b.reach(), ended: math.MaxInt64, started: now(),
		w: newWriter(roots...), survey: preflight.Survey{Repositories: b.scope.Known},
		approved: approvedList(b.stateDir), refused: refusedList(b.stateDir),
		scripts: map[string]bool{}, repos: map[preflight.Repository]*repository{}, attempted: map[string]bool{},
	}
}

// maxRounds limits how long a jail can keep the check going.
const maxRounds = 200

// checkAll holds whatever runs unasked and may be the jail's doing. Holding one
// thing can bring another into force, so it goes on until a round finds nothing.
func (c *checker) checkAll() {
	if !c.grants.anyWritable() {
		return
	}
	defer c.close()
	c.finishEarlierTry()
	c.landCopies()
	c.checkProtected()
	scope := c.surveyScope()
	for range maxRounds {
		c.survey = scope.Survey()
		if c.openUnreadable() || c.checkConfigs() || c.checkFindings() || c.checkFiles() {
			continue
		}
		c.checkIndexes()
		c.checkCommits()
		for _, dir := range scope.Dirs {
			saveMarked(c.stateDir, dir, c.survey.Marked)
		}
		return
	}
	c.reportError(Held{Path: scope.Dirs[0], Reason: "each thing held there uncovers another"}, fmt.Errorf("gave up after %d rounds", maxRounds))
}

func (c *checker) surveyScope() preflight.Scope {
	scope := c.scope
	scope.IndexesSince = c.began
	if c.untimed {
		scope.IndexesSince = 0
	}
	scope.SkipWorktrees = slices.DeleteFunc(slices.Clone(scope.SkipWorktrees), c.reach.writable)
	return scope
}

func (c *checker) close() {
	c.w.Close()
	c.closeRepositories()
}

// closeRepositories drops what has been read of them, so that it is read again when needed.
func (c *checker) closeRepositories() {
	for _, r := range c.repos {
		r.objects.Close()
	}
	clear(c.repos)
}

// firstAttempt reports true only the first time for each key, so that a change that
// cannot be held is not tried in every round.
func (c *checker) firstAttempt(what ...string) bool {
	key := strings.Join(what, "\x00")
	again := c.attempted[key]
	c.attempted[key] = true
	return !again
}

// changed reports whether the way to path has changed since the launch.
func (c *checker) changed(path string) bool { return c.changedSince(path, c.began) }

// culprit picks what to hold in a chain of places that ends at a danger: the nearest
// file or link that has changed, or else the nearest that could have been moved. It
// reports false if the jail could write none, or that one was written after it ended.
func (c *checker) culprit(chain ...preflight.Place) (preflight.Place, bool) {
	var suspects []preflight.Place
	for _, p := range slices.Backward(chain) {
		route, err := follow(p.File)
		if err == nil && kindOf(route.End) != 0 {
			suspects = append(suspects, preflight.Place{File: route.End, Line: p.Line, Key: p.Key})
		} else if errors.Is(err, unix.ENAMETOOLONG) {
			suspects = append(suspects, p)
		}
		for _, link := range slices.Backward(route.Links) {
			suspects = append(suspects, preflight.Place{File: link})
		}
	}
	suspects = slices.DeleteFunc(suspects, func(p preflight.Place) bool { return !c.reach.writable(p.File) })
	if len(suspects) == 0 {
		return preflight.Place{}, false
	}
	at := suspects[max(0, slices.IndexFunc(suspects, func(p preflight.Place) bool { return changedAt(p.File) >= c.began }))]
	return at, !c.changedLater(at.File)
}

// changedLater reports whether path was written after the jail had ended, and not by
// this check.
func (c *checker) changedLater(path string) bool {
	at := changedAt(path)
	return !c.untimed && c.ended < at && at < c.started
}

// makeReadable gives the owner back, until the check ends, the permissions that a jail
// took from path or the way to it. It reports whether any were missing.
func (c *checker) makeReadable(path string) (opened bool) {
	for {
		route, _ := follow(path) // as far as it can be followed
		if !slices.ContainsFunc(route.Steps, c.w.Unlock) {
			return opened
		}
		opened = true
	}
}
