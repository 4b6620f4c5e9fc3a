package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

// olderRuns are those whose check is still to come. What one of them has made must
// not pass for the operator's: it could take that away in time for its own check,
// and our jail could put it back.
type olderRuns struct {
	stateDir string
	oldest   map[string]pendingName // by the dirDigest of a directory that it can write
	loaded   map[string]*baseline   // by name; nil if it could not be read
	// ended says that one has ended since it was listed, and taken its baseline along.
	ended bool
}

// findOlderRuns takes the runs that are pending now, and those in names, which were earlier.
func findOlderRuns(stateDir string, names []string) *olderRuns {
	runs := &olderRuns{stateDir: stateDir, oldest: map[string]pendingName{}, loaded: map[string]*baseline{}}
	for _, name := range append(names, pendingNames(stateDir)...) {
		run, _ := parsePendingName(name)
		for _, digest := range run.dirDigests {
			if other, ok := runs.oldest[digest]; !ok || run.began < other.began {
				runs.oldest[digest] = run
			}
		}
	}
	return runs
}

// firstWriter returns the oldest run that can write one of paths, and its baseline, or
// nil. Later runs have inherited from that baseline. A run counts only if changed says
// that the path may have changed since it began.
func (o *olderRuns) firstWriter(changed func(path string, since int64) bool, paths ...string) (pendingName, *baseline) {
	var candidates []pendingName
	for _, path := range paths {
		for dir := path; len(dir) > 1; dir = filepath.Dir(dir) {
			if run, ok := o.oldest[dirDigest(dir)]; ok && changed(path, run.began) {
				candidates = append(candidates, run)
			}
		}
	}
	slices.SortFunc(candidates, func(x, y pendingName) int { return cmp.Compare(x.began, y.began) })
	for _, run := range candidates {
		if other := o.load(run.name); other != nil && slices.ContainsFunc(paths, other.reach().writable) {
			return run, other
		}
	}
	return pendingName{}, nil
}

func anyTime(string, int64) bool { return true }

func (o *olderRuns) load(name string) *baseline {
	if _, tried := o.loaded[name]; !tried {
		data, err := os.ReadFile(filepath.Join(pendingDir(o.stateDir), name))
		o.ended = o.ended || errors.Is(err, fs.ErrNotExist)
		o.loaded[name], _ = decodeBaseline(data, o.stateDir, samePath) // if it is still being written, its jail has not started
	}
	return o.loaded[name]
}

// inherit replaces what b found with what older runs found before they started. It
// reports false if it came too late for one.
func (b *baseline) inherit(older *olderRuns, findings []preflight.Finding) bool {
	if len(older.oldest) == 0 {
		return true
	}
	writerOf := func(paths ...string) *baseline {
		run, other := older.firstWriter(b.changedSince, paths...)
		if other != nil {
			b.older = append(b.older, run)
		}
		return other
	}
	for _, f := range findings {
		paths := waysTo(f.File)
		for _, via := range f.Via {
			// A repository's own config leads each worktree to files that no other has seen.
			if _, shared := b.mounted[via.File]; !shared {
				paths = append(paths, waysTo(via.File)...)
			}
		}
		if other, id := writerOf(paths...), b.fingerprint(f); other != nil && !other.known[id] {
			delete(b.known, id)
			b.disputed[id] = true
		}
	}
	for path, is := range b.files {
		if other := writerOf(waysTo(path)...); other != nil && other.files[path].digest != is.digest {
			b.files[path], b.disputed[path+"\x00"+is.digest] = other.files[path], true
		}
	}
	for path, f := range b.protected {
		if other := writerOf(path); other != nil && !f.isDir() && changedAt(path) >= other.began {
			f.mode = 0 // so it is never put back
			b.protected[path] = f
		}
	}
	for _, r := range b.scope.Known {
		b.inheritCommits(older, r)
	}
	return !older.ended
}

func (b *baseline) inheritCommits(older *olderRuns, r preflight.Repository) {
	own, ok := b.commits[r.GitDir]
	if !ok {
		return
	}
	// A ref deep in refs/ can move without a change to any directory above it.
	_, other := older.firstWriter(anyTime, r.CommonDir)
	if other == nil {
		return
	}
	own.trusted = nil
	for _, theirs := range other.scope.Known {
		if theirs.CommonDir == r.CommonDir {
			own.trusted = append(own.trusted, other.commits[theirs.GitDir].tips...)
		}
	}
	b.commits[r.GitDir] = own
}

// leftToOlderRun reports whether something disputed is for an older run to judge,
// whose jail has outlived this one.
func (b *baseline) leftToOlderRun(id string) bool {
	return b.disputed[id] && len(b.older) > 0 && allRunning(b.stateDir, b.older)
}
