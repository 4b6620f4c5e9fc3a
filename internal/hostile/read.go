// Package hostile handles what a jail or a stranger could have written: files
// that may be endless, FIFOs or links, and text that may drive a terminal.
package hostile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Errors that reading wraps.
var (
	ErrNotRegular = errors.New("not a regular file")
	ErrTooLarge   = errors.New("too large")
)

// Opening a FIFO must not block, and opening a terminal must not adopt it.
const readFlags = os.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY

// ReadFile reads the regular file at path, following links, without blocking.
// It refuses a file of more than limit bytes.
func ReadFile(path string, limit int64) ([]byte, error) {
	f, err := os.OpenFile(path, readFlags, 0)
	if err != nil {
		return nil, err
	}
	return readAll(f, limit)
}

// ReadIn is ReadFile for a name that cannot lead out of root.
func ReadIn(root *os.Root, name string, limit int64) ([]byte, error) {
	f, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	return readAll(f, limit)
}

// OpenIn opens a regular file in root for a caller that bounds its own reads.
func OpenIn(root *os.Root, name string) (*os.File, error) {
	f, err := root.OpenFile(name, readFlags, 0)
	if err != nil {
		return nil, err
	}
	if _, err := regularSize(f); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func readAll(f *os.File, limit int64) ([]byte, error) {
	defer f.Close()
	size, err := regularSize(f)
	if err != nil {
		return nil, err
	}
	var buf bytes.Buffer
	if size <= limit { // the file may still grow
		buf.Grow(int(size) + bytes.MinRead)
		if size, err = buf.ReadFrom(io.LimitReader(f, limit+1)); err != nil {
			return nil, err
		}
	}
	if size > limit {
		return nil, &fs.PathError{Op: "read", Path: f.Name(), Err: fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)}
	}
	return buf.Bytes(), nil
}

func regularSize(f *os.File) (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, &fs.PathError{Op: "read", Path: f.Name(), Err: ErrNotRegular}
	}
	return info.Size(), nil
}
