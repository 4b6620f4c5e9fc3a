package preflight

import "golang.org/x/sys/unix"

// A Memory lets a later survey of a large tree pass over the directories whose
// entries have not changed. The zero value is empty and ready for use.
type Memory struct {
	roots map[string]*node
}

func (m *Memory) root(path string) *node {
	if m == nil {
		return &node{path: path}
	}
	if m.roots == nil {
		m.roots = map[string]*node{}
	}
	if m.roots[path] == nil {
		m.roots[path] = &node{path: path}
	}
	return m.roots[path]
}

// A node is a directory as a walk last saw it.
type node struct {
	path  string
	stamp stamp // zero unless it held nothing of interest but further directories
	below []*node
}

func (n *node) unchanged() bool {
	var st unix.Stat_t
	return n.stamp != stamp{} && unix.Lstat(n.path, &st) == nil && stampOf(&st) == n.stamp
}

// forget empties n, and returns what was below it, by path.
func (n *node) forget() (below map[string]*node) {
	if len(n.below) > 0 {
		below = make(map[string]*node, len(n.below))
	}
	for _, child := range n.below {
		below[child.path] = child
	}
	n.stamp, n.below = stamp{}, nil
	return below
}

// A stamp changes with a directory's entries or permissions, and nobody can set it.
type stamp struct {
	device, inode uint64
	changed       int64
}

func stampOf(st *unix.Stat_t) stamp { return stamp{st.Dev, st.Ino, st.Ctim.Nano()} }

// A horizon says which stamps can be relied on.
type horizon struct {
	device uint64
	now    int64
}

// horizonAt trusts only the local file systems that are known to keep true
// change times. FAT and many FUSE file systems let a writer choose them.
func horizonAt(dir string) horizon {
	var (
		fs  unix.Statfs_t
		st  unix.Stat_t
		now unix.Timespec
	)
	if unix.Statfs(dir, &fs) != nil || unix.Stat(dir, &st) != nil || unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) != nil {
		return horizon{}
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		return horizon{st.Dev, now.Nano()}
	}
	return horizon{}
}

// trusts refuses a stamp that a further change could leave as it is: one from
// this tick of the clock, or one in whole seconds.
func (h horizon) trusts(s stamp) bool {
	return s.device == h.device && s.changed < h.now && s.changed%1e9 != 0
}
