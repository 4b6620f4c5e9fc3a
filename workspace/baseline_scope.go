package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// A launch cannot wait for a walk through node_modules. It looks where its scan and
// the last check found something, and a little way into ignored directories. What
// it misses there, the check tells from the jail's work by its change times.

// launchScope returns what to survey before the run.
func (b *baseline) launchScope(site *Site) preflight.Scope {
	scope := b.scope
	scope.IndexesSince = preflight.Never // the check goes by their age
	partial := &preflight.Partial{}
	for _, dir := range scope.Dirs {
		marked, ok := loadMarked(b.stateDir, dir)
		if !ok || b.untimed || !b.grants[dir] {
			return scope
		}
		partial.Dirs = append(partial.Dirs, marked...)
		if dir == site.Workspace {
			addScanned(partial, site.Tree)
		} else {
			partial.Trees = append(partial.Trees, dir)
		}
	}
	partial.Dirs = slices.Compact(slices.Sorted(slices.Values(partial.Dirs)))
	scope.Partial = partial
	return scope
}

func addScanned(partial *preflight.Partial, top *scan.Tree) {
	for tree := range top.All() {
		partial.Dirs = append(partial.Dirs, tree.Dir)
		add := func(path string, isLink bool) {
			if name := path[strings.LastIndexByte(path, '/')+1:]; isLink || name == "HEAD" || name == ".git" || isAutorunName([]byte(name)) {
				partial.Dirs = append(partial.Dirs, filepath.Dir(filepath.Join(tree.Dir, path)))
			}
		}
		for _, list := range [][]scan.File{tree.Files, tree.Dirs} {
			for i := range list {
				add(list[i].Path, list[i].Mode&unix.S_IFMT == unix.S_IFLNK)
			}
		}
		for _, dir := range slices.Concat(tree.IgnoredDirs, tree.Unreadable) {
			add(dir, false)
			partial.Trees = append(partial.Trees, filepath.Join(tree.Dir, dir))
		}
	}
}

// markedDir caches, for each directory that a check has walked, preflight's Marked below
// it. A list starts with that directory, and each path in it ends in a NUL.
func markedDir(stateDir string) string { return filepath.Join(stateDir, "marked") }

func markedPath(stateDir, top string) string { return markedDir(stateDir) + "/" + store.Digest(top) }

// loadMarked reports false if no check has been through top.
func loadMarked(stateDir, top string) (dirs []string, ok bool) {
	data, _ := os.ReadFile(markedPath(stateDir, top))
	list, ok := strings.CutPrefix(string(data), top+"\x00")
	for dir := range strings.SplitSeq(list, "\x00") {
		if route, err := follow(dir); ok && dir != "" && err == nil && len(route.Links) == 0 {
			dirs = append(dirs, dir)
		}
	}
	return dirs, ok
}

func saveMarked(stateDir, top string, marked []string) {
	var text strings.Builder
	text.WriteString(top + "\x00")
	for _, dir := range marked {
		if strings.HasPrefix(dir, top+"/") {
			text.WriteString(dir + "\x00")
		}
	}
	if old, _ := os.ReadFile(markedPath(stateDir, top)); string(old) != text.String() {
		_ = store.Replace(markedPath(stateDir, top), []byte(text.String()), 0o600) // or the next launch walks
	}
}

// keepsChangeTimes is true only of local file systems on which no writer can choose
// them, as one can on FAT and on many FUSE file systems.
func keepsChangeTimes(dir string) bool {
	const zfs = 0x2fc12fc1
	var fs unix.Statfs_t
	if unix.Statfs(dir, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC, zfs,
		unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return true
	}
	return false
}
