package fork

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

// A spare is a copy of a workspace's source directories that no jail has seen. One fork's
// supervisor makes it while its command runs, and the next fork takes it, so that it has
// to copy only what has changed since. Its directory is under flock while in use.
type spare struct {
	store     Store
	name      string
	workspace string
	dirs      []*directory // what to copy
}

// originsFile lies beside a spare's tree. It has the stamp of each copy, and then that
// of its original.
const originsFile = "origins"

// Larger files take more room in a spare than they save time.
const maxSpareFile = 1 << 20

// planSpare comes before dirs are copied, which changes their items.
func (c *creation) planSpare(dirs []*directory) *spare {
	s := &spare{store: c.fork.store, name: c.series(c.Scan.Dir), workspace: c.Scan.Dir}
	now := time.Now()
	for _, d := range dirs {
		if d.path == s.workspace { // a fork usually makes that one first, for .git
			continue
		}
		items := slices.DeleteFunc(slices.Clone(d.items), func(it item) bool {
			_, secret := c.standIns[d.path+"/"+it.name]
			return secret || it.stamp.size > maxSpareFile || !it.stamp.settled(now)
		})
		s.dirs = append(s.dirs, &directory{path: d.path, items: items})
	}
	return s
}

func (s *spare) path(name string) string { return s.store.path(sparesDir, s.name, name) }

func (s *spare) copyOf(path string) string { return s.path(treeDir) + path[len(s.workspace):] }

// MakeSpare prepares the next fork of a new fork's workspace, on one processor, and keeps
// what it has done when ctx ends. If it fails, that fork does the work itself.
func (f *Fork) MakeSpare(ctx context.Context) {
	s := f.spare
	if f.spare = nil; s == nil || f.Throwaway || len(s.dirs) == 0 {
		return
	}
	lock, err := s.lock()
	if err != nil {
		return
	}
	defer lock.Close()
	if unix.Access(s.path(originsFile), unix.F_OK) == nil || store.RemoveTree(s.path(treeDir)) != nil || !s.fits() {
		return
	}
	origins, err := s.fill(ctx)
	if err != nil || store.Replace(s.path(originsFile), origins, 0o600) != nil {
		_ = store.RemoveTree(s.path(treeDir)) // the disk may be full
	}
}

// lock makes the spare's directory, and keeps sweeps and other forks out of it.
func (s *spare) lock() (*os.File, error) {
	unshare, err := s.store.share()
	if err != nil {
		return nil, err
	}
	defer unshare()
	_ = os.MkdirAll(s.path(""), 0o700) // or the lock fails
	return lockDir(s.path(""), unix.LOCK_EX|unix.LOCK_NB)
}

// fits reports whether the spare takes at most a tenth of the free blocks and inodes.
// Jails write their work to the same file system.
func (s *spare) fits() bool {
	var free unix.Statfs_t
	if unix.Statfs(s.path(""), &free) != nil {
		return false
	}
	var bytes, files uint64
	for _, d := range s.dirs {
		files += uint64(len(d.items)) + 1
		for _, it := range d.items {
			bytes += uint64(it.stamp.size)
		}
	}
	const block = 4096 // what each file may waste
	countsInodes := free.Files > 0
	return bytes+files*block <= free.Bavail*uint64(free.Bsize)/10 && (!countsInodes || files <= free.Ffree/10)
}

func (s *spare) fill(ctx context.Context) (origins []byte, err error) {
	const atOnce = 64
	var c copier
	for _, d := range s.dirs {
		for originals := range slices.Chunk(d.items, atOnce) {
			if ctx.Err() != nil {
				return origins, nil
			}
			if err := os.MkdirAll(s.copyOf(d.path), 0o755); err != nil {
				return nil, err
			}
			copies := slices.Clone(originals)
			if err := c.copyItems(d.path, s.copyOf(d.path), copies); err != nil {
				return nil, err
			}
			for i, made := range copies {
				if made.mode != 0 && made.intact {
					origins = originals[i].stamp.append(made.stamp.append(origins))
				}
			}
		}
	}
	return origins, nil
}

// decodeOrigins stops at any damage.
func decodeOrigins(data []byte) map[stamp]stamp {
	origins := make(map[stamp]stamp, len(data)/32)
	for d := (decoder{rest: data}); d.more(); {
		if made, original := d.stamp(), d.stamp(); !d.damaged {
			origins[made] = original
		}
	}
	return origins
}

// takeSpare moves the spare's directories into the fork, if there is one. It leaves in
// them only what dirs has, and marks those items as copied.
func (c *creation) takeSpare(s *spare, dirs []*directory) error {
	lock, err := lockDir(s.path(""), unix.LOCK_EX|unix.LOCK_NB)
	if err != nil {
		return nil // there is none, or it is being made
	}
	defer lock.Close()
	data, err := os.ReadFile(s.path(originsFile))
	if err != nil || os.Remove(s.path(originsFile)) != nil {
		return nil // another fork has taken it
	}
	wanted := make(map[string]*directory, len(dirs))
	var taken []*directory
	// The fork already has the directories that lead to a git directory, so it takes those below them.
	exists := map[string]bool{filepath.Dir(s.workspace): true}
	for _, d := range dirs {
		to := c.fork.private(d.path)
		if wanted[to] = d; !exists[filepath.Dir(d.path)] {
			continue
		}
		if err := unix.Renameat2(unix.AT_FDCWD, s.copyOf(d.path), unix.AT_FDCWD, to, unix.RENAME_NOREPLACE); err == nil {
			taken = append(taken, &directory{path: to})
		} else if errors.Is(err, unix.EEXIST) {
			exists[d.path] = true
		}
	}
	return prune(taken, wanted, decodeOrigins(data))
}

// prune removes from level, and from below it, all but true copies of the wanted items.
func prune(level []*directory, wanted map[string]*directory, origins map[stamp]stamp) error {
	for len(level) > 0 {
		below := make([][]*directory, len(level))
		err := parallel(len(level), func(i int) error {
			have, want := level[i], wanted[level[i].path]
			if want == nil {
				return store.RemoveTree(have.path)
			}
			var c copier
			if below[i] = c.listOne(have, func(string) bool { return true }); len(c.unreadable) > 0 {
				below[i] = nil
				return store.RemoveTree(have.path)
			}
			return keepCopies(have, want, origins)
		})
		if err != nil {
			return err
		}
		level = slices.Concat(below...)
	}
	return nil
}

func keepCopies(have, want *directory, origins map[stamp]stamp) error {
	for _, made := range have.items {
		i, listed := slices.BinarySearchFunc(want.items, made.name, func(it item, name string) int { return strings.Compare(it.name, name) })
		if original, known := origins[made.stamp]; listed && known && original == want.items[i].stamp {
			made.intact, made.copied = true, true
			want.items[i] = made
		} else if err := os.Remove(have.path + "/" + made.name); err != nil {
			return err
		}
	}
	return nil
}
