package fork

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// An item is a file or a link to be copied.
type item struct {
	name string
	// stamp and mode are the file's when it was listed, and afterwards its copy's. mode
	// is 0 if there is no copy.
	stamp  stamp
	mode   uint32
	intact bool // the copy is of the file that was listed
	missed bool // that file had gone or changed
	copied bool // a spare had it
	linked bool // list saw that it has other names
}

// A directory is one to be copied, with its files. Its path is absolute.
type directory struct {
	path     string
	mode     uint32
	modified int64
	stamp    stamp // if list has read all of it
	items    []item
}

// A copier copies directories that others may be changing, and leaves the secrets out.
type copier struct {
	// standIns has the text that replaces each secret file, and nil for a secret directory.
	standIns map[string][]byte

	mu         sync.Mutex
	unreadable []string
}

// parallel calls do with each number below n, on all processors, and returns the first error.
func parallel(n int, do func(i int) error) error {
	var next atomic.Int64
	var group sync.WaitGroup
	errs := make([]error, min(n, runtime.GOMAXPROCS(0)))
	for worker := range errs {
		group.Go(func() {
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				if errs[worker] = do(int(i)); errs[worker] != nil {
					next.Store(int64(n))
				}
				runtime.Gosched() // or a short step that others wait for would itself wait for all of this
			}
		})
	}
	group.Wait()
	return cmp.Or(errs...)
}

// copy makes each of dirs at the path that to gives.
func (c *copier) copy(dirs []*directory, to func(path string) string) error {
	return inBatches(dirs, func(d *directory) error {
		if err := makeDir(to(d.path)); err != nil {
			return err
		}
		return c.copyItems(d.path, to(d.path), d.items)
	})
}

// makeDir is os.MkdirAll without the two looks that a new directory does not need.
func makeDir(path string) error {
	err := os.Mkdir(path, 0o700)
	if errors.Is(err, fs.ErrNotExist) { // another batch has its parent
		return os.MkdirAll(path, 0o755)
	} else if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// inBatches keeps neighbours on one processor, as they share the file system's locks.
func inBatches[Dir any](dirs []Dir, do func(Dir) error) error {
	batches := slices.Collect(slices.Chunk(dirs, len(dirs)/(16*runtime.GOMAXPROCS(0))+1))
	return parallel(len(batches), func(i int) error {
		for _, d := range batches[i] {
			if err := do(d); err != nil {
				return err
			}
		}
		return nil
	})
}

// finishDirs gives the copies of dirs their modes and their times, without which
// cargo builds again.
func finishDirs(dirs []*directory, to func(path string) string) error {
	return inBatches(dirs, func(d *directory) error {
		path := to(d.path)
		if err := cmp.Or(setTime(unix.AT_FDCWD, path, d.modified), unix.Chmod(path, d.mode&0o777|0o500)); err != nil {
			return &fs.PathError{Op: "chmod", Path: path, Err: err}
		}
		return nil
	})
}

// setTime sets the mtime of name in dir, or with no name that of the descriptor.
func setTime(dir int, name string, modified int64) error {
	t := unix.NsecToTimespec(modified)
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, t}, unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH)
}

func openDir(parent int, path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(parent, path, &how)
}

func (c *copier) copyItems(fromDir, toDir string, items []item) error {
	if len(items) == 0 {
		return nil
	}
	to, err := openDir(unix.AT_FDCWD, toDir)
	if err != nil {
		return &fs.PathError{Op: "open", Path: toDir, Err: err}
	}
	defer unix.Close(to)
	from, dirErr := openDir(unix.AT_FDCWD, fromDir)
	defer unix.Close(from)
	for i := range items {
		it := &items[i]
		if it.copied {
			continue
		}
		path, kind := fromDir+"/"+it.name, it.mode&unix.S_IFMT
		if text, secret := c.standIns[path]; secret {
			it.mode, err = 0, os.WriteFile(filepath.Join(toDir, it.name), text, 0o600)
		} else if err = dirErr; err == nil {
			err = it.copy(from, to)
			it.missed = err == nil && !it.intact
		}
		switch {
		case errors.Is(err, unix.EACCES):
			it.mode = 0
			c.cannotRead(path)
		case nolink.Missing(err): // it has gone since it was listed
			it.mode, it.missed = 0, kind == unix.S_IFREG || kind == unix.S_IFLNK
		case err != nil:
			return &fs.PathError{Op: "copy", Path: path, Err: err}
		}
	}
	return nil
}

func (c *copier) cannotRead(path string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unreadable = append(c.unreadable, path)
}

func (it *item) copy(from, to int) (err error) {
	var source, made unix.Stat_t
	switch it.mode & unix.S_IFMT {
	case unix.S_IFREG:
		err = copyRegular(from, to, it.name, &source, &made)
	case unix.S_IFLNK:
		err = copyLink(from, to, it.name, &source, &made)
	default: // a socket or a pipe would lead nowhere
		err = unix.ENOENT
	}
	it.mode, it.stamp, it.intact = made.Mode, stampOf(&made), stampOf(&source) == it.stamp
	return err
}

// copyRegular leaves in source and made what the two files were when the copy ended.
func copyRegular(fromDir, toDir int, name string, source, made *unix.Stat_t) error {
	from, err := unix.Openat(fromDir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(from)
	if err := unix.Fstat(from, source); err != nil || source.Mode&unix.S_IFMT != unix.S_IFREG {
		return cmp.Or(err, error(unix.ENOENT))
	}
	to, err := unix.Openat(toDir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, source.Mode&0o777)
	if err != nil {
		return err
	}
	err = cmp.Or(copyBytes(from, to, source.Size), unix.Fstat(from, source), setTime(to, "", source.Mtim.Nano()), unix.Fstat(to, made))
	if err == nil && made.Mode&0o777 != source.Mode&0o777 { // the umask took some away
		err = cmp.Or(unix.Fchmod(to, source.Mode&0o777), unix.Fstat(to, made))
	}
	return cmp.Or(err, unix.Close(to))
}

// copyBytes shares the blocks where the file system can.
func copyBytes(from, to int, size int64) error {
	for size > 0 {
		most := int(min(size, 1<<30))
		n, err := unix.CopyFileRange(from, nil, to, nil, most, 0)
		if err != nil { // as between file systems
			n, err = unix.Sendfile(to, from, nil, most)
		}
		if err != nil || n == 0 {
			return err
		}
		size -= int64(n)
	}
	return nil
}

func copyLink(from, to int, name string, source, made *unix.Stat_t) error {
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(from, name, target[:])
	if errors.Is(err, unix.EINVAL) { // it is a link no more
		return unix.ENOENT
	}
	if err = cmp.Or(err, unix.Fstatat(from, name, source, unix.AT_SYMLINK_NOFOLLOW)); err != nil {
		return err
	}
	return cmp.Or(unix.Symlinkat(string(target[:n]), to, name), setTime(to, name, source.Mtim.Nano()), unix.Fstatat(to, name, made, unix.AT_SYMLINK_NOFOLLOW))
}

// list returns top and the directories below it, parents first, with the names that
// want accepts. It gives up, and returns nil, past most names.
func (c *copier) list(top string, most int64, want func(dir, name string) bool) []*directory {
	st, err := nolink.Lstat(top)
	if err != nil || st.Mode&unix.S_IFMT != unix.S_IFDIR {
		return []*directory{}
	}
	var seen atomic.Int64
	dirs := []*directory{{path: top, mode: st.Mode, modified: st.Mtim.Nano(), stamp: stampOf(&st)}}
	for level := dirs; len(level) > 0; {
		below := make([][]*directory, len(level))
		_ = parallel(len(level), func(i int) error { // which returns no error
			below[i] = c.listOne(level[i], func(name string) bool { return seen.Add(1) <= most && want(level[i].path, name) })
			return nil
		})
		if seen.Load() > most {
			return nil
		}
		level = slices.Concat(below...)
		dirs = append(dirs, level...)
	}
	return dirs
}

// itemBuffers spare a launch the page faults of growing a list for each directory.
var itemBuffers = sync.Pool{New: func() any { return new([]item) }}

func (c *copier) listOne(d *directory, want func(name string) bool) (below []*directory) {
	if _, secret := c.standIns[d.path]; secret {
		return nil
	}
	items := itemBuffers.Get().(*[]item)
	defer itemBuffers.Put(items)
	*items = (*items)[:0]
	err := nolink.List(d.path, want, func(name string, st *unix.Stat_t) {
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			below = append(below, &directory{path: d.path + "/" + name, mode: st.Mode, modified: st.Mtim.Nano(), stamp: stampOf(st)})
		} else {
			*items = append(*items, item{name: name, mode: st.Mode, stamp: stampOf(st), linked: st.Nlink > 1})
		}
	})
	if d.items = slices.Clone(*items); err != nil {
		if d.stamp = (stamp{}); !nolink.Missing(err) {
			c.cannotRead(d.path)
		}
	}
	return below
}
