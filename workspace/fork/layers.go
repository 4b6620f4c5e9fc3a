package fork

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

// What one fork gets of the ignored files and directories, which are taken smallest first.
const (
	MaxIgnoredBytes = 8 << 30
	MaxIgnoredFiles = 1_000_000
)

// Each fork has its own copy of an ignored directory that is small. An overlay cannot
// rename a directory with a lower one inside, so below the top it has more of them.
const (
	smallBytes, smallFiles   = 4 << 20, 200
	nestedBytes, nestedFiles = 64 << 20, 5000 // in all
	maxLayers                = 90             // their names must fit in a page
)

// A Layer is a copy of one ignored directory, at its path in an otherwise empty
// tree. It never changes, and serves every fork that finds the directory the same. The
// mtime of its directory is when a launch last did.
type Layer struct {
	Name string `json:"name"`
	Dir  Path   `json:"dir"`
}

// tree is relative to the state folder.
func (l Layer) tree() string { return layersDir + "/" + l.Name + "/" + treeDir }

// An ignoredDir is an ignored directory as a launch finds it.
type ignoredDir struct {
	path         string
	seen         time.Time // when the launch began to look
	bytes, files int64
	layer        string       // the name of one that it has not changed since, if that is known
	dirs         []*directory // nil if it has a layer, or too many names
	newest       int64        // of the files' ctimes
}

func (c *copier) listIgnored(path string) *ignoredDir {
	ig := &ignoredDir{path: path, seen: time.Now()}
	ig.dirs = c.list(path, MaxIgnoredFiles, func(_, _ string) bool { return true })
	if ig.dirs == nil {
		ig.files = MaxIgnoredFiles + 1
	}
	for _, d := range ig.dirs {
		ig.files += int64(len(d.items)) + 1
		for i := range d.items {
			ig.bytes, ig.newest = ig.bytes+d.items[i].stamp.size, max(ig.newest, d.items[i].stamp.changed)
		}
	}
	return ig
}

// sortIgnored decides which directories become layers, which the fork copies for
// itself, and which it goes without. room is in bytes.
func sortIgnored(all []*ignoredDir, top string, room int64, overlay func() bool) (shared, own []*ignoredDir, leftOut []string) {
	slices.SortFunc(all, func(a, b *ignoredDir) int { return cmp.Compare(a.bytes, b.bytes) })
	files, nested := int64(MaxIgnoredFiles), ignoredDir{}
	for _, ig := range all {
		switch {
		case ig.bytes > room || ig.files > files:
			leftOut = append(leftOut, ig.path+"/")
			continue
		case ig.bytes <= smallBytes && ig.files <= smallFiles:
			own = append(own, ig)
		case filepath.Dir(ig.path) != top && nested.bytes+ig.bytes <= nestedBytes && nested.files+ig.files <= nestedFiles:
			own, nested.bytes, nested.files = append(own, ig), nested.bytes+ig.bytes, nested.files+ig.files
		case !overlay():
			own = append(own, ig)
		default:
			shared = append(shared, ig)
		}
		room, files = room-ig.bytes, files-ig.files
	}
	excess := max(0, len(shared)-maxLayers)
	return shared[excess:], append(own, shared[:excess]...), leftOut
}

// series returns how the names of a directory's layers or spares begin. They have the
// same secrets left out, and are of this boot, as a power cut may have left a copy with
// files that were never written. The rest of a name is the hash of the listing.
func (c *creation) series(path string) string {
	key := []string{c.boot, c.fork.Workspace(), path}
	for secret := range c.standIns {
		if place.Within(secret, path) {
			key = append(key, secret)
		}
	}
	slices.Sort(key[3:])
	return store.Digest(strings.Join(key, "\x00"))[:seriesLength]
}

const seriesLength = 10

// A usedLayer is the name of a layer, and when it was last found to be like its original.
type usedLayer struct {
	name string
	used time.Time
}

// newestLayers returns the last one used in each series.
func (s Store) newestLayers() map[string]usedLayer {
	newest := map[string]usedLayer{}
	for _, name := range names(s.path(layersDir)) {
		if len(name) < seriesLength || strings.Contains(name, ".") {
			continue
		}
		if info, err := os.Stat(s.path(layersDir, name)); err == nil && info.ModTime().After(newest[name[:seriesLength]].used) {
			newest[name[:seriesLength]] = usedLayer{name, info.ModTime()}
		}
	}
	return newest
}

// findUnchanged starts to compare the ignored directories with their newest layers. Its
// result waits for that, and returns by their series those that have not changed.
func (c *creation) findUnchanged() (wait func() map[string]*ignoredDir) {
	found := map[string]*ignoredDir{}
	for tree := range c.Tree.All() {
		for _, dir := range tree.IgnoredDirs {
			path := tree.Dir + "/" + dir
			found[c.series(path)] = &ignoredDir{path: path, seen: time.Now()}
		}
	}
	var group sync.WaitGroup
	group.Go(func() {
		newest := c.fork.store.newestLayers()
		for series, ig := range found {
			if last, ok := newest[series]; ok {
				if l, ok := readListing(c.fork.store.path(layersDir, last.name)); ok && l.describes(ig.path, last.used) {
					ig.layer, ig.bytes, ig.files = last.name, l.bytes, l.files
					continue
				}
			}
			delete(found, series)
		}
	})
	return func() map[string]*ignoredDir {
		group.Wait()
		return found
	}
}

// layer returns the layer for ig, having made it if no other launch has.
func (c *creation) layer(ig *ignoredDir) (Layer, error) {
	l := Layer{ig.layer, c.fork.relative(ig.path)}
	if l.Name != "" {
		return l, os.Chtimes(c.fork.store.path(layersDir, l.Name), time.Time{}, ig.seen)
	}
	series, listing := c.series(ig.path), ig.encode()
	l.Name = layerName(series, listing)
	final := c.fork.store.path(layersDir, l.Name)
	used := func() bool { return os.Chtimes(final, time.Time{}, ig.seen) == nil }
	if used() {
		return l, nil
	}
	if err := os.MkdirAll(c.fork.store.path(layersDir), 0o700); err != nil {
		return l, err
	}
	lock, err := lockDir(c.fork.store.path(layersDir), unix.LOCK_EX) // so that a fleet makes one copy
	if err != nil {
		return l, err
	}
	defer lock.Close()
	if used() {
		return l, nil
	}
	time.Sleep(tickAfter(ig.newest) - max(0, time.Since(time.Unix(0, ig.newest))))
	unfinished := final + "." + c.fork.ID
	missed, err := c.fillLayer(unfinished, ig, c.fork.store.newestLayers()[series].name)
	if missed { // it is no copy of what was listed, so no other launch may find it by that
		listing, l.Name = ig.encode(), layerName(series, []byte(c.fork.ID))
	}
	if err == nil {
		err = cmp.Or(os.WriteFile(unfinished+"/"+listingFile, listing, 0o600), os.Chtimes(unfinished, time.Time{}, ig.seen))
	}
	if err == nil {
		err = os.Rename(unfinished, c.fork.store.path(layersDir, l.Name))
	}
	if err != nil {
		_ = store.RemoveTree(unfinished) // or a sweep does
	}
	return l, err
}

func layerName(series string, key []byte) string {
	sum := sha256.Sum256(key)
	return series + hex.EncodeToString(sum[:8])
}

// fillLayer links what has not changed since the layer called earlier, and copies the rest,
// so that a build on the host costs only what it wrote. It clears the stamp in ig of each
// file that had gone or changed, and reports whether there was one: if a parent was only
// renamed, the file can come back with the same stamp.
func (c *creation) fillLayer(dir string, ig *ignoredDir, earlier string) (missed bool, err error) {
	earlier = c.fork.store.path(layersDir, earlier)
	in := func(layer, path string) string { return layer + "/" + treeDir + path[len(c.fork.Workspace()):] }
	to := func(path string) string { return in(dir, path) }
	listed, _ := readListing(earlier) // each stamp is checked against its file
	known, twins := listed.stamps(), c.hardLinks(ig)
	files := copier{standIns: c.standIns}
	var anyMissed atomic.Bool
	err = inBatches(ig.dirs, func(d *directory) error {
		if err := makeDir(to(d.path)); err != nil {
			return err
		}
		var rest []item
		var originals []*item
		for i, it := range d.items {
			path := d.path + "/" + it.name
			if twins[path] == "" && (known[path[len(ig.path):]] != it.stamp || os.Link(in(earlier, path), to(path)) != nil) {
				rest, originals = append(rest, it), append(originals, &d.items[i])
			}
		}
		err := files.copyItems(d.path, to(d.path), rest)
		for i := range rest {
			if rest[i].missed {
				originals[i].stamp = stamp{}
				anyMissed.Store(true)
			}
		}
		return err
	})
	for path, first := range twins {
		if err == nil && os.Link(to(first), to(path)) != nil {
			err = files.copyItems(filepath.Dir(path), filepath.Dir(to(path)), []item{{name: filepath.Base(path), mode: unix.S_IFREG}})
		}
	}
	if err == nil && len(files.unreadable) > 0 {
		err = os.WriteFile(dir+"/"+unreadableFile, []byte(strings.Join(files.unreadable, "\x00")), 0o600)
	}
	if err != nil {
		return false, err
	}
	return anyMissed.Load(), finishDirs(ig.dirs, to)
}

// unreadableFile lies beside a layer's tree, and has the paths of the files that could
// not be copied, with NULs between them.
const unreadableFile = "unreadable"

// noteUnreadable lets every fork that uses l name what it lacks.
func (c *creation) noteUnreadable(l Layer) {
	if data, err := os.ReadFile(c.fork.store.path(layersDir, l.Name, unreadableFile)); err == nil {
		for path := range strings.SplitSeq(string(data), "\x00") {
			c.cannotRead(path)
		}
	}
}

// hardLinks maps each further path of a file in ig to its first. Were they copied apart,
// cargo would link them again in every fork, for which an overlay copies the whole file.
func (c *creation) hardLinks(ig *ignoredDir) map[string]string {
	twins, firsts := map[string]string{}, map[stamp]string{}
	for _, d := range ig.dirs {
		for _, it := range d.items {
			if !it.linked || it.mode&unix.S_IFMT != unix.S_IFREG {
				continue
			}
			path := d.path + "/" + it.name
			if _, secret := c.standIns[path]; secret {
				continue
			}
			if first, ok := firsts[it.stamp]; ok {
				twins[path] = first
			} else {
				firsts[it.stamp] = path
			}
		}
	}
	return twins
}
