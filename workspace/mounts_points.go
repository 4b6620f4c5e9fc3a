package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// ensure reports whether path is of a kind, or will be once Begin has made it.
func (g *Guard) ensure(path string, kind uint32) bool {
	is := kindOf(path)
	if is == 0 && unix.Access(filepath.Dir(path), unix.W_OK) == nil {
		g.missing = append(g.missing, func() error { return createEmpty(path, kind) })
		return true
	}
	return is == kind
}

// createEmpty leaves alone what another has made meanwhile.
func createEmpty(path string, kind uint32) error {
	switch dir := filepath.Dir(path); {
	case kindOf(path) != 0 || kindOf(dir) == 0:
		return nil
	case kind == unix.S_IFDIR:
		w := newWriter(dir)
		defer w.Close()
		return w.Mkdir(path, lstat(dir).Mode)
	}
	return unlessExists(createFile(path, ""))
}

func unlessExists(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// Git removes its worktrees directory whenever that is empty, in gc among others. The
// placeholder keeps it from being so. It is a record that git does not prune, since
// it is locked, and does not list, since it names no work tree.
const (
	placeholder     = ".swarph-jail"
	placeholderText = "Keeps git from removing the directory above, on which swarph-jail mounts. While no jail runs, it can go.\n"
)

func (g *Guard) ensurePlaceholder(worktrees string) {
	if kindOf(worktrees+"/"+placeholder+"/locked") == 0 && unix.Access(filepath.Dir(worktrees), unix.W_OK) == nil &&
		!errors.Is(unix.Access(worktrees, unix.W_OK), unix.EACCES) {
		g.missing = append(g.missing, func() error { return createPlaceholder(worktrees) })
	}
}

// createPlaceholder moves it in whole, or git could prune it before it is locked.
func createPlaceholder(worktrees string) error {
	const tries = 100 // each fails only if git removes the directory in that very moment
	common := filepath.Dir(worktrees)
	w, mode := newWriter(common), lstat(common).Mode
	defer w.Close()
	draft := common + "/" + placeholder + "-" + w.Tag
	defer func() { _ = cmp.Or(w.Remove(draft+"/locked"), w.Rmdir(draft)) }() // it is left only if another launch came first
	err := cmp.Or(w.Mkdir(draft, mode), createFile(draft+"/locked", placeholderText))
	if err != nil {
		return err
	}
	for range tries {
		if err = createEmpty(worktrees, unix.S_IFDIR); err == nil {
			err = w.Rename(draft, worktrees+"/"+placeholder)
		}
		if !nolink.Missing(err) {
			break
		}
	}
	return unlessExists(err)
}
