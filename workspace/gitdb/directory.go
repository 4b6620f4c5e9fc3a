package gitdb

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// ErrLocked says that git's lock file is in the way. The error names it.
var ErrLocked = errors.New("a git command is running, or one that was killed left this file")

// A directory is one that was reached through no link, to write in.
type directory struct {
	fd   int
	path string
	stat unix.Stat_t
}

func openDirectory(path string) (directory, error) { return openDirectoryAt(unix.AT_FDCWD, path, path) }

func openDirectoryAt(parent int, name, path string) (d directory, err error) {
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	d.path = path
	if d.fd, err = unix.Openat2(parent, name, &how); isLink(err) {
		return d, fmt.Errorf("%s is or lies behind a symbolic link, through which no ref is written", path)
	} else if err != nil {
		return d, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	if err := unix.Fstat(d.fd, &d.stat); err != nil {
		d.close()
		return d, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return d, nil
}

func isLink(err error) bool { return errors.Is(err, unix.ELOOP) }

func (d directory) close() { unix.Close(d.fd) }

func (d directory) open(name string) (directory, error) {
	return openDirectoryAt(d.fd, name, path.Join(d.path, name))
}

func (d directory) failure(op, name string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path.Join(d.path, name), Err: err}
}

// giveOwner gives a file that root made in d to d's owner, whose git must go on working.
func (d directory) giveOwner(fd int) error {
	if os.Geteuid() != 0 || d.stat.Uid == 0 {
		return nil
	}
	return unix.Fchown(fd, int(d.stat.Uid), int(d.stat.Gid))
}

// makeAll opens a directory below d, and creates what is missing like its parent.
func (d directory) makeAll(name string) (directory, error) {
	first, rest, deeper := strings.Cut(name, "/")
	err := unix.Mkdirat(d.fd, first, 0o777)
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return directory{}, d.failure("mkdir", first, err)
	}
	made := err == nil
	child, err := d.open(first)
	if err != nil {
		return directory{}, err
	}
	if made {
		_ = unix.Fchmod(child.fd, d.stat.Mode&0o2777) // for a repository that a group shares; not every file system can
		if err := d.giveOwner(child.fd); err != nil {
			child.close()
			return directory{}, d.failure("chown", first, err)
		}
		child.stat = d.stat
	}
	if !deeper {
		return child, nil
	}
	defer child.close()
	return child.makeAll(rest)
}

// inParentOf calls do with the directory of name, which it creates if asked to, and name's last part.
func (d directory) inParentOf(name string, create bool, do func(dir directory, base string) error) error {
	open := d.open
	if create {
		open = d.makeAll
	}
	dir, err := open(path.Dir(name))
	if err != nil {
		return err
	}
	defer dir.close()
	return do(dir, path.Base(name))
}

// temporaryFor ends as a lock file does, so that git passes over one that a kill leaves,
// and the next undo removes it. No ref has a ~, so it is no ref's lock.
func temporaryFor(name string) string { return name + "~.lock" }

// replace puts a new file at name in one step, also in place of a link or of empty directories.
func (d directory) replace(name string, data []byte) error {
	temporary := temporaryFor(name)
	_ = unix.Unlinkat(d.fd, temporary, 0)
	fd, err := unix.Openat(d.fd, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o666)
	if err != nil {
		return d.failure("create", temporary, err)
	}
	f := os.NewFile(uintptr(fd), path.Join(d.path, temporary))
	_, err = f.Write(data)
	if err = cmp.Or(err, d.giveOwner(fd), f.Sync(), f.Close()); err == nil {
		if err = unix.Renameat(d.fd, temporary, d.fd, name); errors.Is(err, unix.EISDIR) {
			d.removeEmpty(name, 32)
			err = unix.Renameat(d.fd, temporary, d.fd, name)
		}
	}
	if err != nil {
		_ = unix.Unlinkat(d.fd, temporary, 0)
	}
	return d.failure("write", name, err)
}

// removeEmpty removes name if it holds only directories, as deleted refs leave them.
func (d directory) removeEmpty(name string, depth int) {
	if child, err := d.open(name); err == nil {
		f := os.NewFile(uintptr(child.fd), child.path)
		if names, err := f.Readdirnames(maxLooseRefs); err == nil && depth > 0 {
			for _, name := range names {
				child.removeEmpty(name, depth-1)
			}
		}
		f.Close()
	}
	_ = unix.Unlinkat(d.fd, name, unix.AT_REMOVEDIR)
}

// remove leaves no file at name.
func (d directory) remove(name string) error {
	if err := unix.Unlinkat(d.fd, name, 0); !isAbsent(err) && !errors.Is(err, unix.EISDIR) {
		return d.failure("remove", name, err)
	}
	return nil
}

// Our lock files are read-only, which git's never are, and we hold a flock on
// them. So one that we left when we were killed can be told from any other.
const lockMode = 0o400

// locked calls do while it holds git's lock on name. It waits a second for it.
func (d directory) locked(name string, do func() error) error {
	name += ".lock"
	for range 100 {
		fd, err := unix.Openat(d.fd, name, unix.O_RDONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, lockMode)
		if errors.Is(err, unix.EEXIST) {
			time.Sleep(10 * time.Millisecond) // also lets one of ours that has just made it take its flock
			d.removeAbandoned(name)
			continue
		} else if err != nil {
			return d.failure("create", name, err)
		}
		_ = unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) // where there is no flock, no lock is ever taken for abandoned
		if err = d.failure("chown", name, d.giveOwner(fd)); err == nil {
			err = do()
		}
		return cmp.Or(err, d.remove(name), unix.Close(fd))
	}
	return d.failure("lock", name, ErrLocked)
}

func (d directory) removeAbandoned(name string) {
	fd, err := unix.Openat(d.fd, name, readFlags|unix.O_NOFOLLOW, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) == nil && unix.Fstat(fd, &st) == nil &&
		st.Mode == unix.S_IFREG|lockMode && st.Size == 0 && st.Nlink > 0 {
		_ = unix.Unlinkat(d.fd, name, 0)
	}
}
