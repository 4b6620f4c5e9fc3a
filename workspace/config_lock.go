package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/poll"
	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// lockText marks a lock file of git's as ours. Every run that needs it holds a
// shared flock on it, and the last one removes it.
const lockText = "# Held by swarph-jail while a jail runs, because this configuration holds a token.\n" +
	"# If none runs, `swarph-jail gc` removes it.\n"

// holdLock returns nil if no lock is needed: the file system is read-only, or the
// directory is gone.
func holdLock(path string) (*os.File, error) {
	f, err := takeLock(path, 2*time.Second) // git holds its own for milliseconds
	switch {
	case err == nil || errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrNotExist):
		return f, nil
	case errors.Is(err, fs.ErrExist):
		return nil, hint.With(fmt.Errorf("%s is in the way of hiding the token in that configuration", path),
			"if no git is running, remove it: rm "+hostile.Quote(path))
	}
	return nil, hint.With(fmt.Errorf("cannot keep the token in the repository's configuration hidden: %w", err),
		"take the token out of that file, or pass --no-guard to show it")
}

// takeLock returns fs.ErrExist if another's lock outlasts its patience.
func takeLock(path string, patience time.Duration) (f *os.File, err error) {
	if !poll.Until(patience, func() bool {
		if err = unlessExists(createFile(path, lockText)); err == nil {
			f = joinLock(path)
		}
		return f != nil || err != nil
	}) {
		return nil, fs.ErrExist
	}
	return f, err
}

// joinLock returns nil unless the file is ours and still in place.
func joinLock(path string) *os.File {
	f, _, err := nolink.Open(path)
	if err != nil {
		return nil
	}
	text := make([]byte, len(lockText)+1)
	n, _ := f.Read(text)
	if string(text[:n]) != lockText || unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil || !isStillAt(f, path) {
		f.Close()
		return nil
	}
	return f
}

func releaseLock(f *os.File) {
	defer f.Close()
	path, _ := os.Readlink(proc.FD(int(f.Fd()))) // the repository may have been moved
	if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && isStillAt(f, path) {
		removeFile(path)
	}
}

// lockConfig keeps git from writing a configuration file until unlock is called.
// A lock that is in the way for long is a jail's or one of ours, and is passed over.
func lockConfig(path string) (unlock func()) {
	f, err := takeLock(path+".lock", time.Second)
	if err != nil {
		return func() {}
	}
	return func() { releaseLock(f) }
}
