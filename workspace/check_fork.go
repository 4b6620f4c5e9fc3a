package workspace

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
)

// ForkWork is what a fork would bring into the real workspace.
type ForkWork struct {
	Files   []ForkFile
	Commits []ForkCommits
	// Protected are the files that decided what the fork's jail was granted.
	Protected []string
}

// A ForkFile is the version that a file would get. Mode is 0 if it would be removed.
type ForkFile struct {
	Path string
	Mode uint32
	ID   gitdb.ID
	Read func() ([]byte, error)
}

// ForkCommits are new to a repository. Objects has them, and all that the repository has.
type ForkCommits struct {
	Repo    preflight.Repository
	Objects *gitdb.Objects
	List    []history.NewCommit
}

// CheckFork judges work against the site as it is now, and holds under the name of run
// what must not land unasked. Approving that lands nothing, but lets the next
// CheckFork pass. It changes nothing in the site.
func CheckFork(site *Site, run string, work ForkWork) (held []Held, err error) {
	b := newBaseline(site, run)
	survey := b.launchScope(site).Survey()
	b.record(site, survey)
	c := newChecker(b)
	defer c.close()
	c.survey = survey
	committed, err := committedFiles(work.Commits)
	modes := arrivingModes{}
	for _, file := range work.Files {
		modes[file.Path] |= file.Mode
	}
	for _, file := range committed {
		modes[file.top+"/"+file.Path] |= file.Entry.Mode
	}
	c.noteScripts(work.Protected, modes)
	for _, file := range work.Files {
		err = errors.Join(err, c.checkForkFile(file))
	}
	for _, file := range committed {
		err = errors.Join(err, c.checkCommittedFile(file))
	}
	for _, r := range c.reports {
		held, err = append(held, r.Held), errors.Join(err, r.Err)
	}
	return held, err
}

// arrivingModes has, for each path of a fork's work, the bits of every mode that it
// gets. Those of a link include those of a regular file.
type arrivingModes map[string]uint32

// linksTo returns the links that the work would put on the way to path.
func (m arrivingModes) linksTo(path string) []string {
	route, _ := follow(path) // as far as it can be followed
	return slices.DeleteFunc(route.Steps, func(step string) bool { return m[step]&unix.S_IFMT != unix.S_IFLNK })
}

// mode is autorun.Mode once the work has landed. A new link may lead to any program.
func (m arrivingModes) mode(path string) uint32 {
	if len(m.linksTo(path)) > 0 {
		return gitdb.ModeExecutable
	}
	return m[path] | m[realPath(path)] | autorun.Mode(path)
}

// noteScripts notes each path at which the work would take effect unasked, whether or
// not the host has a file there. A link on the way to one is as good as the file.
func (c *checker) noteScripts(protected []string, modes arrivingModes) {
	note := func(path string) {
		for _, way := range slices.Concat(waysTo(path), modes.linksTo(path)) {
			c.scripts[way] = true
		}
	}
	for _, path := range protected {
		c.scripts[path] = true
	}
	for _, path := range slices.Concat(slices.Collect(maps.Keys(c.files)), c.survey.ConfigFiles, c.survey.HookDirs) {
		note(path)
	}
	for _, finding := range c.survey.Findings {
		for _, via := range finding.Via {
			note(via.File)
		}
	}
	commands := eachSettings(c.survey, func(f judgedFile) []byte { return c.grants.contentOf(f).data })
	autorun.ScriptsAmong(commands, modes.mode, c.grants.visible, func(path string) []byte {
		note(path)
		return c.grants.content(path).data
	})
}

// replacesLink reports whether path lies in a directory that takes the place of a link
// on the way to a script.
func (c *checker) replacesLink(path string) bool {
	for dir := filepath.Dir(path); len(dir) > 1; dir = filepath.Dir(dir) {
		if c.scripts[dir] && kindOf(dir) == unix.S_IFLNK {
			return true
		}
	}
	return false
}

// ForgetFork drops what CheckFork has held.
func ForgetFork(stateDir, run string) error {
	held, _ := HeldBy(stateDir, run) // what cannot be read stays
	if slices.ContainsFunc(held, func(h Held) bool { return h.Kind != Committed }) {
		return nil // the run also wrote outside its fork, through --rw
	}
	return store.RemoveTree(filepath.Join(heldDir(stateDir), run))
}

// forkFile is trackedFile, and also takes the HEAD of a repository that has no .git
// above it: git finds one wherever it is started inside, and obeys its settings.
func (c *checker) forkFile(top, name string, mode uint32) (judgedFile, bool) {
	f, ok := c.trackedFile(top, name, mode)
	dir, base := filepath.Split(f.path)
	inRepository := slices.ContainsFunc(c.survey.Repositories, func(r preflight.Repository) bool { return strings.HasPrefix(dir, r.GitDir+"/") })
	return f, ok || base == "HEAD" || inRepository || c.replacesLink(f.path)
}

func (c *checker) checkForkFile(file ForkFile) error {
	top := c.scope.Dirs[0]
	f, ok := c.forkFile(top, file.Path[len(top)+1:], file.Mode)
	if !ok && !mayBeConfig(f.path) {
		return nil
	}
	var is content
	if data, err := file.Read(); file.Mode != 0 && (err != nil || len(data) > maxContent) {
		is = content{digest: "unread " + file.ID.Hex()}
	} else if file.Mode != 0 {
		is = newContent(data, file.Mode)
	}
	if ok {
		c.holdFromFork(f, is, []content{readNode(f.path)}, history.NewCommit{})
	}
	return c.noteForkRemotes(f.path, is)
}

// A committedFile is a change in one of a fork's commits.
type committedFile struct {
	history.Change
	commit  *history.NewCommit
	top     string
	objects *gitdb.Objects
}

func committedFiles(all []ForkCommits) (files []committedFile, err error) {
	for _, commits := range all {
		for i := range commits.List {
			changes, err := history.Changes(commits.Objects, commits.List[i].Commit)
			if err != nil {
				return files, err
			}
			for _, change := range changes {
				if change.Entry.Mode != gitdb.ModeSubmodule {
					files = append(files, committedFile{change, &commits.List[i], commits.Repo.WorkTree, commits.Objects})
				}
			}
		}
	}
	return files, nil
}

func (c *checker) checkCommittedFile(file committedFile) error {
	f, ok := c.forkFile(file.top, file.Path, file.Entry.Mode)
	if !ok && !mayBeConfig(f.path) {
		return nil
	}
	r := &repository{objects: file.objects}
	is, parents := r.versions(file.Change)
	if ok {
		c.holdFromFork(f, is, append(parents, readNode(f.path)), *file.commit)
	}
	return c.noteForkRemotes(f.path, is)
}

// holdFromFork holds what is has gained over the first of earlier, unless another has it.
func (c *checker) holdFromFork(f judgedFile, is content, earlier []content, commit history.NewCommit) {
	items := f.unlessIn(c.untrusted(f, is, earlier[0]), earlier[0], earlier[1:])
	if len(items) > 0 && c.firstAttempt(f.path, is.digest) {
		c.refuse(f.path, items)
		c.holdCommitted(f, is, items, commit)
	}
}
