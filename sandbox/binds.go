package sandbox

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// sendBindMounts sends PID 1 a detached mount for each bind from the host. When root
// launches, the jail's uid can neither reach root's files nor id-map them.
func (j *Jail) sendBindMounts(list []specs.Mount) error {
	maps := idmaps{isolation: j.isolation, made: map[owner]int{}}
	defer maps.close()
	host, err := mounts.OpenHost(maps.userns)
	if err != nil {
		return err
	}
	defer host.Close()
	for _, m := range list {
		if !mounts.FromHost(m) {
			continue
		}
		detached, err := host.CloneMount(m)
		if err == nil {
			err = j.control.SendFD(detached)
			unix.Close(detached)
		} else if errors.Is(err, unix.ENOENT) { // PID 1 knows whether it can do without
			err = j.control.SendMissing()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type owner struct{ uid, gid uint32 }

// idmaps makes the user namespaces that describe id-mapped mounts: each shows
// one owner's files as those of the jail's host uid.
type idmaps struct {
	isolation Isolation
	made      map[owner]int
}

func (m *idmaps) userns(uid, gid uint32) (int, error) {
	if fd, ok := m.made[owner{uid, gid}]; ok {
		return fd, nil
	}
	// Only a process can make a user namespace. This one is killed at once, but
	// its namespace can be opened until it is reaped.
	pid, err := startSelf(nil, &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER})
	if err != nil {
		return -1, fmt.Errorf("cannot create a user namespace: %w", err)
	}
	_ = unix.Kill(pid, unix.SIGKILL) // our own child cannot refuse
	defer reap(pid)
	iso := m.isolation
	iso.UID, iso.GID = int(uid), int(gid)
	if err := writeIDMaps(pid, iso); err != nil {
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
