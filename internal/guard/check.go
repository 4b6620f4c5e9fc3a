package guard

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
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
	zones := maps.Clone(b.zones)
	for path, was := range b.shields {
		// A jail can get around a mount point from a namespace of its own, but
		// only by replacing the file.
		if is := identify(path); is == was && is != (identity{}) {
			zones[path] = false
		}
	}
	scope := b.scope
	scope.IndexesSince = b.began
	scope.SkipWorktrees = slices.DeleteFunc(slices.Clone(scope.SkipWorktrees), func(dir string) bool {
		_, shielded := b.shields[dir]
		return shielded && zones.writable(dir)
	})
	c := checker{baseline: b, disarmer: disarmer{reach: zones, since: b.began, tag: "disarmed-" + newTag()}, tried: map[string]bool{}}
	defer c.relock()
	for {
		survey := scope.Survey()
		if !c.findings(survey.Findings) && !c.contents(survey) {
			return c.reports
		}
	}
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
		c.commentOut(file, entries[file], entryStarts)
	}
	for _, report := range aside {
		c.setAside(report, "", content{})
	}
	return acted
}

func (c *checker) wasThere(f preflight.Finding) bool {
	route, _ := follow(f.File)
	st := lstat(route.End)
	switch {
	case c.known[fingerprint(f)]:
		return true
	case c.zones.writable(route.End) && !c.reach.writable(route.End) && !slices.ContainsFunc(route.Links, c.reach.writable):
		return true // under a mount that held, so the operator's doing
	case f.Kind == preflight.Hook:
		return c.isCopy(f.File, c.zones.content(f.File)) && c.files[f.File].digest == ""
	}
	// A container may leave directories that neither the jail nor the operator's git can enter.
	return f.Kind == preflight.Unreadable && st.Mode&unix.S_IFMT == unix.S_IFDIR && !ours(st) && len(route.Links) == 0 && len(f.Via) == 0
}

// isCopy reports whether a file of this name and content was there before, as
// it is when a new worktree is checked out inside the workspace.
func (c *checker) isCopy(path string, now content) bool {
	if c.copies == nil {
		c.copies = map[[2]string]bool{}
		for path, was := range c.files {
			c.copies[[2]string{filepath.Base(path), was.digest}] = was.digest != ""
		}
	}
	return c.copies[[2]string{filepath.Base(path), now.digest}]
}

// contents checks agents' settings and the scripts that hooks run.
func (c *checker) contents(survey preflight.Survey) (acted bool) {
	commands := survey.Commands
	for _, s := range settingsFiles(survey.Noticed) {
		now := c.zones.content(s.path)
		if now.digest == "" || c.isCopy(s.path, now) && c.files[s.path].digest == "" {
			continue
		}
		if now.digest != c.files[s.path].digest && c.settings(s, now) {
			acted = true
		} else {
			commands = append(commands, s.commands(now.data)...)
		}
	}
	scripts(commands, func(path string) []byte {
		now, was := c.zones.content(path), c.files[path]
		route, _ := follow(path)
		switch {
		case now.digest == "" || now.digest == was.digest:
		case was.digest == "" && (c.isCopy(path, now) || !c.changed(route.End) && !slices.ContainsFunc(route.Links, c.changed)):
		default:
			if at, ok := c.culprit([]preflight.Place{{File: path}}); ok && c.first(path, now.digest) {
				c.setAside(Report{Place: at, Reason: "changed, and run by a hook or a setting"}, path, was)
				acted = true
				return nil
			}
		}
		return now.data
	})
	return acted
}

// settings disarms a changed settings file if it gained an armed item.
func (c *checker) settings(s settingsFile, now content) bool {
	was := c.files[s.path]
	old := map[item]bool{}
	for _, it := range s.armed(was.data) {
		old[item{key: it.key, value: it.value}] = true
	}
	added := slices.DeleteFunc(s.armed(now.data), func(it item) bool { return old[item{key: it.key, value: it.value}] })
	if now.data == nil { // too large, or no regular file
		added = []item{{}}
	}
	at, ok := c.culprit([]preflight.Place{{File: s.path}})
	if len(added) == 0 || !ok || !c.first(s.path, now.digest) {
		return false
	}
	at.Key = added[0].key
	report := Report{Place: at, Reason: "takes effect when " + s.provider + " starts in that project"}
	if s.Format != creds.Dotenv || now.mode == 0 || kindOf(at.File) != unix.S_IFREG {
		c.setAside(report, s.path, was)
		return true
	}
	// A copy under another name would escape .gitignore, secrets and all.
	c.commentOut(at.File, []Report{report}, func([]byte, []Report) (starts []int) {
		for _, it := range added {
			starts = append(starts, it.offset)
		}
		return starts
	})
	return true
}
