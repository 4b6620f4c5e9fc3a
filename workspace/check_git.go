package workspace

import (
	"bytes"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
)

const worktreeKey = "core.worktree"

// checkConfigs holds the dangerous changes to the host's own configuration files. A
// jail can write one that has no private copy, or that the host has just rewritten.
func (c *checker) checkConfigs() (acted bool) {
	for _, config := range c.survey.Configs {
		path, is := config.Route.End, newContent(config.Data, unix.S_IFREG)
		if is.digest == c.files[path].digest {
			continue
		}
		changes, _ := configedit.Diff(c.files[path].data, is.data) // one that cannot be parsed is a finding
		if c.reach.writable(path) && !c.changedLater(path) {       // even in a file that was only moved here, or checked out
			c.noteRemotes(path, changes)
		}
		if c.notThisRuns(path, is) || c.cameWithCommit(path) {
			continue
		}
		changes = slices.DeleteFunc(changes, func(change configedit.Change) bool {
			return !change.Dangerous() || c.approved.has(settingDigest(path, change))
		})
		if _, ok := c.culprit(preflight.Place{File: path}); ok && len(changes) > 0 && c.firstAttempt(path, is.digest) {
			c.revertSettings(path, changes, settingsReason(changes))
			acted = true
		}
	}
	return acted
}

// openUnreadable reports whether a finding was for want of a permission that the
// jail took away. The next survey can then read more.
func (c *checker) openUnreadable() (opened bool) {
	for _, f := range c.survey.Findings {
		if (f.Kind == preflight.Unreadable || f.Kind == preflight.Index) && !c.trustsFinding(f) && c.makeReadable(f.File) {
			opened = true
		}
	}
	return opened
}

// checkFindings holds whatever else of preflight's findings is new.
func (c *checker) checkFindings() bool {
	type culprit struct {
		places []preflight.Place
		reason string
	}
	byFile := map[string]*culprit{}
	for _, f := range c.survey.Findings {
		if f.Key == worktreeKey && c.grants.writable(f.File) && !c.known[c.fingerprint(f)] {
			c.reach[f.File] = true // the jail makes it wrong by moving what it names
		}
		if c.trustsFinding(f) {
			continue
		}
		at, ok := c.culprit(append(slices.Clone(f.Via), f.Place)...)
		if !ok || !c.firstAttempt(c.fingerprint(f), at.String()) {
			continue
		}
		if byFile[at.File] == nil {
			byFile[at.File] = &culprit{reason: f.Reason}
			if at.Key != f.Key || filepath.Base(at.File) != filepath.Base(f.File) {
				byFile[at.File].reason = "leads to " + f.Place.String() + ": " + f.Reason
			}
		}
		byFile[at.File].places = append(byFile[at.File].places, at)
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		c.holdPlaces(path, byFile[path].places, byFile[path].reason)
	}
	return len(byFile) > 0
}

// holdPlaces holds some settings or lines of a file, or all of it.
func (c *checker) holdPlaces(path string, places []preflight.Place, reason string) {
	keys, lines, is := map[string]bool{}, map[int]bool{}, readNode(path)
	for _, p := range places {
		keys[p.Key], lines[p.Line] = true, true
	}
	changes, err := changesOf(keys, c.files[path].data, is.data)
	switch {
	case keys["exec"] && !lines[0] && len(keys) == 1: // the steps of a rebase
		c.revertFile(Held{Path: path, Key: "exec", Reason: reason}, newContent(withoutLines(is.data, lines), is.mode))
	case keys[""] || lines[0] || err != nil:
		c.revertFile(Held{Path: path, Reason: reason}, c.earlier(judgedFile{path: path}))
	default:
		c.revertSettings(path, changes, reason)
	}
}

// changesOf returns the changes to keys from one configuration to another. A key
// that is the same in both counts as new.
func changesOf(keys map[string]bool, was, is []byte) (changes []configedit.Change, err error) {
	keys = maps.Clone(keys)
	for _, from := range [][]byte{was, nil} {
		var all []configedit.Change
		all, err = configedit.Diff(from, is)
		for _, change := range all {
			if keys[change.Key()] {
				changes = append(changes, change)
				delete(keys, change.Key())
			}
		}
	}
	return changes, err
}

func withoutLines(data []byte, numbers map[int]bool) (rest []byte) {
	n := 0
	for line := range bytes.Lines(data) {
		if n++; !numbers[n] {
			rest = append(rest, line...)
		}
	}
	return rest
}

// trustsFinding reports whether f is none of this run's doing.
func (c *checker) trustsFinding(f preflight.Finding) bool {
	id := c.fingerprint(f)
	if c.known[id] || c.leftToOlderRun(id) || c.approved.has(id) {
		return true
	}
	route, err := follow(f.File)
	_, seen := c.files[route.End]
	moved := c.changed(f.File) || changedAt(filepath.Dir(f.File)) >= c.began ||
		slices.ContainsFunc(f.Via, func(p preflight.Place) bool { return c.changed(p.File) })
	switch st := lstat(route.End); {
	case !moved && (!seen || c.disputed[id]):
		return true
	case c.grants.writable(route.End) && !c.reach.writable(route.End) && !slices.ContainsFunc(route.Links, c.reach.writable):
		return true // under a mount that held, so the operator's doing
	case f.Kind == preflight.Unreadable:
		// A container may leave directories that neither the jail nor the operator's git can enter.
		return err == nil && len(route.Links)+len(f.Via) == 0 && st.Mode&unix.S_IFMT == unix.S_IFDIR && !ownedByUs(st)
	case f.Kind == preflight.Hook || f.Kind == preflight.Setting:
		return c.cameWithCommit(f.File)
	}
	return false
}

// cameWithCommit reports whether the file at path is new since the launch, but is
// trusted as a whole: it came with a checkout, or was approved.
func (c *checker) cameWithCommit(path string) bool {
	f, is := judgedFile{path: path}, c.grants.content(path)
	if !is.restorable() || is.digest == c.files[path].digest {
		return false
	}
	judge := func() []autorun.Item { return c.untrusted(f, c.grants.content(path), content{}) }
	if r, _ := c.repositoryOf(path); r == nil { // no checkout writes it, so there is none to wait for
		return len(judge()) == 0
	}
	return len(c.settled(path, judge)) == 0
}
