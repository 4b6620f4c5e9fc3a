package fork

import (
	"time"

	"golang.org/x/sys/unix"
)

// A stamp changes whenever a file does, once it has settled.
type stamp struct {
	size, changed int64
	inode         uint64
}

func stampOf(st *unix.Stat_t) stamp { return stamp{st.Size, st.Ctim.Nano(), st.Ino} }

// A file or a directory can change again within one tick of the clock, and keep its stamp.
const (
	tick       = 20 * time.Millisecond
	coarseTick = 2*time.Second + tick // where the file system keeps only whole seconds, or even ones
)

func tickAfter(changed int64) time.Duration {
	if changed%int64(time.Second) == 0 {
		return coarseTick
	}
	return tick
}

// settled reports whether any change after that time gives the file another stamp.
func (s stamp) settled(at time.Time) bool {
	return at.Sub(time.Unix(0, s.changed)) >= tickAfter(s.changed)
}
