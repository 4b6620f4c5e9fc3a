package workspace

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
)

// An Approver lands held changes for the operator.
type Approver struct {
	StateDir  string
	Home      string
	HooksPath string // from the operator's own configuration
}

// Approve lands changes, and has every check trust them from now on, those of jails
// that are running too. It returns the hooks and scripts that the changes bring into
// force, which are then trusted as well. If a file has changed since its change was
// held, it lands nothing.
func (a Approver) Approve(changes []Held) (inForce []string, err error) {
	var digests []string
	for _, h := range changes {
		err = errors.Join(err, h.conflict(a.StateDir))
		digests = append(digests, h.Digests...)
	}
	if err != nil {
		return nil, err
	}
	before, approved := a.inForce(changes), approvedList(a.StateDir)
	if err := approved.add(digests); err != nil {
		return nil, err
	}
	for _, h := range changes {
		if err := h.land(a.StateDir); err != nil {
			return nil, fmt.Errorf("cannot land %s: %w", h.Path, err)
		}
		os.Remove(h.file(a.StateDir))
		os.Remove(filepath.Dir(h.file(a.StateDir))) // with its last change
	}
	after := a.inForce(changes)
	maps.DeleteFunc(after, func(digest, _ string) bool { return before[digest] != "" })
	inForce = slices.DeleteFunc(slices.Compact(slices.Sorted(maps.Values(after))), func(path string) bool {
		return slices.ContainsFunc(changes, func(h Held) bool { return h.Path == path })
	})
	return inForce, approved.add(slices.Collect(maps.Keys(after)))
}

// inForce returns the path of all that runs unasked near changes, by the digest that
// would approve it.
func (a Approver) inForce(changes []Held) map[string]string {
	b := emptyBaseline(a.StateDir)
	b.scope.Home, b.scope.HooksPath, b.scope.IndexesSince = a.Home, a.HooksPath, preflight.Never
	for _, h := range changes {
		for _, dir := range []string{h.Workspace, filepath.Dir(h.Path)} {
			if !b.grants.visible(dir) {
				b.grants[dir], b.scope.Dirs = true, append(b.scope.Dirs, dir)
			}
		}
	}
	c, found := newChecker(b), map[string]string{}
	defer c.close()
	c.survey = b.scope.Survey()
	for _, f := range c.survey.Findings {
		found[b.fingerprint(f)] = f.File
	}
	b.grants.eachFile(c.survey, func(f judgedFile) []byte {
		is := b.grants.contentOf(f)
		for _, digest := range c.approvals(f.path, f.items(is)) {
			found[digest] = f.path
		}
		return is.data
	})
	return found
}

func (h Held) content() content {
	if h.Mode == 0 {
		return content{}
	}
	return newContent(h.Data, h.Mode)
}

// conflict returns an error if landing h would overwrite later work.
func (h Held) conflict(stateDir string) error {
	switch is := readNode(h.Path); h.Kind {
	case Staged, Committed:
		return nil
	case File:
		asLeft := is.digest == h.Left && (is.exists() || is.mode == 0)
		if asLeft || !h.Moved && is.digest == h.content().digest {
			return nil
		}
	case Settings:
		if _, err := h.applySettings(is.data); is.exists() && err == nil {
			return nil
		}
	}
	return hint.With(fmt.Errorf("%s has changed since its change was held", h.Path),
		"make the change by hand: swarph-jail diff "+h.Run+" shows it, and "+hostile.Quote(h.file(stateDir))+" holds it")
}

func (h Held) applySettings(data []byte) ([]byte, error) {
	changes, err := configedit.Diff(h.Was, h.Data)
	if err != nil {
		return nil, err
	}
	out, conflicts, err := configedit.Apply(data, changes)
	if err == nil && len(conflicts) > 0 {
		err = fmt.Errorf("%s has changed meanwhile", conflicts[0].Key())
	}
	return out, err
}

func (h Held) land(stateDir string) error {
	w := newWriter(h.Workspace, filepath.Dir(h.Path), filepath.Dir(h.movedPath(stateDir)))
	defer w.Close()
	switch {
	case h.Kind == Committed:
		return nil
	case h.Kind == Settings:
		return w.editConfig(h.Path, h.applySettings)
	case h.Kind == Staged:
		r, _ := preflight.Discover(filepath.Dir(h.Path))
		if r.WorkTree == "" {
			return preflight.ErrNoRepository
		}
		return editIndex(r, func(index *gitindex.Index) {
			index.Set(gitindex.Entry{Path: h.Path[len(r.WorkTree)+1:], ID: string(h.Object), Mode: h.Mode})
		})
	case h.Moved:
		return w.Rename(h.movedPath(stateDir), h.Path)
	}
	return w.put(h.Path, h.content())
}
