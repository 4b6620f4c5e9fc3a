package restore

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
)

// Caps say which points the store keeps. A live one always stays, and the newest
// of each workspace goes only for its age.
type Caps struct {
	Age    time.Duration // since its end
	Size   int64         // of the whole store
	Points int
}

// DefaultCaps returns the caps that docs/formats.md states.
func DefaultCaps() Caps { return Caps{Age: 7 * 24 * time.Hour, Size: 4 << 30, Points: 10_000} }

// Tidy enforces the caps when nobody runs gc. It is for after End, and collects
// once a day, and on average after every 256 runs or 256 MiB.
func (p *Point) Tidy() {
	const interval, perRun = 256 << 20, 1 << 20
	info, err := os.Stat(p.store.dir + "/" + sweptFile)
	if err != nil {
		p.store.markSwept()
	} else if time.Since(info.ModTime()) > 24*time.Hour || rand.Int64N(interval) < p.written+perRun {
		_, _ = p.store.Collect(time.Now(), DefaultCaps()) // the next one tries again
	}
}

func (s Store) markSwept() { _ = os.WriteFile(s.dir+"/"+sweptFile, nil, 0o600) } // or we collect sooner

// A collector finds the files that the points which stay need.
type collector struct {
	Store
	sizes  map[string]int64 // of every file that was there at first
	needed map[string]bool
	size   int64 // of those
}

// Collect removes the points that are past the caps, oldest first, and whatever no
// other needs. It returns how many points went.
func (s Store) Collect(now time.Time, caps Caps) (int, error) {
	s.markSwept()
	c := &collector{Store: s, sizes: map[string]int64{}, needed: map[string]bool{}}
	c.inventory()
	points, _, err := s.list()
	if err != nil || len(points)+len(c.sizes) == 0 {
		return 0, err
	}
	expired, err := c.choose(points, now, caps)
	if err != nil {
		return 0, err
	}

	// The slow part is done. Launches wait from here on.
	unlock, err := lockDir(s.dir, unix.LOCK_EX)
	if err != nil {
		return 0, err
	}
	defer unlock()
	points, unreadable, err := s.list()
	for _, p := range points {
		if !expired[p.ID] {
			_, needErr := c.need(p)
			err = errors.Join(err, needErr)
		}
	}
	for id, cause := range unreadable {
		if !errors.Is(cause, errMalformed) { // so there is no telling what it needs
			err = errors.Join(err, cause)
		} else if info, err := os.Stat(s.path(pointsDir, id)); err == nil && now.Sub(info.ModTime()) > time.Hour {
			expired[id] = true
		}
	}
	if err != nil {
		return 0, fmt.Errorf("no restore point was removed: %w", err)
	}
	return len(expired), c.remove(expired)
}

func (c *collector) inventory() {
	for _, dir := range []string{filesDir, objectsDir} {
		_ = filepath.WalkDir(c.dir+"/"+dir, func(path string, e fs.DirEntry, err error) error { // what it misses stays
			if err != nil || e.IsDir() {
				return nil //nolint:nilerr // see above
			}
			if info, err := e.Info(); err == nil {
				if st := info.Sys().(*syscall.Stat_t); st.Nlink == 1 {
					c.sizes[path] = st.Blocks * 512
				} else {
					c.sizes[path] = 0 // the repository has it too
				}
			}
			return nil
		})
	}
}

func (c *collector) choose(points []*Point, now time.Time, caps Caps) (expired map[string]bool, err error) {
	expired = map[string]bool{}
	full, seen := false, map[string]bool{}
	for i, p := range points {
		live, newest := p.Live(), !seen[p.Scan.Dir] && p.start != ""
		seen[p.Scan.Dir] = seen[p.Scan.Dir] || newest
		old := now.Sub(time.Unix(0, max(p.began, p.ended))) > caps.Age
		if !live && (old || !newest && (full || i >= caps.Points)) {
			expired[p.ID] = true
			continue
		}
		added, err := c.need(p)
		if err != nil {
			return nil, err
		}
		if full = c.size > caps.Size; full && !live && !newest {
			expired[p.ID] = true
			for _, path := range added {
				delete(c.needed, path)
			}
		}
	}
	return expired, nil
}

// need marks the files of p, and returns those that no point before it needed.
func (c *collector) need(p *Point) (added []string, err error) {
	mark := func(path string) bool {
		if c.needed[path] {
			return false
		}
		c.needed[path], c.size, added = true, c.size+c.sizes[path], append(added, path)
		return true
	}
	markCopies := func(files []file) {
		for _, f := range files {
			if f.kept == copied {
				mark(c.path(filesDir, f.id.Hex()))
			}
		}
	}
	for _, id := range []gitdb.ID{p.start, p.end} {
		if id == "" || !mark(c.path(filesDir, id.Hex())) {
			continue
		}
		snap, err := c.load(id)
		if errors.Is(err, errMalformed) || errors.Is(err, fs.ErrNotExist) {
			continue // nothing can be had through it any more
		} else if err != nil {
			return nil, err
		}
		markCopies(snap.work.files)
		for _, r := range snap.repos {
			markCopies(r.files)
			dir := c.ObjectDir(r.dir)
			markMirrored := func(path string) { mark(dir + "/" + path) }
			r.objects.Files(markMirrored)
			if r.lfs.id != "" && mark(dir+"/"+r.lfs.id.Hex()) { // no file: it has the list read once for each mirror
				mark(c.path(filesDir, r.lfs.id.Hex()))
				objects, err := c.loadLFS(r.lfs)
				if err != nil {
					return nil, err
				}
				objects.Files(markMirrored)
			}
		}
	}
	return added, nil
}

// remove goes from what names to what is named, so that a kill leaves nothing dangling.
func (c *collector) remove(expired map[string]bool) (err error) {
	remove := func(path string) {
		if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) && err == nil {
			err = failure
		}
	}
	for id := range expired {
		remove(c.path(pointsDir, id))
	}
	links, _ := os.ReadDir(c.path(latestDir, "")) // there may be none
	for _, link := range links {
		path := c.path(latestDir, link.Name())
		if name, _ := os.Readlink(path); !c.needed[c.path(filesDir, name)] || strings.HasPrefix(link.Name(), "tmp-") {
			remove(path)
		}
	}
	if err != nil {
		return err
	}
	emptied, lent := map[string]bool{}, c.lent()
	for _, path := range slices.Sorted(maps.Keys(c.sizes)) { // an index before its pack
		if !c.needed[path] && !place.WithinAny(path, lent) {
			remove(path)
			emptied[filepath.Dir(path)] = true
		}
	}
	for dir := range emptied {
		if strings.HasPrefix(dir, c.path(objectsDir, "")) && filepath.Base(dir) != "pack" {
			_ = unix.Rmdir(dir) // if it is empty
		}
	}
	mirrors, _ := os.ReadDir(c.path(objectsDir, ""))
	for _, m := range mirrors {
		dir := c.path(objectsDir, m.Name())
		if entries, _ := os.ReadDir(dir); len(entries) <= 1 && !slices.Contains(lent, dir) {
			_, _ = unix.Rmdir(dir+"/pack"), unix.Rmdir(dir) // likewise
		}
	}
	return err
}
