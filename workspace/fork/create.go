package fork

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// A Request says what to make a fork of.
type Request struct {
	Run, Name string
	Throwaway bool
	Scan      scan.Options
	Tree      *scan.Tree
	// StandIns has the text that replaces each secret, by its absolute path. A
	// directory among them is left empty.
	StandIns map[string][]byte
	// Hide and Protected are only recorded.
	Hide, Protected []string
	// UID and GID are the jail's own, as its git sees them on files.
	UID, GID int
	// Overlay reports whether jails can mount one. It is asked at most once.
	Overlay func() bool
	Warn    func(error)
}

// A creation is a fork in the making.
type creation struct {
	Request
	copier
	fork    *Fork
	boot    string
	gitDirs []*directory
	trees   []*copiedTree
	room    int64 // for ignored files, in bytes
	leftOut []string
}

// A copiedTree is a work tree, and the item for each of its Files. That is nil for
// one that is left out.
type copiedTree struct {
	*scan.Tree
	items []*item
}

// Create copies a workspace, and returns the fork locked.
func (s Store) Create(r Request) (*Fork, error) {
	f := &Fork{
		Format: format, ID: r.Run, Name: r.Name, Runs: []string{r.Run}, Began: time.Now(), LastBegan: time.Now(), Throwaway: r.Throwaway,
		Scan: r.Scan, Hide: r.Hide, Protected: r.Protected, store: s,
	}
	if !utf8.ValidString(r.Scan.Dir + r.Scan.Repo.GitDir) {
		return nil, hint.With(errors.New("the path of the workspace is not UTF-8"), "rename the directory")
	}
	unshare, err := s.share()
	if err != nil {
		return nil, err
	}
	defer unshare()
	if err = os.MkdirAll(f.path(workDir), 0o700); err == nil {
		f.lock, err = lockDir(f.path(""), unix.LOCK_EX)
	}
	if err == nil {
		boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // the run's record has read it
		c := &creation{Request: r, fork: f, boot: string(boot), room: MaxIgnoredBytes}
		c.standIns = maps.Clone(r.StandIns)
		err = c.fill()
	}
	if err != nil {
		_ = store.RemoveTree(f.path("")) // or a sweep does
		f.Unlock()
		return nil, err
	}
	return f, nil
}

// share keeps a sweep from taking what has no record yet for a leftover.
func (s Store) share() (unshare func(), err error) {
	if err := os.MkdirAll(s.path(forksDir), 0o700); err != nil {
		return nil, err
	}
	lock, err := lockDir(s.path(forksDir), unix.LOCK_SH)
	return func() { lock.Close() }, err
}

func (c *creation) fill() error {
	f := c.fork
	unchanged := c.findUnchanged() // first, to keep the other processors busy
	defer unchanged()
	c.removeTokens()
	for _, path := range slices.Sorted(maps.Keys(c.standIns)) {
		if place.Within(path, f.Workspace()) {
			f.Masked = append(f.Masked, f.relative(path))
		}
	}
	if err := c.copyRepositories(); err != nil {
		return err
	}
	dirs, ignored, err := c.listTrees()
	if err != nil {
		return err
	}
	var own []*directory
	err = together(
		func() error {
			f.spare = c.planSpare(dirs)
			if err := c.takeSpare(f.spare, dirs); err != nil {
				return err
			}
			if err := c.copy(dirs, f.private); err != nil {
				return err
			}
			return together(c.writeIndexes, func() error { return c.saveBase(dirs) })
		},
		func() (err error) { own, err = c.shareIgnored(ignored, unchanged()); return err },
		c.borrowObjects,
	)
	if err != nil {
		return err
	}
	if err := cmp.Or(c.copy(own, f.private), finishDirs(slices.Concat(dirs, c.gitDirs, own), f.private)); err != nil {
		return err
	}
	c.warnOfGaps()
	return f.save()
}

// together runs the steps at once, and returns the first error when all have ended.
func together(steps ...func() error) error {
	errs := make([]error, len(steps))
	var group sync.WaitGroup
	for i, step := range steps {
		group.Go(func() { errs[i] = step() })
	}
	group.Wait()
	return cmp.Or(errs...)
}

// listTrees returns the directories that git would show, and the paths of the rest.
func (c *creation) listTrees() (dirs []*directory, ignored []string, err error) {
	f := c.fork
	for tree := range c.Tree.All() {
		if c.inSecretDir(tree.Dir + "/.git") {
			continue
		}
		var st unix.Stat_t
		if err := unix.Lstat(tree.Dir, &st); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", tree.Dir, err)
		}
		byPath := map[string]*directory{"": {path: tree.Dir, mode: st.Mode, modified: st.Mtim.Nano()}}
		dirs = append(dirs, byPath[""])
		for _, d := range tree.Dirs {
			if path := tree.Dir + "/" + d.Path; !c.inSecretDir(path) && !c.inGitDir(path) {
				byPath[d.Path+"/"] = &directory{path: path, mode: d.Mode, modified: d.Modified}
				dirs = append(dirs, byPath[d.Path+"/"])
			}
		}
		if unix.Lstat(tree.Dir+"/.git", &st) == nil && st.Mode&unix.S_IFMT != unix.S_IFDIR {
			byPath[""].items = []item{{name: ".git", mode: st.Mode}}
		}
		c.trees = append(c.trees, c.addFiles(tree, byPath))
		for _, dir := range tree.IgnoredDirs {
			if path := tree.Dir + "/" + dir; !c.inSecretDir(path) && !c.inGitDir(path) {
				ignored, f.Ignored = append(ignored, path), append(f.Ignored, f.relative(path))
			}
		}
		for _, path := range tree.Unreadable {
			c.cannotRead(tree.Dir + "/" + path)
		}
	}
	for _, dir := range f.Borrowed {
		ignored = append(ignored, dir+"/"+lfsDir)
	}
	return dirs, ignored, nil
}

func (c *creation) addFiles(tree *scan.Tree, byPath map[string]*directory) *copiedTree {
	type position struct {
		dir   *directory
		index int
	}
	positions := make([]position, len(tree.Files))
	for i := range tree.Files {
		file := &tree.Files[i]
		parent, name := filepath.Split(file.Path)
		d := byPath[parent]
		if d == nil {
			continue
		} else if _, secret := c.standIns[d.path]; secret {
			continue
		}
		if file.State == scan.Ignored && file.Size > c.room {
			c.leftOut = append(c.leftOut, tree.Dir+"/"+file.Path)
			continue
		} else if file.State == scan.Ignored {
			c.room -= file.Size
		}
		positions[i] = position{d, len(d.items)}
		d.items = append(d.items, item{name: name, mode: file.Mode, stamp: stamp{file.Size, file.Changed, file.Inode}})
	}
	copied := &copiedTree{tree, make([]*item, len(positions))}
	for i, p := range positions {
		if p.dir != nil {
			copied.items[i] = &p.dir.items[p.index]
		}
	}
	return copied
}

// inSecretDir reports whether path lies below a directory that is left empty.
func (c *creation) inSecretDir(path string) bool {
	for len(path) > len(c.fork.Workspace()) {
		path = path[:strings.LastIndexByte(path, '/')]
		if _, secret := c.standIns[path]; secret {
			return true
		}
	}
	return false
}

// inGitDir is for a git directory that lies in the work tree under another name than .git.
func (c *creation) inGitDir(path string) bool { return place.WithinAny(path, c.fork.Borrowed) }

// shareIgnored makes the layers, and returns the directories that the fork must copy itself.
func (c *creation) shareIgnored(paths []string, unchanged map[string]*ignoredDir) (dirs []*directory, err error) {
	var all []*ignoredDir
	for _, path := range paths {
		if ig := unchanged[c.series(path)]; ig != nil {
			all = append(all, ig)
		} else {
			all = append(all, c.listIgnored(path))
		}
	}
	shared, own, leftOut := sortIgnored(all, c.Scan.Dir, c.room, sync.OnceValue(c.Overlay))
	c.leftOut = append(c.leftOut, leftOut...)
	for _, ig := range shared {
		if !place.Within(ig.path, c.fork.Workspace()) { // the overlay does not reach there
			own = append(own, ig)
			continue
		}
		l, err := c.layer(ig)
		if err != nil {
			return nil, err
		}
		c.fork.Layers = append(c.fork.Layers, l)
		c.noteUnreadable(l)
	}
	for _, ig := range own {
		if ig.layer != "" { // which this fork cannot use
			ig = c.listIgnored(ig.path)
		}
		dirs = append(dirs, ig.dirs...)
	}
	return dirs, nil
}

func (c *creation) warnOfGaps() {
	if len(c.leftOut) > 0 {
		c.Warn(hint.With(fmt.Errorf("the fork leaves out what is ignored and past its cap of %d GiB or %d files: %s",
			MaxIgnoredBytes>>30, MaxIgnoredFiles, strings.Join(c.leftOut, ", ")), "to show the real one, read-only, pass --ro for it"))
	}
	if slices.Sort(c.unreadable); len(c.unreadable) > 0 {
		c.Warn(errors.New("the fork leaves out what cannot be read: " + summarize(c.unreadable)))
	}
}
