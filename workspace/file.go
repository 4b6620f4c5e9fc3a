package workspace

import (
	"bytes"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// An identity tells a file from the one that replaces it, which may get the
// same inode number. The zero value is that of no file.
type identity struct {
	inode uint64
	born  int64
}

func identify(path string) identity { return identifyAt(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW) }

func identifyAt(dir int, path string, flags int) identity {
	var st unix.Statx_t
	if unix.Statx(dir, path, flags, unix.STATX_INO|unix.STATX_BTIME|unix.STATX_CTIME, &st) != nil {
		return identity{}
	}
	born := st.Btime
	if st.Mask&unix.STATX_BTIME == 0 { // then any change makes it another file
		born = st.Ctime
	}
	return identity{st.Ino, born.Sec*1e9 + int64(born.Nsec)}
}

// lstat returns the zero value for what is not there.
func lstat(path string) (st unix.Stat_t) {
	if unix.Lstat(path, &st) != nil {
		return unix.Stat_t{}
	}
	return st
}

func kindOf(path string) uint32 { return lstat(path).Mode & unix.S_IFMT }
func owner(path string) uint32  { return lstat(path).Uid }

// changedAt is a time that, unlike that of modification, no jail can set.
func changedAt(path string) int64 {
	st := lstat(path)
	return st.Ctim.Nano()
}

// now is no later than the time of any file that changes from now on.
func now() int64 {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &ts) // 0 makes every file look new
	return ts.Nano()
}

func follow(path string) (preflight.Route, error) { return preflight.Follow("/", path) }

// realPath returns where path leads, as far as it can be followed.
func realPath(path string) string {
	route, _ := follow(path)
	return route.End
}

// waysTo returns the links on the way to path, and then its realPath.
func waysTo(path string) []string {
	route, _ := follow(path)
	return append(route.Links, route.End)
}

func ownedByUs(st unix.Stat_t) bool { return os.Geteuid() == 0 || int(st.Uid) == os.Geteuid() }

// isStillAt reports whether f is still the file at path.
func isStillAt(f *os.File, path string) bool {
	var st unix.Stat_t
	return unix.Fstat(int(f.Fd()), &st) == nil && st.Nlink > 0 && st.Ino == lstat(path).Ino
}

// readRegular reads a regular file through no link. It looks before it opens, which
// can by itself act on a device.
func readRegular(path string, limit int64) ([]byte, error) {
	if kind := kindOf(path); kind != unix.S_IFREG && kind != 0 {
		return nil, &fs.PathError{Op: "open", Path: path, Err: hostile.ErrNotRegular}
	}
	return hostile.ReadResolved(path, limit)
}

// A writer changes files where another jail may be writing too.
type writer struct{ *nolink.Writer }

func newWriter(roots ...string) writer {
	return writer{&nolink.Writer{Roots: roots, Tag: strconv.FormatUint(rand.Uint64(), 36)}}
}

// put makes path hold c, or removes it if c is no file.
func (w writer) put(path string, c content) error {
	if !c.exists() {
		return w.Remove(path)
	}
	return w.Write(path, c.mode, bytes.NewReader(c.data), 0)
}

// createFile makes a file with text in it, unless there is one.
func createFile(path, text string) error {
	if kindOf(path) != 0 {
		return fs.ErrExist
	}
	dir := filepath.Dir(path)
	w := newWriter(dir)
	defer w.Close()
	return w.Create(path, lstat(dir).Mode&0o666, strings.NewReader(text))
}

func removeFile(path string) {
	w := newWriter(filepath.Dir(path))
	_ = w.Remove(path) // git says so if a lock stays
	w.Close()
}
