package workspace

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/dirwatch"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/remount"
)

// pause keeps the watch out of the way of the launch, and lets a burst of changes
// pass before it looks again.
const pause = 50 * time.Millisecond

// Watch looks after the site while the jail runs. It calls putBack for each mount
// that the host renames over. Editors and shell prompts run git status all the time,
// so it holds at once what that would run, and calls held; if the same happens again,
// it also calls stop.
func (g *Guard) Watch(putBack func(path string) error, held func([]Report), stop func()) {
	paths := slices.Clone(g.remounts)
	for path, f := range g.baseline.protected {
		if !f.isDir() {
			paths = append(paths, path)
		}
	}
	stopRemounting, quit := remount.Watch(paths, putBack), make(chan struct{})
	if g.baseline.grants.anyWritable() {
		w := &watcher{Guard: g, quit: quit, onHeld: held, stop: stop, gitlinks: map[string]gitlinks{}}
		g.watching.Go(w.run)
		g.watching.Go(func() { g.watchFetches(quit) })
	}
	g.stopWatching = func() {
		stopRemounting()
		close(quit)
		g.watching.Wait()
	}
}

type watcher struct {
	*Guard
	quit     chan struct{}
	onHeld   func([]Report)
	stop     func()
	gitlinks map[string]gitlinks // by git directory
}

// gitlinks are the paths of the repositories in an index, which git status enters.
type gitlinks struct {
	changed int64 // the index's change time
	paths   []string
}

func (w *watcher) run() {
	if !sleep(pause, w.quit) {
		return
	}
	notices := dirwatch.New()
	defer notices.Close()
	var dirs []string
	for {
		watched := notices.Arm(dirwatch.Created|dirwatch.Modified, dirs...)
		before := dirs
		if dirs = w.look(); watched && slices.Equal(dirs, before) {
			select {
			case <-w.quit:
			case <-notices.C:
			}
		}
		if !sleep(pause, w.quit) {
			return
		}
	}
}

// sleep waits for d. It reports false, at once, if quit is closed.
func sleep(d time.Duration, quit <-chan struct{}) bool {
	select {
	case <-quit:
		return false
	case <-time.After(d):
		return true
	}
}

// look holds what git status would run, and returns the directories in which a
// change could make that more.
func (w *watcher) look() []string {
	c := w.newChecker()
	defer c.close()
	scope := c.surveyScope()
	scope.IndexesSince, scope.Partial = preflight.Never, &preflight.Partial{}
	scope.Known = slices.DeleteFunc(slices.Clone(scope.Known), func(r preflight.Repository) bool {
		return !slices.Contains(scope.Dirs, r.WorkTree) && !c.grants[r.CommonDir]
	})
	var paths []string
	for range maxRounds {
		c.survey = scope.Survey()
		if paths = w.nestedRepositories(c.survey); !slices.Equal(paths, scope.Partial.Dirs) {
			scope.Partial.Dirs = paths
		} else if !c.checkStatus() {
			break
		}
	}
	if len(c.reports) > 0 {
		again := len(w.held) > 0
		w.held = append(w.held, c.reports...)
		w.onHeld(c.reports)
		if again {
			w.stop()
		}
	}
	return c.dirsAround(slices.Concat(paths, scope.Dirs))
}

// nestedRepositories returns the directories that the surveyed indexes name.
func (w *watcher) nestedRepositories(survey preflight.Survey) (paths []string) {
	for _, r := range survey.Repositories {
		links := w.gitlinks[r.GitDir]
		if changed := changedAt(r.GitDir + "/index"); r.WorkTree != "" && changed != links.changed {
			links = gitlinks{changed, readGitlinks(r)}
			w.gitlinks[r.GitDir] = links
		}
		for _, name := range links.paths {
			if route, err := preflight.Follow(r.WorkTree, name); err == nil {
				paths = append(paths, route.End)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}

func readGitlinks(r preflight.Repository) (paths []string) {
	index, err := readIndex(r)
	if err != nil { // git status cannot read it either
		return nil
	}
	for _, e := range index.Entries {
		if e.Mode == gitindex.Gitlink {
			paths = append(paths, strings.Clone(e.Path)) // which lets the index go
		}
	}
	return paths
}

// checkStatus is one round of the check, for what git status runs. The rest can
// wait, and may be the operator's.
func (c *checker) checkStatus() bool {
	c.survey.Findings = slices.DeleteFunc(c.survey.Findings, func(f preflight.Finding) bool { return !f.ByStatus() })
	acted := c.checkFindings()
	commands := slices.DeleteFunc(c.survey.Commands, func(command preflight.Command) bool { return !command.ByStatus })
	autorun.Scripts(commands, c.grants.visible, func(path string) []byte {
		data, held := c.checkFile(judgedFile{path: path})
		c.scripts[path], acted = true, acted || held
		return data
	})
	return acted
}

// dirsAround returns dirs, those that the survey read, and the directories above
// them, as far as they exist and the jail can write them.
func (c *checker) dirsAround(dirs []string) []string {
	paths := slices.Concat(dirs, c.survey.ConfigFiles, c.survey.HookDirs, slices.Collect(maps.Keys(c.scripts)))
	for _, r := range c.survey.Repositories {
		paths = append(paths, r.GitDir, r.CommonDir)
	}
	found := map[string]bool{}
	for _, path := range paths {
		for ; c.grants.writable(path) && !found[path]; path = filepath.Dir(path) {
			found[path] = kindOf(path) == unix.S_IFDIR
		}
	}
	maps.DeleteFunc(found, func(_ string, isDir bool) bool { return !isDir })
	return slices.Sorted(maps.Keys(found))
}
