package guard

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// Closing an inotify instance makes a process wait for milliseconds, and a user
// may have only 128. So a run polls while it is young, or if none is left.
const (
	pollEvery  = 100 * time.Millisecond
	pollsFirst = 20
)

// A watcher puts back the mounts that the kernel drops when the host renames
// over the files beneath.
type watcher struct {
	seen    map[string]identity
	restore func(path string) error
	quit    chan struct{}
}

func watch(planned map[string]identity, restore func(string) error) *watcher {
	w := &watcher{seen: planned, restore: restore, quit: make(chan struct{})}
	go w.run()
	return w
}

// stop does not wait: restoring a mount in a jail that has ended does nothing.
func (w *watcher) stop() { close(w.quit) }

func (w *watcher) run() {
	var events <-chan struct{}
	for polls := 1; ; polls++ {
		if polls == pollsFirst {
			events = w.subscribe()
		}
		var tick <-chan time.Time
		if settled := polls > 1 && w.mend(); !settled || events == nil {
			tick = time.After(pollEvery)
		}
		select {
		case <-w.quit:
			return
		case <-events:
		case <-tick:
		}
	}
}

// mend reports whether every mount is in place.
func (w *watcher) mend() bool {
	settled := true
	for path, was := range w.seen {
		is := identify(path)
		if is == was {
			continue
		}
		if is == (identity{}) || w.restore(path) == nil {
			w.seen[path] = is
		} else {
			settled = false
		}
	}
	return settled
}

// subscribe returns a channel that is ready after a name appears beside one of
// the paths, or nil.
func (w *watcher) subscribe() <-chan struct{} {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil
	}
	for path := range w.seen {
		if _, err := unix.InotifyAddWatch(fd, filepath.Dir(path), unix.IN_CREATE|unix.IN_MOVED_TO); err != nil {
			unix.Close(fd)
			return nil
		}
	}
	inotify, events := os.NewFile(uintptr(fd), "inotify"), make(chan struct{}, 1)
	go func() {
		<-w.quit
		inotify.Close()
	}()
	go func() {
		for buf := make([]byte, 4096); ; {
			if _, err := inotify.Read(buf); err != nil {
				return
			}
			select {
			case events <- struct{}{}:
			default:
			}
		}
	}()
	return events
}
