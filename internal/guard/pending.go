package guard

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A pending check is a file in the state folder that holds a run's baseline. Its
// name starts with a number, and the supervisor locks that byte of the directory.
// So one system call for each file finds those whose supervisor is gone, without
// opening any. The name goes on with the run's start, and a mark for each of its
// directories.
type pending struct {
	dir  int
	name string
}

func pendingDir(stateDir string) string { return filepath.Join(stateDir, "guard") }

func byteAt(offset int64, kind int16) *unix.Flock_t {
	return &unix.Flock_t{Type: kind, Start: offset, Len: 1}
}

func mark(dir string) string { return digest([]byte(dir))[:8] }

// contested returns a test for whether a file has changed since another run,
// which is still unchecked, became able to write to it.
func contested(stateDir string) func(path string) bool {
	since := map[string]int64{}                    // by mark
	entries, _ := os.ReadDir(pendingDir(stateDir)) // keep reports a folder that is unusable
	for _, e := range entries {
		fields := strings.Split(e.Name(), ".")
		for _, m := range fields[min(2, len(fields)):] {
			began, _ := strconv.ParseInt(fields[1], 16, 64)
			if earliest, ok := since[m]; !ok || began < earliest {
				since[m] = began
			}
		}
	}
	return func(path string) bool {
		for dir := path; len(since) > 0 && len(dir) > 1; dir = filepath.Dir(dir) {
			if began, ok := since[mark(dir)]; ok && changedAt(path) >= began {
				return true
			}
		}
		return false
	}
}

func keep(stateDir string, b *baseline) (*pending, error) {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC
	path := pendingDir(stateDir)
	dir, err := unix.Open(path, flags, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return nil, err
		}
		dir, err = unix.Open(path, flags, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	offset := rand.Int64N(1 << 62)
	p := &pending{dir, fmt.Sprintf("%x.%x", offset, b.began)}
	const maxMarks = 20 // that fit in a name
	for _, dir := range b.scope.Dirs[:min(len(b.scope.Dirs), maxMarks)] {
		p.name += "." + mark(dir)
	}
	if err = unix.FcntlFlock(uintptr(dir), unix.F_OFD_SETLK, byteAt(offset, unix.F_RDLCK)); err == nil {
		err = createAt(dir, p.name, b.encode(), 0o600)
	}
	if err != nil {
		p.drop()
		return nil, &fs.PathError{Op: "write", Path: filepath.Join(path, p.name), Err: err}
	}
	return p, nil
}

func (p *pending) drop() {
	_ = unix.Unlinkat(p.dir, p.name, 0) // at worst the check is done twice
	unix.Close(p.dir)
}

// An Orphan is the check of a run whose supervisor was killed.
type Orphan struct {
	Run     string
	Reports []Report
}

// Resume does the checks that killed supervisors left undone. It leaves those
// for later whose jail, by ended's account, may still be writing.
func Resume(stateDir string, ended func(run string) bool) ([]Orphan, error) {
	dir, err := os.Open(pendingDir(stateDir))
	if err != nil {
		return nil, nil // no guard has been here; a run reports a state folder that is unusable
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var orphans []Orphan
	for _, name := range names {
		number, _, _ := strings.Cut(name, ".")
		offset, notOurs := strconv.ParseInt(number, 16, 64)
		lock := byteAt(offset, unix.F_WRLCK)
		if notOurs != nil || unix.FcntlFlock(dir.Fd(), unix.F_OFD_GETLK, lock) != nil || lock.Type != unix.F_UNLCK {
			continue
		}
		orphan, failure := adopt(filepath.Join(dir.Name(), name), ended)
		if err = errors.Join(err, failure); len(orphan.Reports) > 0 {
			orphans = append(orphans, orphan)
		}
	}
	return orphans, err
}

func adopt(path string, ended func(run string) bool) (Orphan, error) {
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return Orphan{}, nil
	} else if err != nil {
		return Orphan{}, err
	}
	defer f.Close()
	// Waiting for another command that is at it keeps a new run from taking what
	// is about to be disarmed for the operator's own.
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX); err != nil || !linked(f) {
		return Orphan{}, err
	}
	data, err := io.ReadAll(f)
	if err != nil {
		return Orphan{}, err
	}
	before, err := decodeBaseline(data)
	switch {
	case errors.Is(err, errTruncated): // killed before its jail was built
		return Orphan{}, os.Remove(path)
	case err != nil:
		return Orphan{}, fmt.Errorf("%s: %w", path, err)
	case !ended(before.run):
		return Orphan{}, nil
	}
	for _, lock := range before.locks {
		if f := joinLock(lock); f != nil {
			releaseLock(f)
		}
	}
	orphan := Orphan{before.run, before.check()}
	return orphan, os.Remove(path)
}
