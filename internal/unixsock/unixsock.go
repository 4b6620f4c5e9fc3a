// Package unixsock opens Unix sockets at paths of any length, though a socket's
// address holds only 107 bytes. Its descriptors do not block.
package unixsock

import (
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
)

// Listen creates a socket at path, which the caller removes.
func Listen(path string) (fd int, err error) {
	return open("listen at", path, func(fd int, address unix.Sockaddr) error {
		if err := unix.Bind(fd, address); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
}

// Dial connects to the socket at path.
func Dial(path string) (fd int, err error) { return open("connect to", path, unix.Connect) }

func open(op, path string, use func(int, unix.Sockaddr) error) (int, error) {
	fail := func(err error) (int, error) { return -1, &fs.PathError{Op: op, Path: path, Err: err} }
	dir, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return fail(err)
	}
	defer unix.Close(dir)
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return fail(err)
	}
	if err = use(fd, &unix.SockaddrUnix{Name: proc.FD(dir) + "/" + filepath.Base(path)}); err == nil {
		err = unix.SetNonblock(fd, true) // only now, so that connect waits for room
	}
	if err != nil {
		unix.Close(fd)
		return fail(err)
	}
	return fd, nil
}
