// Package hostile handles what a jail or a stranger could have written: files
// that may be endless, FIFOs or links, and text that may drive a terminal.
package hostile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Errors that reading wraps.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("too large")
)

// Opening a FIFO must not block, and opening a terminal must not adopt it.
const readFlags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC

// ReadFile reads the regular file at path, following links, without blocking.
// It refuses a file of more than limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	// Every launch reads several, and an os.File would try to poll each.
	return readPath(path, limit, func() (int, error) { return unix.Open(path, readFlags, 0) })
}

// ReadResolved is ReadFile for a path that was resolved and then judged. It
// follows no link, which a jail may have put there since.
func ReadResolved(path string, limit int64) ([]byte, error) {
	how := unix.OpenHow{Flags: readFlags, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return readPath(path, limit, func() (int, error) { return unix.Openat2(unix.AT_FDCWD, path, &how) })
}

func readPath(path string, limit int64, open func() (int, error)) ([]byte, error) {
	fd, err := uninterrupted(open)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	return read(fd, path, limit)
}

// ReadIn is ReadFile for a name that cannot lead out of root.
func ReadIn(root *os.Root, name string, limit int64) ([]byte, error) {
	f, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return ReadAll(f, limit)
}

// ReadAll is ReadFile for a file that has just been opened.
func ReadAll(f *os.File, limit int64) ([]byte, error) { return read(int(f.Fd()), f.Name(), limit) }

// OpenIn opens a regular file in root for a caller that bounds its own reads.
func OpenIn(root *os.Root, name string) (*os.File, error) {
	f, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	if _, err := regularSize(int(f.Fd())); err != nil {
		f.Close()
		return nil, &fs.PathError{Op: "read", Path: f.Name(), Err: err}
	}
	return f, nil
}

// read takes the stated size as a hint: a file may grow, and those in /proc state 0.
func read(fd int, path string, limit int64) (data []byte, err error) {
	size, err := regularSize(fd)
	for err == nil && max(size, int64(len(data))) <= limit {
		data = slices.Grow(data, max(int(size)-len(data), 0)+1) // with room to see the end
		var n int
		if n, err = uninterrupted(func() (int, error) { return unix.Read(fd, data[len(data):cap(data)]) }); n == 0 && err == nil {
			return data, nil
		}
		data = data[:len(data)+max(n, 0)]
	}
	if err == nil {
		err = fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	return nil, &fs.PathError{Op: "read", Path: path, Err: err}
}

func regularSize(fd int) (int64, error) {
	var st unix.Stat_t
	_, err := uninterrupted(func() (int, error) { return 0, unix.Fstat(fd, &st) })
	if err == nil && st.Mode&unix.S_IFMT != unix.S_IFREG {
		err = ErrNotRegular
	}
	return st.Size, err
}

// uninterrupted repeats a call that a signal cut short, as it can on FUSE and CIFS.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, unix.EINTR) {
			return n, err
		}
	}
}
