package mounts

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
)

// Root is a root file system that Build made.
type Root struct {
	// Leases are the list's Lease files, in order, open for writing. The caller
	// closes them.
	Leases []int

	mu      sync.Mutex // guards paths, once Build has returned
	paths   walker
	list    []specs.Mount
	leaseFS int // the tmpfs that holds the leases, or -1
}

// A Source returns a detached copy of what a bind from the host shows, for the
// caller to close. Build asks for one at a time: past 64 open descriptors, a
// process with threads waits milliseconds for the kernel to grow its table.
type Source func(specs.Mount) (detached int, err error)

// Build carries out list in a new tmpfs, makes that the read-only root of the
// mount namespace, and drops the old root. After a failure the namespace must
// not be used.
func Build(list []specs.Mount, contents Contents, source Source) (*Root, error) {
	defer unix.Umask(unix.Umask(0))
	fd, err := attachTmpfs("/")
	if err != nil {
		return nil, err
	}
	r := &Root{paths: walker{root: fd}, list: list, leaseFS: -1}
	defer r.paths.closeAll()
	var gone []string // the Optional mounts that are left out
	for i, m := range list {
		if place.WithinAny(m.Destination, gone) {
			skip(m, source)
			continue
		}
		err := r.add(m, contents[m.Destination], source)
		if errors.Is(err, unix.ENOENT) {
			if top := optionalAround(list[:i+1]); top != "" {
				gone, err = append(gone, top), r.takeBack(top, m)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	if err := r.makeReadOnly(); err != nil {
		return nil, err
	}
	return r, r.pivot()
}

// Remount repeats the Inside bind at path, unless it is still there. The kernel
// drops a mount on a file when another namespace renames over that file.
func (r *Root) Remount(path string) error {
	i := slices.IndexFunc(r.list, func(m specs.Mount) bool { return m.Destination == path && has(m, Inside) })
	if i < 0 {
		return failed("remount", path, errors.New("no such mount in the plan"))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.paths.closeAll()
	dir, name, err := r.paths.parent(path, false)
	if err != nil {
		return err
	}
	var st unix.Statx_t
	if err := unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW, 0, &st); err != nil {
		return failed("stat", path, err)
	}
	if st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
		return nil
	}
	return r.bindInside(r.list[i])
}

// OpenDir opens the directory at the absolute path for reading.
func (r *Root) OpenDir(path string) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.paths.closeAll()
	dir, name, err := r.paths.parent(path, false)
	if err != nil {
		return -1, err
	}
	fd, err := unix.Openat(dir, cmp.Or(name, "."), unix.O_RDONLY|dirFlags, 0)
	return fd, failed(OpOpen, path, err)
}

func (r *Root) add(m specs.Mount, data []byte, source Source) (err error) {
	var detached int
	switch {
	case m.Type == Dir || m.Type == Symlink || m.Type == File:
		return r.makeNode(m, data)
	case FromHost(m):
		if detached, err = source(m); err == nil {
			detached, err = overlay(m, detached)
		}
	case m.Type == Bind:
		return r.bindInside(m)
	case m.Type == Lease:
		detached, err = r.newLease(m, data)
	default:
		detached, err = newFilesystem(m)
	}
	if err != nil {
		return err
	}
	defer unix.Close(detached)
	return r.attach(m, detached)
}

// bindInside tries again if the host renames over the file meanwhile, as git
// does all the time: the file that we had opened is then gone.
func (r *Root) bindInside(m specs.Mount) (err error) {
	const tries = 20
	for range tries {
		var detached int
		if detached, err = cloneMount(&r.paths, m.Source, m); err == nil {
			err = r.attach(m, detached)
			unix.Close(detached)
		}
		if !errors.Is(err, unix.ENOENT) {
			break
		}
	}
	return err
}

func (r *Root) attach(m specs.Mount, detached int) error {
	create := has(m, Create)
	dir, name, err := r.paths.parent(m.Destination, create)
	if err == nil && create {
		err = failed(OpCreate, m.Destination, makeMountPoint(dir, name, detached))
	}
	if err != nil {
		return err
	}
	// Unless asked to, move_mount does not follow a link at name.
	return failedLookup("move_mount", m.Destination, unix.MoveMount(detached, "", dir, name, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

func (r *Root) newLease(m specs.Mount, data []byte) (int, error) {
	if r.leaseFS < 0 {
		// Only an attached mount can be copied. This one is attached in the old root, where
		// no bind has its source, and leaves the namespace with it.
		leaseFS, err := attachTmpfs("/proc")
		if err != nil {
			return -1, err
		}
		r.leaseFS = leaseFS
	}
	name := strconv.Itoa(len(r.Leases))
	fd, err := createFile(r.leaseFS, name, 0o600, data)
	if err != nil {
		return -1, failed(OpCreate, m.Destination, err)
	}
	r.Leases = append(r.Leases, fd)
	return cloneMount(&walker{root: r.leaseFS}, name, m)
}

// attachTmpfs mounts a new tmpfs at path in the old root.
func attachTmpfs(path string) (int, error) {
	fd, err := newFilesystem(specs.Mount{Type: Tmpfs, Options: []string{NoSuid, NoDev, "mode=755"}})
	if err != nil {
		return -1, err
	}
	return fd, failed("move_mount", path, unix.MoveMount(fd, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH))
}

// makeReadOnly applies ReadOnly to the root and to tmpfs mounts, which had to stay
// writable while they were filled.
func (r *Root) makeReadOnly() error {
	paths := []string{"/"}
	for _, m := range r.list {
		if m.Type == Tmpfs && has(m, ReadOnly) {
			paths = append(paths, m.Destination)
		}
	}
	for _, path := range paths {
		err := unix.MountSetattr(r.paths.root, "."+path, unix.AT_SYMLINK_NOFOLLOW, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
		if err != nil {
			return failed("mount_setattr", path, err)
		}
	}
	return nil
}

// pivot gives pivot_root the same directory twice. That stacks the old root on top of the
// new one, so that no directory is needed to put it in.
func (r *Root) pivot() error {
	if err := unix.Fchdir(r.paths.root); err != nil {
		return failed("chdir", "/", err)
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return failed("pivot_root", "/", err)
	}
	if err := unix.Unmount(".", unix.MNT_DETACH); err != nil {
		return failed("umount", "the old root", err)
	}
	// That took off the topmost mount only, and .. leads into any that is left.
	var root, above unix.Stat_t
	err := errors.Join(unix.Fstat(r.paths.root, &root), unix.Stat("/..", &above))
	if err == nil && above.Dev != root.Dev {
		err = errors.New("it is still mounted")
	}
	return failed("umount", "the old root", err)
}
