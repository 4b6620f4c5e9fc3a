package guard

import (
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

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
		was := c.files[s.path]
		known := now.digest == "" || now.digest == was.digest || was.digest == "" && c.isCopy(s.path, now) ||
			c.leftToRival(s.path, preflight.Place{File: s.path})
		if !known && c.settings(s, now) {
			acted = true
		} else {
			commands = append(commands, s.commands(now.data)...)
		}
	}
	c.zones.scripts(commands, func(path string) []byte {
		now, was := c.zones.content(path), c.files[path]
		route, _ := follow(path)
		switch {
		case now.digest == "" || now.digest == was.digest || c.leftToRival(path, preflight.Place{File: path}):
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
