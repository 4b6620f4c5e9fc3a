package renew

import (
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// recheck covers what notices and timers miss: another machine's write to a
	// network home, and time spent suspended.
	recheck = 30 * time.Second
	// poll is for a directory that cannot be watched, such as one that is gone.
	poll = time.Second
	// rest lets a writer in place finish, and bounds what the login's busy
	// neighbours cost.
	rest = 50 * time.Millisecond
)

// watch sends on changes once at first, and then whenever the file at path has
// changed, until closed is.
//
// It uses dnotify. Of inotify instances a user has only 128, which is fewer than
// jails, and a process that holds one takes longer to exit than a jail to launch.
func watch(path string, changes chan<- struct{}, closed <-chan struct{}) {
	notices := make(chan os.Signal, 1)
	signal.Notify(notices, unix.SIGIO)
	defer signal.Stop(notices)
	for last := (version{size: -1}); ; {
		pause := recheck
		near, nearErr := notify(filepath.Dir(path))
		far, farErr := notify(filepath.Dir(resolve(path)))
		if nearErr != nil || farErr != nil {
			pause = poll
		}
		if now := versionOf(path); now != last {
			last = now
			select {
			case changes <- struct{}{}:
			default:
			}
		}
		select {
		case <-closed:
		case <-notices:
		case <-time.After(pause):
		}
		near.Close()
		far.Close()
		select {
		case <-closed:
			return
		case <-time.After(rest):
		}
	}
}

// notify asks for one SIGIO at the next change in dir, unless the file that it
// returns is closed first.
func notify(dir string) (*os.File, error) {
	const modify, create, remove = 0x2, 0x4, 0x8 // DN_*; a rename counts as the last two
	f, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err == nil { // or the signal would be for this thread, which may end
		_, err = unix.FcntlInt(f.Fd(), unix.F_SETOWN, os.Getpid())
	}
	if err == nil {
		_, err = unix.FcntlInt(f.Fd(), unix.F_NOTIFY, modify|create|remove)
	}
	return f, err
}

// A version tells one state of a file from the next. A missing file's is zero.
type version struct {
	inode   uint64
	size    int64
	changed unix.Timespec
}

func versionOf(path string) version {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return version{}
	}
	return version{st.Ino, st.Size, st.Ctim}
}
