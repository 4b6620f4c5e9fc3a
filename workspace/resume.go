package workspace

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// A LateCheck is that of a run whose supervisor was killed.
type LateCheck struct {
	Run     string
	Reports []Report
}

// An EndTime returns a time by which a run's jail had ended, or false if it may
// still be writing.
type EndTime func(run string) (time.Time, bool)

// Resume does the checks that killed supervisors left undone. It finds a workspace
// that has been renamed if that is the current directory.
func Resume(stateDir string, endTime EndTime) ([]LateCheck, error) {
	dir, err := os.Open(pendingDir(stateDir))
	if err != nil {
		return nil, nil // no guard has been here; a run reports a state folder that is unusable
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var checks []LateCheck
	for _, name := range names {
		if p, ok := parsePendingName(name); ok && !isLocked(dir, p.offset) {
			check, failure := resume(stateDir, name, endTime)
			if err = errors.Join(err, failure); check.Run != "" {
				checks = append(checks, check)
			}
		}
	}
	return checks, err
}

func resume(stateDir, name string, endTime EndTime) (LateCheck, error) {
	path := filepath.Join(pendingDir(stateDir), name)
	f, err := os.OpenFile(path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return LateCheck{}, nil
	} else if err != nil {
		return LateCheck{}, err
	}
	defer f.Close()
	// Waiting for another command that is at it keeps a new run from taking what
	// is about to be held for the operator's own.
	if err := unix.Flock(int(f.Fd()), unix.LOCK_EX); err != nil || !isStillAt(f, path) {
		return LateCheck{}, err
	}
	data, err := io.ReadAll(f)
	if err != nil {
		return LateCheck{}, err
	}
	b, err := decodeBaseline(data, stateDir, samePath)
	if errors.Is(err, errTruncated) { // killed before its jail was built
		return LateCheck{}, os.Remove(path)
	} else if err != nil {
		return LateCheck{}, fmt.Errorf("%s: %w", path, err)
	}
	ended, ok := endTime(b.run)
	if !ok {
		return LateCheck{}, nil
	}
	cwd, _ := unix.Getwd() // with none, the workspace is where it was
	c := newChecker(b.movedTo(cwd))
	for _, lock := range c.locks {
		if f := joinLock(lock); f != nil {
			releaseLock(f)
		}
	}
	c.ended = ended.UnixNano()
	c.checkAll()
	c.cleanUp(func() { err = os.Remove(path) })
	return LateCheck{b.run, c.reports}, err
}
