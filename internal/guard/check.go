package guard

import (
	"bytes"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
)

// A Report is one thing that a run left, and what became of it.
type Report struct {
	preflight.Place
	Reason string
	// Restore is the shell command that undoes the disarming. If that failed,
	// it is empty, and Err says why.
	Restore string
	Err     error
}

func (r Report) String() string {
	if r.Err != nil {
		return "could not disarm " + r.Place.String() + ": " + r.Reason + ": " + r.Err.Error()
	}
	return "disarmed " + r.Place.String() + ": " + r.Reason
}

// maxRounds limits how long a jail can keep the check going.
const maxRounds = 200

// A checker compares the site with its baseline.
type checker struct {
	*baseline
	disarmer
	tried  map[string]bool
	copies map[[2]string]bool // names and digests of the baseline's files
}

// check disarms whatever is dangerous, new, and where the jail could write.
// Disarming one thing can bring another into force, so it goes on until a round
// finds nothing.
func (b *baseline) check() []Report {
	if !b.anyWritable() {
		return nil
	}
	zones := b.reachNow()
	scope := b.scope
	scope.IndexesSince = b.began
	scope.SkipWorktrees = slices.DeleteFunc(slices.Clone(scope.SkipWorktrees), func(dir string) bool {
		_, shielded := b.shields[dir]
		return shielded && zones.writable(dir)
	})
	c := checker{baseline: b, disarmer: disarmer{reach: zones, since: b.began, tag: "disarmed-" + newTag()}, tried: map[string]bool{}}
	defer c.relock()
	for _, path := range slices.Sorted(maps.Keys(b.fixtures)) {
		c.fixture(path, b.fixtures[path])
	}
	c.strayTokens(scope)
	for range maxRounds {
		survey := scope.Survey()
		if !c.findings(survey.Findings) && !c.contents(survey) {
			return c.reports
		}
	}
	return slices.Insert(c.reports, 0, Report{
		Place: preflight.Place{File: scope.Dirs[0]}, Reason: "each thing disarmed there uncovers another",
		Err: fmt.Errorf("gave up after %d rounds", maxRounds),
	})
}

// first reports whether this is the first attempt at something, so that what
// cannot be disarmed ends the rounds too.
func (c *checker) first(what ...string) bool {
	key := strings.Join(what, "\x00")
	defer func() { c.tried[key] = true }()
	return !c.tried[key]
}

// findings reports whether it acted on any.
func (c *checker) findings(all []preflight.Finding) (acted bool) {
	var (
		fresh   []preflight.Finding
		opened  bool
		entries = map[string][]Report{} // by file, to rewrite each once
	)
	for _, f := range all {
		if !c.wasThere(f) {
			fresh = append(fresh, f)
			opened = (f.Kind == preflight.Unreadable || f.Kind == preflight.Index) && c.unlock(f.File) || opened
		}
	}
	if opened {
		return true
	}
	var aside []Report
	for _, f := range fresh {
		at, ok := c.culprit(append(slices.Clone(f.Via), f.Place))
		if !ok || !c.first(fingerprint(f), at.String()) {
			continue
		}
		report := Report{Place: at, Reason: f.Reason}
		if at.Key != f.Key || filepath.Base(at.File) != filepath.Base(f.File) {
			report.Reason = "leads to " + f.Place.String() + ": " + f.Reason
		}
		if acted = true; at.Line > 0 && at.Key != "" {
			entries[at.File] = append(entries[at.File], report)
		} else {
			aside = append(aside, report)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(entries)) {
		c.commentOut(file, entries[file], c.entryStarts)
	}
	for _, report := range aside {
		c.setAside(report, "", content{})
	}
	return acted
}

func (c *checker) wasThere(f preflight.Finding) bool {
	route, err := follow(f.File)
	st := lstat(route.End)
	switch {
	case c.known[fingerprint(f)] || c.leftToRival(fingerprint(f), append(slices.Clone(f.Via), f.Place)...):
		return true
	case c.zones.writable(route.End) && !c.reach.writable(route.End) && !slices.ContainsFunc(route.Links, c.reach.writable):
		return true // under a mount that held, so the operator's doing
	case f.Kind == preflight.Hook:
		return c.isCopy(f.File, c.zones.content(f.File)) && c.files[f.File].digest == ""
	}
	// A container may leave directories that neither the jail nor the operator's git can enter.
	return f.Kind == preflight.Unreadable && err == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR && !ours(st) && len(route.Links) == 0 && len(f.Via) == 0
}

// entryStarts finds each line of the reported entries of a configuration file,
// or the reported steps of a rebase. It takes the new values that an entry cancels
// along with it, or a jail could make us uncover them one by one.
func (c *checker) entryStarts(data []byte, reports []Report) (starts []int) {
	wanted := map[preflight.Place]bool{}
	for _, r := range reports {
		wanted[preflight.Place{Line: r.Line, Key: r.Key}], wanted[preflight.Place{Key: r.Key}] = true, true
	}
	if reports[0].Key == "exec" {
		n, offset := 0, 0
		for line := range bytes.Lines(data) {
			if n++; wanted[preflight.Place{Line: n, Key: "exec"}] {
				starts = append(starts, offset)
			}
			offset += len(line)
		}
		return starts
	}
	entries, _ := gitconfig.Parse(data)
	for _, e := range entries {
		f := preflight.Finding{Place: preflight.Place{File: reports[0].File, Key: e.Key()}, Kind: preflight.Setting, Value: e.Value}
		if wanted[preflight.Place{Line: e.Line, Key: f.Key}] || wanted[preflight.Place{Key: f.Key}] && preflight.Judge(e) != "" && !c.known[fingerprint(f)] {
			for at := e.Start; at < e.End; at++ {
				if at == e.Start || data[at-1] == '\n' {
					starts = append(starts, at)
				}
			}
		}
	}
	return starts
}
