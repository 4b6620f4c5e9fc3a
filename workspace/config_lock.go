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
	const patience = 2 * time.Second // git holds its own for milliseconds
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		err := createFile(path, lockText)
		if errors.Is(err, unix.EROFS) || errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, hint.With(fmt.Errorf("cannot keep the token in the repository's configuration hidden: %w", err),
				"take the token out of that file, or pass --no-guard to show it")
		}
		if f := joinLock(path); f != nil {
			return f, nil
		}
	}
	return nil, hint.With(fmt.Errorf("%s is in the way of hiding the token in that configuration", path),
		"if no git is running, remove it: rm "+hostile.Quote(path))
}

// joinLock returns nil unless the file is ours and still in place.
func joinLock(path string) *os.File {
	f, _, err := nolink.Open(path)
	if err != nil {
		return nil
	}
	text := make([]byte, len(lockText)+1)
	n, _ := f.Read(text)
	if string(text[:n]) != lockText || unix.Flock(int(f.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil || !linked(f, path) {
		f.Close()
		return nil
	}
	return f
}

func releaseLock(f *os.File) {
	defer f.Close()
	path, _ := os.Readlink(proc.FD(int(f.Fd()))) // the repository may have been moved
	if unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil || !linked(f, path) {
		return
	}
	removeFile(path)
}

// lockConfig keeps git from writing a configuration file until unlock is called.
// A lock that is in the way for long is a jail's or one of ours, and is passed over.
func lockConfig(path string) (unlock func()) {
	const patience = time.Second
	lock := path + ".lock"
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if err := createFile(lock, lockText); err != nil && !errors.Is(err, fs.ErrExist) {
			break
		}
		if f := joinLock(lock); f != nil {
			return func() { releaseLock(f) }
		}
	}
	return func() {}
}
