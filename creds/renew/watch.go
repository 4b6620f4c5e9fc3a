package renew

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// recheck covers what inotify and timers miss: another machine's write to a
	// network home, and time spent suspended.
	recheck = 30 * time.Second
	// poll is for when there is no watch. A user may by default have only 128
	// inotify instances, which is fewer than jails.
	poll = time.Second
)

// A watch says when a login may have changed.
type watch struct {
	events chan struct{}
	fd     int
	file   *os.File // nil without inotify
	names  sync.Map // of the login, among its busy neighbours
}

func newWatch() *watch {
	w := &watch{events: make(chan struct{}, 1)}
	var err error
	if w.fd, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK); err == nil {
		w.file = os.NewFile(uintptr(w.fd), "inotify")
		go w.read()
	}
	return w
}

// arm watches the files at paths as they are now, and returns how long the
// caller may go without looking for itself.
func (w *watch) arm(paths ...string) time.Duration {
	if w.file == nil {
		return poll
	}
	pause := recheck
	for _, path := range paths {
		w.names.Store(filepath.Base(path), true)
		const inDir = unix.IN_CLOSE_WRITE | unix.IN_MOVE | unix.IN_DELETE | unix.IN_MOVE_SELF
		_, dirErr := unix.InotifyAddWatch(w.fd, filepath.Dir(path), inDir)
		// A lease, which a nested jail follows, is written through another name and
		// never closed.
		_, fileErr := unix.InotifyAddWatch(w.fd, path, unix.IN_MODIFY)
		if dirErr != nil || fileErr != nil {
			pause = poll
		}
	}
	return pause
}

func (w *watch) read() {
	buf := make([]byte, 4096)
	for {
		n, err := w.file.Read(buf)
		if err != nil {
			return
		}
		if w.concerns(buf[:n]) {
			time.Sleep(20 * time.Millisecond) // let a writer in place finish
			select {
			case w.events <- struct{}{}:
			default:
			}
		}
	}
}

// concerns reports whether any of the kernel's events is about more than a
// neighbour of the login.
func (w *watch) concerns(events []byte) bool {
	for len(events) > 0 {
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[unix.SizeofInotifyEvent-4:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		if _, ours := w.names.Load(name); ours || name == "" {
			return true
		}
		events = events[end:]
	}
	return false
}

func (w *watch) close() {
	if w.file != nil {
		w.file.Close()
	}
}
