package store

import (
	"errors"
	"io/fs"
	"os"
)

// RemoveTree is os.RemoveAll for a directory that a jail has written, and that
// may hold directories without write permission, as Go's module cache does.
func RemoveTree(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if info, err := os.Lstat(dir); err == nil && info.IsDir() && os.Chmod(dir, 0o700) == nil {
		unlock(os.OpenRoot(dir))
	}
	return os.RemoveAll(dir)
}

// unlock opens up every directory under root. What it cannot, the removal reports.
func unlock(root *os.Root, err error) {
	if err != nil {
		return
	}
	defer root.Close()
	entries, _ := fs.ReadDir(root.FS(), ".")
	for _, e := range entries {
		if e.IsDir() && root.Chmod(e.Name(), 0o700) == nil {
			unlock(root.OpenRoot(e.Name()))
		}
	}
}
