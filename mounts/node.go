package mounts

import (
	"errors"
	"path"
	"strconv"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// Nodes are also made in a kept HOME, where an earlier jail may have left
// anything in their place. What is in the way is unlinked, never followed.

// openDir opens the directory at the absolute path dir in the new root, and
// makes it if need be.
func (r *Root) openDir(dir string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(r.fd, "."+dir, &how)
	if err == nil || dir == "/" {
		return fd, failed(OpOpen, dir, err)
	}
	inTheWay := !errors.Is(err, unix.ENOENT)
	err = r.inParent(dir, func(parent int, name string) error {
		if inTheWay {
			_ = unix.Unlinkat(parent, name, 0) // mkdirat reports what remains
		}
		if err := unix.Mkdirat(parent, name, 0o755); err != nil {
			return err
		}
		fd, err = unix.Openat2(parent, name, &how)
		return err
	})
	return fd, err
}

func (r *Root) inParent(node string, create func(parent int, name string) error) error {
	parent, err := r.openDir(path.Dir(node))
	if err != nil {
		return err
	}
	defer unix.Close(parent)
	return failed("create", node, create(parent, path.Base(node)))
}

// replace makes a node with create, which must fail if one is there.
func (r *Root) replace(node string, create func(parent int, name string) error) error {
	return r.inParent(node, func(parent int, name string) error {
		if err := create(parent, name); !errors.Is(err, unix.EEXIST) {
			return err
		}
		if err := unix.Unlinkat(parent, name, 0); err != nil {
			return err
		}
		return create(parent, name)
	})
}

func (r *Root) makeLink(m specs.Mount) error {
	return r.replace(m.Destination, func(parent int, name string) error {
		return unix.Symlinkat(m.Source, parent, name)
	})
}

func (r *Root) makeFile(m specs.Mount, data []byte) error {
	mode, err := fileMode(m)
	if err != nil {
		return failed("create", m.Destination, err)
	}
	return r.replace(m.Destination, func(parent int, name string) error {
		fd, err := createFile(parent, name, mode, data)
		if err != nil {
			return err
		}
		return unix.Close(fd)
	})
}

func fileMode(m specs.Mount) (uint32, error) {
	for _, option := range m.Options {
		if octal, ok := strings.CutPrefix(option, "mode="); ok {
			mode, err := strconv.ParseUint(octal, 8, 9)
			return uint32(mode), err
		}
	}
	return 0o644, nil
}

func createFile(parent int, name string, mode uint32, data []byte) (int, error) {
	fd, err := unix.Openat(parent, name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, mode)
	if err != nil {
		return -1, err
	}
	for len(data) > 0 {
		n, err := unix.Write(fd, data)
		if err != nil {
			unix.Close(fd)
			return -1, err
		}
		data = data[n:]
	}
	return fd, nil
}

// mountPoint opens the place at which tree is to be mounted.
func (r *Root) mountPoint(m specs.Mount, tree int) (int, error) {
	if !has(m, Create) {
		return openPath(r.fd, "."+m.Destination)
	}
	var st unix.Stat_t
	if err := unix.Fstat(tree, &st); err != nil {
		return -1, failed("stat", m.Source, err)
	}
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		return r.openDir(m.Destination)
	}
	point := -1
	err := r.replace(m.Destination, func(parent int, name string) (err error) {
		point, err = unix.Openat(parent, name, unix.O_RDONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
		return err
	})
	return point, err
}
