package workspace

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
)

// A judgedFile is a project's settings, or a script that a hook or a setting runs.
type judgedFile struct {
	path     string
	settings *autorun.File // nil for a script
}

// items returns what is not known to be harmless in a version of f. All of a script
// is one item.
func (f judgedFile) items(version content) []autorun.Item {
	switch {
	case !version.exists():
		return nil
	case f.settings == nil || version.data == nil || version.isLink():
		return []autorun.Item{{Value: version.digest}}
	}
	return f.settings.Items(version.data)
}

// lifted returns the restrictions that one version of f has and the next lacks.
func (f judgedFile) lifted(was, is content) (items []autorun.Item) {
	if f.settings != nil && was.exists() {
		items = subtract(f.settings.Restrictions(was.data), f.settings.Restrictions(is.data))
	}
	for i := range items {
		items[i].Key = "without " + items[i].Key
	}
	return items
}

// unlessIn drops from items, which f has gained over was, those that one of others has gained too.
func (f judgedFile) unlessIn(items []autorun.Item, was content, others []content) []autorun.Item {
	for _, other := range others {
		items = subtract(items, append(f.items(other), f.lifted(was, other)...))
	}
	return items
}

func subtract(items, others []autorun.Item) []autorun.Item {
	drop := make(map[autorun.Item]bool, len(others))
	for _, item := range others {
		drop[item] = true
	}
	return slices.DeleteFunc(items, func(item autorun.Item) bool { return drop[item] })
}

func (f judgedFile) reason() string {
	if f.settings == nil {
		return "run by a hook or a setting"
	}
	return "takes effect when " + f.settings.Reader + " starts in that project"
}

// heldFor starts the record of a change to f that brings items.
func (c *checker) heldFor(f judgedFile, items []autorun.Item) Held {
	return Held{Path: f.path, Key: items[0].Key, Reason: f.reason(), Digests: c.approvals(f.path, items)}
}

// contentOf returns what f holds now.
func (g Grants) contentOf(f judgedFile) content {
	if f.settings != nil && f.settings.Unlisted {
		return content{digest: fmt.Sprint("unlisted ", changedAt(f.path))}
	}
	return g.content(f.path)
}

// eachFile calls visit with the settings that a survey has noticed, and then with
// the scripts that they and git run. It looks for more in what visit returns.
func (g Grants) eachFile(survey preflight.Survey, visit func(judgedFile) []byte) {
	autorun.Scripts(eachSettings(survey, visit), g.visible, func(path string) []byte { return visit(judgedFile{path: path}) })
}

// eachSettings calls visit with the settings that a survey has noticed. It returns git's
// commands, and those in what visit returns.
func eachSettings(survey preflight.Survey, visit func(judgedFile) []byte) []preflight.Command {
	commands := slices.Clone(survey.Commands)
	for _, settings := range autorun.Files(survey.Noticed) {
		commands = append(commands, settings.Commands(visit(judgedFile{settings.Path, &settings}))...)
	}
	return commands
}

// checkFiles holds the settings and scripts that have gained something untrusted.
func (c *checker) checkFiles() (acted bool) {
	c.grants.eachFile(c.survey, func(f judgedFile) []byte {
		c.scripts[f.path] = c.scripts[f.path] || f.settings == nil
		data, held := c.checkFile(f)
		acted = acted || held
		return data
	})
	// A walk does not come upon settings that were removed with their directory.
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		if _, visited := c.scripts[path]; visited || !c.files[path].restorable() {
			continue
		}
		if settings, ok := autorun.Match(path); ok && kindOf(settings.Dir) == unix.S_IFDIR {
			_, held := c.checkFile(judgedFile{path, &settings})
			acted = acted || held
		}
	}
	return acted
}

// checkFile returns f's data if it can stay, or reports that it held all or part of it.
func (c *checker) checkFile(f judgedFile) (data []byte, held bool) {
	is, items := c.judge(f)
	if len(items) == 0 {
		return is.data, false
	}
	at, ok := c.culprit(preflight.Place{File: f.path})
	if !is.exists() && kindOf(f.path) == 0 && len(waysTo(f.path)) == 1 {
		at, ok = preflight.Place{File: f.path}, c.reach.writable(f.path) && !c.changedLater(filepath.Dir(f.path))
	}
	if !ok || !c.firstAttempt(f.path, is.digest) {
		return is.data, false
	}
	h := c.heldFor(f, items)
	h.Path = at.File
	if at.File != realPath(f.path) { // a link on the way
		c.revertFile(h, content{})
		if h.Path = f.path; c.files[f.path].restorable() && kindOf(f.path) == 0 {
			c.reportError(h, c.w.put(f.path, c.files[f.path]))
		}
	} else if !c.keepAnswers(f, h, is) {
		c.revertFile(h, c.withoutItems(f, is, items))
	}
	c.refuse(f.path, items)
	return nil, true
}

// withoutItems returns the version of f that is to stay.
func (c *checker) withoutItems(f judgedFile, is content, items []autorun.Item) content {
	if f.settings != nil && is.restorable() {
		if rest, ok := f.settings.Without(is.data, items); ok {
			return newContent(rest, is.mode)
		}
	}
	return c.earlier(f)
}

// keepAnswers moves an agent's "don't ask again" answers from its settings to where
// this workspace's jails get them. It reports whether there were any.
func (c *checker) keepAnswers(f judgedFile, h Held, is content) bool {
	if f.settings == nil || !is.restorable() {
		return false
	}
	rest, answers := f.settings.WithoutAnswers(c.earlier(f).data, is.data)
	stays := newContent(rest, is.mode)
	if rest == nil {
		stays = content{}
	}
	// With anything else to hold, the whole of the change is held.
	if len(answers) == 0 || len(c.untrusted(f, stays, c.files[f.path])) > 0 || autorun.Remember(c.stateDir, c.scope.Dirs[0], *f.settings, answers) != nil {
		return false
	}
	h.Reason, h.ForJails = "answers to "+f.settings.Reader+"'s questions, which count in this workspace's jails only", true
	c.revertFile(h, stays)
	return true
}

// notThisRuns reports whether what is at path cannot be this run's doing, or is for
// another run to judge.
func (c *checker) notThisRuns(path string, is content) bool {
	id := path + "\x00" + is.digest
	_, seen := c.files[path]
	return !slices.ContainsFunc(waysTo(path), c.reach.writable) || (!seen || c.disputed[id]) && !c.changed(path) || c.leftToOlderRun(id)
}
