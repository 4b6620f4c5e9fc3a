// Package dirwatch says when something may have changed in a directory.
//
//	w := dirwatch.New()
//	defer w.Close()
//	for {
//		w.Arm(dirwatch.Created, dir)
//		look(dir)
//		<-w.C
//	}
//
// It uses dnotify. Of inotify instances a user has only 128, which is fewer than
// jails, and a process that holds one takes longer to exit than a jail to launch.
// A notice does not say what changed, and wakes every Watch of the process.
package dirwatch

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// Events is a set of the kernel's DN_ flags.
type Events int

// A rename counts as a removal and a creation.
const (
	Modified Events = 0x2
	Created  Events = 0x4
	Removed  Events = 0x8
)

// A Watch is for one goroutine.
type Watch struct {
	C    chan os.Signal
	dirs []int
}

// New returns a Watch that is not yet armed.
func New() *Watch {
	w := &Watch{C: make(chan os.Signal, 1)}
	signal.Notify(w.C, unix.SIGIO)
	return w
}

// Arm asks for a notice of the next of events in each of dirs, in place of what
// was asked before. If it returns false, one cannot be watched and must be polled.
func (w *Watch) Arm(events Events, dirs ...string) bool {
	w.disarm()
	all := true
	for _, dir := range dirs {
		if w.arm(events, dir) != nil {
			all = false
		}
	}
	return all
}

func (w *Watch) arm(events Events, dir string) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	w.dirs = append(w.dirs, fd)
	// Without an owner, the signal would be for this thread, which may end.
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETOWN, os.Getpid()); err != nil {
		return err
	}
	_, err = unix.FcntlInt(uintptr(fd), unix.F_NOTIFY, int(events))
	return err
}

func (w *Watch) disarm() {
	for _, fd := range w.dirs {
		unix.Close(fd)
	}
	w.dirs = w.dirs[:0]
}

// Close ends the notices.
func (w *Watch) Close() {
	w.disarm()
	signal.Stop(w.C)
}
