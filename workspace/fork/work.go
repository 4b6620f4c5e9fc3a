package fork

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// Work is what jails have done in a fork. It must be closed.
type Work struct {
	// Files are the changes that have not been applied to the checkout, committed or not.
	Files []Change
	// Left names what only the fork has, and an apply does not take.
	Left []string

	fork        *Fork
	base        map[Path]*baseEntry
	sinceLaunch []Change
	ignored     []Change // whose versions have no ID
	dirs        map[Path]uint32
	trees       map[string]*scan.Tree // by their directories in the fork
	repos       []*repoWork
	unlocker    nolink.Writer
}

// repoWork is the work in one checkout's repository.
type repoWork struct {
	*Checkout
	branch  string
	tips    map[string]gitdb.ID
	from    gitdb.ID // the commit of the launch, or of the last apply to the checkout
	head    gitdb.ID
	objects *gitdb.Objects // the host's, ours and the fork's
}

// Work looks at what has changed. If f is locked, it reads even what a jail has made unreadable.
func (f *Fork) Work() (*Work, error) {
	w := &Work{fork: f, dirs: map[Path]uint32{}, trees: map[string]*scan.Tree{}}
	if f.lock != nil {
		w.unlocker.Roots = []string{f.path(treeDir)}
	}
	var err error
	if w.base, err = f.loadBase(); err == nil {
		err = w.findFiles()
	}
	if err == nil {
		err = w.findCommits()
	}
	if err != nil {
		w.Close()
		return nil, fmt.Errorf("cannot read the fork %s: %w", f.Label(), err)
	}
	w.Files = since(f.lastApplied(true).Files, w.sinceLaunch)
	return w, nil
}

// Close releases the objects, and puts back the modes that were opened up.
func (w *Work) Close() {
	for _, r := range w.repos {
		r.objects.Close()
	}
	_ = w.unlocker.Close() // then they stay readable
}

func (f *Fork) lastApplied(toCheckout bool) Applied {
	for _, a := range slices.Backward(f.Applied) {
		if !toCheckout || a.Branch == "" && len(a.Heads) == len(f.Checkouts) {
			return a
		}
	}
	return Applied{}
}

// since returns the changes that lead from one set of changes to another.
func since(earlier, now []Change) (changes []Change) {
	byPath := map[Path]Change{}
	for _, c := range earlier {
		byPath[c.Path] = Change{c.Path, c.New, c.Old}
	}
	for _, c := range now {
		if was, ok := byPath[c.Path]; ok {
			c.Old = was.Old
		}
		byPath[c.Path] = c
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		if c := byPath[path]; c.Old != c.New {
			changes = append(changes, c)
		}
	}
	return changes
}

// Waits reports whether the files or the commits have changed since the last apply of
// either kind, or since the launch.
func (w *Work) Waits() bool {
	last := w.fork.lastApplied(false)
	for i, r := range w.repos {
		if i < len(last.Heads) && r.head != last.Heads[i] || i >= len(last.Heads) && r.head != r.Tips["HEAD"] {
			return true
		}
	}
	return len(since(last.Files, w.sinceLaunch)) > 0
}

// Settle lets a locked fork be swept, if it holds no unapplied work.
func (w *Work) Settle() error {
	if w.Waits() || len(w.Left) > 0 {
		return nil
	}
	w.fork.Finished = time.Now()
	return w.fork.save()
}

func (w *Work) scan() (*scan.Tree, error) {
	f := w.fork
	options := f.Scan
	options.Dir, options.Skip = f.path(treeDir), nil
	if r := options.Repo; r.GitDir != "" {
		options.Repo = preflight.Repository{WorkTree: f.private(r.WorkTree), GitDir: f.private(r.GitDir), CommonDir: f.private(r.CommonDir)}
	}
	const mostScans = 32 // each reaches one level further into locked directories
	for range mostScans {
		top, err := scan.Walk(options)
		if errors.Is(err, unix.EACCES) && w.unlocker.Unlock(options.Dir) {
			continue
		} else if err != nil {
			return nil, err
		}
		var unreadable []Path
		opened := false
		for tree := range top.All() {
			for _, path := range tree.Unreadable {
				unreadable = append(unreadable, w.prefix(tree)+Path(path))
				opened = w.unlocker.Unlock(tree.Dir+"/"+path) || opened
			}
		}
		if len(unreadable) == 0 {
			return top, nil
		} else if !opened {
			return nil, errors.New("cannot look at " + summarize(unreadable))
		}
	}
	return nil, errors.New("too many directories cannot be read")
}

func (w *Work) prefix(tree *scan.Tree) Path {
	return Path(strings.TrimPrefix(tree.Dir+"/", w.fork.path(treeDir)+"/"))
}

// A sighting is a file that a scan has found, or that may be there.
type sighting struct {
	stamp
	mode             uint32 // 0 if it has not been looked at
	tracked, ignored bool
}

func (w *Work) findFiles() error {
	top, err := w.scan()
	if err != nil {
		return err
	}
	found := make(map[Path]sighting, len(w.base))
	var skipped []Path
	for tree := range top.All() {
		if prefix := w.prefix(tree); prefix.withinAny(skipped) || !w.takesFilesOf(prefix) {
			skipped = append(skipped, prefix)
		} else {
			w.trees[tree.Dir] = tree
			w.addTree(tree, prefix, found)
		}
	}
	for path, was := range w.base {
		if _, ok := found[path]; !ok && !was.isDir() { // it is gone, or in a directory that is ignored now
			found[path] = sighting{}
		}
	}
	for path, s := range found {
		if err := w.compare(path, s); err != nil {
			return err
		}
	}
	byPath := func(a, b Change) int { return cmp.Compare(a.Path, b.Path) }
	slices.SortFunc(w.sinceLaunch, byPath)
	slices.SortFunc(w.ignored, byPath)
	return nil
}

// takesFilesOf notes a repository that a jail has made. The files of a new submodule
// or linked worktree would be of no use without it.
func (w *Work) takesFilesOf(prefix Path) bool {
	f := w.fork
	st, err := nolink.Lstat(f.private(f.real(prefix + ".git")))
	if err != nil || slices.ContainsFunc(f.Checkouts, func(c Checkout) bool { return c.WorkTree == f.real(prefix) }) {
		return true
	}
	isDir := st.Mode&unix.S_IFMT == unix.S_IFDIR
	known := w.base[Path(strings.TrimSuffix(string(prefix), "/"))] != nil
	if isDir || !known {
		w.Left = append(w.Left, "the repository "+string(prefix)+".git")
	}
	return isDir || known
}

func (w *Work) addTree(tree *scan.Tree, prefix Path, found map[Path]sighting) {
	w.dirs[Path(strings.TrimSuffix(string(prefix), "/"))] = unix.S_IFDIR | 0o755
	for _, d := range tree.Dirs {
		w.dirs[prefix+Path(d.Path)] = d.Mode
	}
	for i := range tree.Files {
		file := &tree.Files[i]
		found[prefix+Path(file.Path)] = sighting{stamp{file.Size, file.Changed, file.Inode}, file.Mode, file.ID != "", file.State == scan.Ignored}
	}
	if tree.Index == nil || len(w.fork.Layers) == 0 {
		return
	}
	for i := range tree.Index.Entries { // git add -f can take a file that only a layer has
		path := prefix + Path(tree.Index.Entries[i].Path)
		if _, ok := found[path]; !ok && w.base[path] == nil && validPath(string(path)) {
			found[path] = sighting{tracked: true}
		}
	}
}

func (w *Work) compare(path Path, s sighting) error {
	f, was := w.fork, w.base[path]
	if was == nil || was.isDir() {
		was = &baseEntry{}
	}
	unchanged := was.exists() && s.stamp == was.stamp
	if unchanged && (was.ID != "" || !s.tracked) || !f.mayLand(path) {
		return nil
	}
	// What was ignored stays so, whatever a jail does to the rules, until git tracks it.
	if was.ID == "" && !s.tracked && (was.exists() || s.ignored || path.withinAny(f.Ignored)) {
		if kind := s.mode & unix.S_IFMT; !path.withinAny(f.Ignored) && (kind == unix.S_IFREG || kind == unix.S_IFLNK || was.exists()) {
			w.ignored = append(w.ignored, Change{path, was.Version, Version{Mode: s.mode}})
		}
		return nil
	}
	is, err := f.read(f.locate(path), nil)
	if errors.Is(err, unix.EACCES) && w.unlocker.Unlock(f.locate(path)) {
		is, err = f.read(f.locate(path), nil)
		is.Mode = cmp.Or(s.mode&(unix.S_IFMT|0o777), is.Mode)
	}
	old := was.Version
	if old.ID == "" && unchanged {
		return err
	} else if old.ID == "" {
		old = Version{}
	}
	if err == nil && is != old {
		w.sinceLaunch = append(w.sinceLaunch, Change{path, old, is})
	}
	return err
}

// mayLand is false for a mask, and for whatever lies in a git directory.
func (f *Fork) mayLand(p Path) bool {
	return validPath(string(p)) && !p.withinAny(f.Masked) && !place.WithinAny(f.real(p), f.Borrowed)
}

func (w *Work) findCommits() error {
	f, applied := w.fork, w.fork.lastApplied(true)
	for i := range f.Checkouts {
		c := &f.Checkouts[i]
		r := &repoWork{Checkout: c, from: c.Tips["HEAD"]}
		if i < len(applied.Heads) {
			r.from = applied.Heads[i]
		}
		r.branch, r.tips = f.readRefs(c.Repository)
		r.head = cmp.Or(r.tips["HEAD"], r.from)
		r.objects = gitdb.OpenObjects(c.HashSize, f.mirror(c.CommonDir), c.CommonDir+"/objects", f.private(c.CommonDir)+"/objects")
		w.repos = append(w.repos, r)
	}
	for _, r := range w.repos {
		if err := w.findLeft(r); err != nil {
			return err
		}
	}
	return nil
}

// index returns r's index in the fork, or nil if it cannot be read.
func (w *Work) index(r *repoWork) *gitindex.Index {
	if tree := w.trees[w.fork.private(r.WorkTree)]; tree != nil && tree.Index != nil {
		return tree.Index
	}
	// The scan does not find that of a linked worktree, whose .git names the real directory.
	dir := w.fork.private(r.GitDir)
	if st, _ := nolink.Lstat(dir + "/index"); st.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	index, _ := gitindex.Read(dir, r.HashSize)
	return index
}

// newCommits returns those from which head is built, and that none of before leads to.
func (r *repoWork) newCommits(head gitdb.ID, before ...gitdb.ID) ([]history.NewCommit, error) {
	if head == "" {
		return nil, nil
	}
	before = slices.DeleteFunc(before, func(id gitdb.ID) bool { return id == "" })
	return history.NewCommits(r.objects, before, map[string]gitdb.ID{cmp.Or(r.branch, "HEAD"): head})
}

// descends reports whether ancestor is head, or one of the commits behind it.
func (r *repoWork) descends(head, ancestor gitdb.ID) bool {
	commits, err := r.newCommits(ancestor, head)
	return err == nil && len(commits) == 0
}

// text returns the bytes of a version of the file at p.
func (w *Work) text(p Path, v Version) ([]byte, error) {
	if !v.exists() {
		return nil, nil
	}
	for _, path := range []string{w.fork.saved(v), w.fork.locate(p), w.fork.real(p)} {
		var data strings.Builder
		if st, err := nolink.Lstat(path); err == nil && st.Size <= maxText {
			if is, err := w.fork.read(path, &data); err == nil && is.ID == v.ID {
				return []byte(data.String()), nil
			}
		}
	}
	for _, r := range w.repos {
		if _, data, err := r.objects.Read(v.ID, maxText); err == nil {
			return data, nil
		}
	}
	return nil, errNoText
}

var errNoText = errors.New("too large, or changed meanwhile")
