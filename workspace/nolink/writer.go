package nolink

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
)

const permissions = 0o7777

// OwnPrefix starts the name of whatever swarph-jail puts among the user's files for a while.
const OwnPrefix = ".swarph-jail-"

// A Writer changes files, each in one step. It makes missing directories, opens
// up those that deny their owner access until Close, and renames what is in the
// way rather than delete it. What root makes belongs to its directory's owner.
type Writer struct {
	// Roots are the only directories, with all below them, that it changes.
	Roots []string
	// Tag is part of the names of temporary files and of what is moved aside. A
	// Writer with the same Tag replaces the temporary file that a killed one left.
	Tag string
	// MovedAside lists the new paths of what was in the way.
	MovedAside []string

	modes map[string]uint32 // to set at Close
}

// dir opens a directory in which its owner may do anything.
func (w *Writer) dir(path string, create bool) (int, error) {
	fd, err := open(path, unix.O_PATH|unix.O_DIRECTORY)
	if !place.WithinAny(path, w.Roots) {
		return fd, err
	}
	if errors.Is(err, unix.EACCES) || Missing(err) && create {
		if err = w.makeWay(path, create); err == nil {
			fd, err = open(path, unix.O_PATH|unix.O_DIRECTORY)
		}
	}
	if err == nil {
		w.allow(fd, path, 0o700)
	}
	return fd, err
}

func (w *Writer) makeWay(path string, create bool) error {
	parent, err := w.dir(filepath.Dir(path), create)
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	if !create {
		return nil
	}
	// To look first would take a directory that another makes meanwhile for something in the way.
	name := filepath.Base(path)
	if err = unix.Mkdirat(parent, name, 0o777); errors.Is(err, unix.EEXIST) {
		if st, _ := Lstat(path); st.Mode&unix.S_IFMT == unix.S_IFDIR {
			return nil
		}
		if err := w.MoveAside(path); err != nil {
			return err
		}
		err = unix.Mkdirat(parent, name, 0o777)
	}
	if err == nil {
		err = own(parent, name)
	}
	return failure("mkdir", path, err)
}

// allow gives the owner of fd the permissions in bits until Close. If it cannot,
// whatever needed them fails and says so.
func (w *Writer) allow(fd int, path string, bits uint32) {
	var st unix.Stat_t
	if os.Geteuid() == 0 || unix.Fstat(fd, &st) != nil || st.Mode&bits == bits || chmod(fd, st.Mode|bits) != nil {
		return
	}
	if _, set := w.modes[path]; !set {
		w.setAtClose(path, st.Mode)
	}
}

func (w *Writer) setAtClose(path string, mode uint32) {
	if w.modes == nil {
		w.modes = map[string]uint32{}
	}
	w.modes[path] = mode
}

// chmod goes through /proc, since fchmod refuses a descriptor from O_PATH.
func chmod(fd int, mode uint32) error {
	return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode&permissions)
}

func own(dir int, name string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	var st unix.Stat_t
	if err := unix.Fstat(dir, &st); err != nil || st.Uid == 0 && st.Gid == 0 {
		return err
	}
	return unix.Fchownat(dir, name, int(st.Uid), int(st.Gid), unix.AT_SYMLINK_NOFOLLOW)
}

// Unlock lets the owner read the file or directory at path until Close, and
// reports whether that took a change of mode.
func (w *Writer) Unlock(path string) bool {
	before := len(w.modes)
	if parent, err := w.dir(filepath.Dir(path), false); err == nil {
		unix.Close(parent)
	}
	if fd, err := w.dir(path, false); err == nil {
		unix.Close(fd)
	} else if fd, err := open(path, unix.O_PATH); err == nil {
		if place.WithinAny(path, w.Roots) {
			w.allow(fd, path, 0o400)
		}
		unix.Close(fd)
	}
	return len(w.modes) > before
}

// TrueMode returns the mode that name in dir, which now has mode, will have after Close.
func (w *Writer) TrueMode(dir, name string, mode uint32) uint32 {
	if len(w.modes) == 0 {
		return mode
	}
	if original, ok := w.modes[filepath.Join(dir, name)]; ok {
		return original
	}
	return mode
}

// Close closes again what was opened up, deepest first.
func (w *Writer) Close() (err error) {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(w.modes))) {
		fd, openErr := open(path, unix.O_PATH)
		if openErr == nil {
			err = errors.Join(err, failure("chmod", path, chmod(fd, w.modes[path])))
			unix.Close(fd)
		}
	}
	w.modes = nil
	return err
}

// in calls do with path's directory and last name.
func (w *Writer) in(op, path string, create bool, do func(dir int, name string) error) error {
	if !place.WithinAny(path, w.Roots) || path != filepath.Clean(path) {
		return failure(op, path, unix.EXDEV)
	}
	dir, err := w.dir(filepath.Dir(path), create)
	if err != nil {
		return err
	}
	defer unix.Close(dir)
	return failure(op, path, do(dir, filepath.Base(path)))
}

// Mkdir makes path a directory with this mode, if it is not one yet.
func (w *Writer) Mkdir(path string, mode uint32) error {
	fd, err := w.dir(path, true)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if delete(w.modes, path); mode&0o700 != 0o700 {
		w.setAtClose(path, mode)
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && st.Mode&permissions == mode&permissions|0o700 {
		return nil
	}
	return failure("chmod", path, chmod(fd, mode|0o700))
}

// Write puts a file of this st_mode at path: a regular one with content, a link
// to content, or a FIFO. modified is its mtime in nanoseconds, or 0 for now.
func (w *Writer) Write(path string, mode uint32, content io.Reader, modified int64) error {
	return w.in("write", path, true, func(dir int, name string) error {
		temporary := OwnPrefix + w.Tag
		_ = unix.Unlinkat(dir, temporary, 0) // there is rarely one
		err := create(dir, temporary, mode, content)
		if err == nil {
			err = own(dir, temporary)
		}
		if t := unix.NsecToTimespec(modified); err == nil && modified != 0 {
			err = unix.UtimesNanoAt(dir, temporary, []unix.Timespec{t, t}, unix.AT_SYMLINK_NOFOLLOW)
		}
		if err == nil {
			err = unix.Renameat(dir, temporary, dir, name)
		}
		if errors.Is(err, unix.EISDIR) {
			if err = w.MoveAside(path); err == nil {
				err = unix.Renameat(dir, temporary, dir, name)
			}
		}
		if err != nil {
			_ = unix.Unlinkat(dir, temporary, 0) // the first error is the one to tell
		}
		return err
	})
}

// Create makes a regular file, which appears with all of its content. The error
// wraps fs.ErrExist if there is one already.
func (w *Writer) Create(path string, mode uint32, content io.Reader) error {
	return w.in("create", path, false, func(dir int, name string) error {
		temporary := OwnPrefix + w.Tag
		defer unix.Unlinkat(dir, temporary, 0) //nolint:errcheck // it may not have been made
		if err := cmp.Or(create(dir, temporary, mode, content), own(dir, temporary)); err != nil {
			return err
		}
		return unix.Linkat(dir, temporary, dir, name, 0)
	})
}

// Edit opens a regular file for reading and writing, whatever its mode.
func (w *Writer) Edit(path string) (*os.File, error) {
	if fd, err := open(path, unix.O_PATH); err == nil {
		if place.WithinAny(path, w.Roots) {
			w.allow(fd, path, 0o600)
		}
		unix.Close(fd)
	}
	f, _, err := openRegular(path, unix.O_RDWR)
	return f, err
}

// Rename moves what is at from, on one file system.
func (w *Writer) Rename(from, to string) error {
	w.Unlock(from) // a directory's .. changes
	return w.in("rename", from, false, func(fromDir int, fromName string) error {
		return w.in("rename to", to, true, func(dir int, name string) error { return unix.Renameat(fromDir, fromName, dir, name) })
	})
}

// create sets no setuid bit: the file may be a jail's, and its new owner root.
func create(dir int, name string, mode uint32, content io.Reader) error {
	switch mode & unix.S_IFMT {
	case unix.S_IFLNK:
		target, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		return unix.Symlinkat(string(target), dir, name)
	case unix.S_IFIFO:
		return unix.Mkfifoat(dir, name, mode&0o777)
	}
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	f := os.NewFile(uintptr(fd), name)
	if _, err = io.Copy(f, content); err == nil {
		err = unix.Fchmod(fd, mode&0o777)
	}
	if closeErr := f.Close(); err == nil {
		err = closeErr
	}
	if cause, ok := errors.AsType[unix.Errno](err); ok {
		return cause // without the temporary name
	}
	return err
}

// Remove deletes the file at path, if there is one. A directory stays.
func (w *Writer) Remove(path string) error {
	err := w.in("remove", path, false, func(dir int, name string) error { return unix.Unlinkat(dir, name, 0) })
	if Missing(err) || errors.Is(err, unix.EISDIR) {
		return nil
	}
	return err
}

// Rmdir deletes the directory at path, if there is one and it is empty.
func (w *Writer) Rmdir(path string) error {
	err := w.in("remove", path, false, func(dir int, name string) error { return unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) })
	if err == nil {
		delete(w.modes, path)
	}
	if Missing(err) || errors.Is(err, unix.ENOTEMPTY) {
		return nil
	}
	return err
}

// MoveAside gives what is at path a new name beside it, if there is anything but
// an empty directory, which it removes.
func (w *Writer) MoveAside(path string) error {
	err := w.in("rename", path, false, func(dir int, name string) error {
		if unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) == nil {
			delete(w.modes, path)
			return nil
		}
		const longest = 200 // leaves room for the rest in a name of 255 bytes
		aside := name[:min(len(name), longest)] + "." + w.Tag
		var st unix.Stat_t
		for unix.Fstatat(dir, aside, &st, unix.AT_SYMLINK_NOFOLLOW) == nil {
			aside += "~"
		}
		err := unix.Renameat(dir, name, dir, aside)
		if err == nil {
			w.MovedAside = append(w.MovedAside, filepath.Join(filepath.Dir(path), aside))
			delete(w.modes, path)
		}
		return err
	})
	if Missing(err) {
		return nil
	}
	return err
}
