package guard

import (
	"errors"
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
)

// An identity tells a file from the one that replaces it, which may get the
// same inode number. The zero value is that of no file.
type identity struct {
	inode uint64
	born  int64
}

func identify(path string) identity {
	var st unix.Statx_t
	if unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_INO|unix.STATX_BTIME|unix.STATX_CTIME, &st) != nil {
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

// mayHoldDirectories goes by the link count, which some file systems leave at 1.
func mayHoldDirectories(dir string) bool {
	links := lstat(dir).Nlink
	return links != 0 && links != 2
}

// changedAt is a time that, unlike that of modification, no jail can set.
func changedAt(path string) int64 {
	st := lstat(path)
	return st.Ctim.Nano()
}

// now reads the clock that stamps files.
func now() int64 {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &ts) // 0 makes every file look new
	return ts.Nano()
}

// Another jail may be writing to the same directories while we act, perhaps as
// root. So a path is resolved first, judged, and then opened through no link.
func openNoLinks(path string, flags int) (int, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return fd, nil
}

func openDir(path string) (int, error) { return openNoLinks(path, unix.O_PATH|unix.O_DIRECTORY) }

// openRegular opens a regular file through no link.
func openRegular(path string, access int) (*os.File, error) {
	if kind := kindOf(path); kind != unix.S_IFREG && kind != 0 {
		return nil, &fs.PathError{Op: "open", Path: path, Err: hostile.ErrNotRegular}
	}
	fd, err := openNoLinks(path, access|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

// readRegular reads a regular file through no link.
func readRegular(path string, limit int64) ([]byte, error) {
	f, err := openRegular(path, unix.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return hostile.ReadFile(descriptorPath(int(f.Fd())), limit)
}

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// rewrite changes a file in place. The result must be no shorter.
func rewrite(path string, change func([]byte) []byte) error {
	f, err := openRegular(path, unix.O_RDWR)
	if err != nil {
		return err
	}
	data, err := hostile.ReadFile(descriptorPath(int(f.Fd())), gitconfig.MaxSize)
	if err == nil {
		_, err = f.WriteAt(change(data), 0)
	}
	return errors.Join(err, f.Close())
}

// createAt makes a new file, which as root's doing belongs to dir's owner.
func createAt(dir int, name string, data []byte, mode uint32) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return err
	}
	err = unix.Fchmod(fd, mode) // whatever the umask
	var st unix.Stat_t
	if err == nil && os.Geteuid() == 0 && unix.Fstat(dir, &st) == nil && st.Uid != 0 {
		err = unix.Fchown(fd, int(st.Uid), int(st.Gid))
	}
	for len(data) > 0 && err == nil {
		var n int
		if n, err = unix.Write(fd, data); err == nil {
			data = data[n:]
		}
	}
	return errors.Join(err, unix.Close(fd))
}
