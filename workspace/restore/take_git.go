package restore

import (
	"crypto/sha256"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/mirror"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

const stashRef = "refs/stash"

// takeRepositories saves those of the work trees in top, those of their
// submodules, and those of the run's start, which git may no longer recognize.
func (t *taker) takeRepositories(top *scan.Tree) error {
	var (
		checkouts []preflight.Repository
		indexes   = map[preflight.Repository]*gitindex.Index{}
		dirs      []string
	)
	for tree := range top.All() {
		if r := tree.Repo; r.WorkTree != "" && place.WithinAny(r.CommonDir, t.roots) {
			checkouts, dirs, indexes[r] = append(checkouts, r), append(dirs, r.CommonDir), tree.Index
		}
	}
	if t.earlier != nil {
		for _, c := range t.earlier[0].checkouts {
			if !slices.Contains(checkouts, c.Repository) {
				checkouts = append(checkouts, c.Repository)
			}
		}
		for _, r := range t.earlier[0].repos {
			dirs = append(dirs, r.dir)
		}
	}
	for i := 0; i < len(dirs); i++ {
		if t.mirrors[dirs[i]] != nil {
			continue
		}
		submodules, err := t.takeRepository(dirs[i])
		if err != nil {
			return err
		}
		dirs = append(dirs, submodules...)
	}
	slices.SortFunc(t.snap.repos, func(a, b repository) int { return strings.Compare(a.dir, b.dir) })
	for _, r := range checkouts {
		if t.mirrors[r.CommonDir] != nil {
			t.takeCheckout(r, indexes[r])
		}
	}
	return nil
}

// takeRepository returns the git directories of the submodules that it holds.
func (t *taker) takeRepository(dir string) (submodules []string, err error) {
	st, err := t.lstat(dir)
	if err != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return nil, nil //nolint:nilerr // it is gone, which the snapshot shows by leaving it out
	}
	previous := t.previous.repo(dir)
	var w gitWalk
	for range 3 { // git may be moving refs from one file to another
		w = gitWalk{repository: &repository{dir: dir}}
		w.saver = &saver{taker: t, root: dir, list: &w.listing, known: cursor{list: previous.files}, budget: gitDirBudget}
		w.add(newFile(".", &st))
		w.walk("")
		if err := w.finish(); err != nil {
			return nil, err
		} else if !w.vanished {
			break
		}
	}
	r := w.repository
	slices.SortFunc(r.locks, byPath)
	if r.hashSize = previous.hashSize; !sameStamp(r, previous, "config") {
		r.hashSize = gitdb.HashSize(dir)
	}
	if t.earlier != nil && find(r.files, "config") == nil {
		r.hashSize = max(r.hashSize, t.earlier[0].repo(dir).hashSize)
	}
	m := t.store.mirror(r)
	m.Copied = t.written
	if r.objects, err = m.Extend(previous.objects, t.settled); err != nil {
		return nil, err
	}
	for _, pack := range r.objects.Packs() {
		if pack.State == mirror.TooLarge && !slices.Contains(previous.objects.Packs(), pack) {
			t.tooLarge = append(t.tooLarge, m.Source+"/pack/"+pack.Name+".pack")
		}
	}
	if w.hasLFS {
		if r.lfs, err = t.takeLFS(m, previous.lfs); err != nil {
			return nil, err
		}
	}
	t.written, t.mirrors[dir] = m.Copied, gitdb.OpenObjects(r.hashSize, m.Dir)
	t.snap.repos = append(t.snap.repos, *r)
	return w.submodules, nil
}

func sameStamp(a, b *repository, path string) bool {
	x, y := find(a.files, path), find(b.files, path)
	return x != nil && y != nil && *x == *y && !x.racy
}

// A gitWalk lists a git directory, but for its objects and what tools keep there.
type gitWalk struct {
	*saver
	*repository
	submodules []string
	hasLFS     bool
	seen       int
}

func (w *gitWalk) walk(prefix string) {
	const most = 1_000_000 // a jail can leave any number
	_, within := splitGitPath(prefix)
	var dirs []string
	want := func(name string) bool {
		w.seen++
		w.hasLFS = w.hasLFS || prefix == "" && name == "lfs"
		return w.seen <= most && savedInGitDir(within, name)
	}
	visit := func(name string, st *unix.Stat_t) {
		switch f := newFile(prefix+name, st); {
		case f.is(unix.S_IFDIR):
			if !strings.HasPrefix(within, "modules/") || !w.addSubmodule(f.path) {
				w.add(f)
				dirs = append(dirs, f.path)
			}
		case strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, nolink.OwnPrefix): // either may be left by a kill
			w.locks = append(w.locks, f)
		default:
			w.add(f)
		}
	}
	dir := strings.TrimSuffix(w.root+"/"+prefix, "/")
	if err := nolink.List(dir, want, visit); errors.Is(err, unix.EACCES) && w.unlocker.Unlock(dir) {
		_ = nolink.List(dir, want, visit) // what cannot be listed is lost to git too
	}
	for _, path := range dirs {
		w.walk(path + "/")
	}
}

// addSubmodule reports whether path is a git directory, and not a part of its name.
func (w *gitWalk) addSubmodule(path string) bool {
	dir := filepath.Join(w.root, path)
	_, headErr := nolink.Lstat(dir + "/HEAD")
	_, objectsErr := nolink.Lstat(dir + "/objects")
	if headErr != nil && objectsErr != nil {
		return false
	}
	w.submodules = append(w.submodules, dir)
	return true
}

// splitGitPath splits a path in a common directory into the prefix of the git
// directory that it lies in, which is empty but for a linked worktree's, and the rest.
func splitGitPath(path string) (prefix, rest string) {
	if inside, ok := strings.CutPrefix(path, "worktrees/"); ok {
		if _, rest, ok := strings.Cut(inside, "/"); ok {
			return path[:len(path)-len(rest)], rest
		}
	}
	return "", path
}

// savedInGitDir takes a directory's path, which is empty or ends in a slash.
func savedInGitDir(dir, name string) bool {
	if strings.HasPrefix(name, nolink.OwnPrefix) && (dir == "" || dir == "info/" || dir == "worktrees/") {
		return false
	}
	switch dir {
	case "":
		// What takeLFS saves, caches and logs, and the lock that a live run may hold.
		return !slices.Contains([]string{"lfs", "annex", "svn", "rr-cache", "lost-found", "FETCH_HEAD", "gc.log", "gc.pid", "config.lock"}, name)
	case "objects/":
		return name == "info" || name == "pack"
	case "objects/info/":
		return name == "alternates"
	case "objects/pack/":
		return slices.Contains([]string{".promisor", ".keep", ".mtimes"}, filepath.Ext(name))
	}
	return true
}

// takeCheckout reads the refs and the index only if their files have changed.
func (t *taker) takeCheckout(r preflight.Repository, index *gitindex.Index) {
	c, previous := checkout{Repository: r}, t.previous.checkout(r)
	repo, previousRepo := t.snap.repo(r.CommonDir), t.previous.repo(r.CommonDir)
	if previous.GitDir != "" && slices.Equal(repo.files, previousRepo.files) && !slices.ContainsFunc(repo.files, func(f file) bool { return f.racy }) {
		c.refs, c.stash = previous.refs, previous.stash
	} else {
		// Refs that cannot be read are lost to git too.
		if c.refs, _ = gitdb.ReadRefs(r.GitDir, r.CommonDir); c.refs[stashRef].ID != "" {
			c.stash, _ = gitdb.ReadLog(r.GitDir, r.CommonDir, stashRef)
		}
	}
	if c.staged = previous.staged; c.staged == "" || !sameStamp(repo, previousRepo, c.prefix()+"index") {
		if index == nil {
			index, _ = gitindex.Read(r.GitDir, repo.hashSize)
		}
		c.staged = digest(index)
	}
	t.snap.checkouts = append(t.snap.checkouts, c)
}

func digest(index *gitindex.Index) string {
	if index == nil {
		return ""
	}
	h, c := sha256.New(), codec{writing: true}
	for i := range index.Entries {
		e := &index.Entries[i]
		c.out = c.out[:0]
		text(&c, &e.Path)
		text(&c, &e.ID)
		number(&c, &e.Mode)
		number(&c, &e.Stage)
		flag(&c, &e.AssumeUnchanged)
		flag(&c, &e.SkipWorktree)
		flag(&c, &e.IntentToAdd)
		h.Write(c.out)
	}
	return string(h.Sum(nil))
}
