package sandbox

import (
	"fmt"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
)

type owner struct{ uid, gid uint32 }

// idmaps makes the user namespaces that describe id-mapped mounts: each shows
// one owner's files as those of the jail's host uid.
type idmaps struct {
	walls Walls
	made  map[owner]int
}

func (m *idmaps) userns(uid, gid uint32) (int, error) {
	if fd, ok := m.made[owner{uid, gid}]; ok {
		return fd, nil
	}
	// Only a process can make a user namespace. Killed at once, this one lends
	// its namespace until it is reaped.
	pid, err := startSelf(nil, &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER})
	if err != nil {
		return -1, fmt.Errorf("cannot create a user namespace: %w", err)
	}
	_ = unix.Kill(pid, unix.SIGKILL) // our own child cannot refuse
	defer reap(pid)
	w := m.walls
	w.UID, w.GID = int(uid), int(gid)
	if err := writeIDMaps(pid, w); err != nil {
		return -1, err
	}
	fd, err := unix.Open(proc.Path(pid, "ns/user"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("cannot open a user namespace: %w", err)
	}
	m.made[owner{uid, gid}] = fd
	return fd, nil
}

func (m *idmaps) close() {
	for _, fd := range m.made {
		unix.Close(fd)
	}
}
