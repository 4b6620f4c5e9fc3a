package workspace

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"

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

// Git removes its worktrees directory whenever that is empty, in gc among others. A run's
// placeholder keeps it from being so. It is a record that git does not prune, since it
// is locked, and does not list, since it names no work tree. It must go with the run:
// git neither absorbs nor removes a submodule that has any record.
const placeholderText = "Keeps git from removing the directory above, on which swarph-jail mounts. If no jail runs, it can go.\n"

func (b *baseline) placeholderIn(dir string) string { return dir + "/" + nolink.OwnPrefix + b.run }

func (b *baseline) createPlaceholders() error {
	for _, c := range b.copies {
		if c.kind == copyOfWorktrees {
			if err := b.createPlaceholder(c.of); err != nil && !nolink.Missing(err) { // the mount tells whether its place may be gone
				return err
			}
		}
	}
	return nil
}

// draftsFor returns where a placeholder is made. A new name in the git directory itself
// would wake the watch of every other run there.
func draftsFor(worktrees string) string {
	common := filepath.Dir(worktrees)
	if info := common + "/info"; kindOf(info) == unix.S_IFDIR && unix.Access(info, unix.W_OK) == nil {
		return info
	}
	return common
}

// createPlaceholder moves it in whole, or git could prune it before it is locked.
func (b *baseline) createPlaceholder(worktrees string) error {
	const tries = 100 // each fails only if git removes the directory in that very moment
	common := filepath.Dir(worktrees)
	if unix.Access(common, unix.W_OK) != nil || errors.Is(unix.Access(worktrees, unix.W_OK), unix.EACCES) {
		return nil // then this user's git leaves it alone too
	}
	w, mode, draft := newWriter(common), lstat(common).Mode, b.placeholderIn(draftsFor(worktrees))
	defer w.Close()
	err := w.Mkdir(draft, mode)
	if err == nil {
		err = w.Write(draft+"/locked", unix.S_IFREG|mode&0o666, strings.NewReader(placeholderText), 0)
	}
	for try := 0; err == nil || nolink.Missing(err) && try < tries; try++ {
		if err = createEmpty(worktrees, unix.S_IFDIR); err == nil {
			if err = w.Rename(draft, b.placeholderIn(worktrees)); err == nil {
				return nil
			}
		}
	}
	removePlaceholder(draft)
	return err
}

func (b *baseline) removePlaceholders() {
	for _, c := range b.copies {
		if c.kind == copyOfWorktrees {
			removePlaceholder(b.placeholderIn(c.of))
			removePlaceholder(b.placeholderIn(draftsFor(c.of))) // after a kill
		}
	}
}

// removePlaceholder also takes the half-written file that a kill leaves. No failure
// is a reason to fail a run.
func removePlaceholder(path string) {
	w := newWriter(filepath.Dir(path))
	defer w.Close()
	if nolink.List(path, func(string) bool { return true }, func(name string, _ *unix.Stat_t) { _ = w.Remove(path + "/" + name) }) == nil {
		_ = w.Rmdir(path)
	}
}
