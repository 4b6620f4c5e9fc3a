package restore

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/mirror"
)

// A snapshot is a workspace and its repositories at one moment. It holds no time
// of its own, so that all runs which find the same state share one.
type snapshot struct {
	id gitdb.ID

	work      listing
	unscanned []string // ignored or unreadable: nothing is known of what lies there
	repos     []repository
	checkouts []checkout
}

// A listing is sorted by path. Its paths are relative, and "." is the top.
type listing struct{ files, dirs []file }

type file struct {
	path string
	id   gitdb.ID // of its bytes, or of a link's target
	stamp
	mode    uint32 // st_mode
	kept    keeping
	ignored bool
	racy    bool // it was so new that it can have changed since, with the same stamp
}

// A stamp changes whenever a file does. A directory has none.
type stamp struct {
	size, modified, changed int64
	inode                   uint64
}

// keeping says where a file's bytes are.
type keeping uint8

const (
	unsaved keeping = iota
	copied          // in the store's files
	inGit           // in the mirror of its repository
)

// A repository is a common git directory, with those of its linked worktrees.
type repository struct {
	dir      string
	hashSize int
	listing
	locks   []file
	objects mirror.Listing
	lfs     lfsList
}

// A checkout is a work tree in the workspace, and what git takes it to be at.
type checkout struct {
	preflight.Repository
	refs   map[string]gitdb.Ref
	stash  []gitdb.LogEntry
	staged string // a digest of the index without its times, or "" if it cannot be read
}

func newFile(path string, st *unix.Stat_t) file {
	if st.Mode&unix.S_IFMT == unix.S_IFDIR {
		return file{path: path, mode: st.Mode}
	}
	return file{path: path, mode: st.Mode, stamp: stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino}}
}

func (f *file) is(kind uint32) bool { return f.mode&unix.S_IFMT == kind }

func byPath(a, b file) int { return strings.Compare(a.path, b.path) }

func (l *listing) sort() {
	sortTail(l.files)
	sortTail(l.dirs)
}

// sortTail sorts a list that is mostly one scan's, which is in order already.
func sortTail(list []file) {
	sorted := min(1, len(list))
	for sorted < len(list) && list[sorted-1].path < list[sorted].path {
		sorted++
	}
	tail := slices.Clone(list[sorted:])
	slices.SortFunc(tail, byPath)
	for i, f := range slices.Backward(tail) {
		at, _ := search(list[:sorted], f.path)
		copy(list[at+i+1:], list[at:sorted])
		list[at+i], sorted = f, at
	}
}

// equal spares a large snapshot that has not changed from being encoded.
func (s *snapshot) equal(other *snapshot) bool {
	a, b := *s, *other
	a.work.files, b.work.files = nil, nil
	return slices.Equal(s.work.files, other.work.files) && bytes.Equal(a.encode(), b.encode())
}

func search(list []file, path string) (int, bool) {
	return slices.BinarySearchFunc(list, path, func(f file, path string) int { return strings.Compare(f.path, path) })
}

func find(list []file, path string) *file {
	if i, ok := search(list, path); ok {
		return &list[i]
	}
	return nil
}

// below returns the part of list that lies under dir.
func below(list []file, dir string) []file {
	from, _ := search(list, dir+"/")
	to, _ := search(list, dir+"0") // the byte after a slash
	return list[from:to]
}

// A cursor is find for paths that mostly come in the list's order.
type cursor struct {
	list []file
	next int
}

func (c *cursor) find(path string) *file {
	if c.next >= len(c.list) || c.list[c.next].path != path {
		var ok bool
		if c.next, ok = search(c.list, path); !ok {
			return nil
		}
	}
	c.next++
	return &c.list[c.next-1]
}

// blindTo reports whether s cannot tell what was at path.
func (s *snapshot) blindTo(path string) bool {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if _, found := slices.BinarySearch(s.unscanned, path[:end]); found {
			return find(s.work.files, path) == nil
		}
	}
	return false
}

// repo returns an empty repository if s has none in dir.
func (s *snapshot) repo(dir string) *repository {
	if i := slices.IndexFunc(s.repos, func(r repository) bool { return r.dir == dir }); i >= 0 {
		return &s.repos[i]
	}
	return new(repository)
}

// checkout returns an empty checkout if s has none like c.
func (s *snapshot) checkout(c preflight.Repository) *checkout {
	if i := slices.IndexFunc(s.checkouts, func(o checkout) bool { return o.Repository == c }); i >= 0 {
		return &s.checkouts[i]
	}
	return new(checkout)
}

// prefix is what leads from the common directory to c's own git directory.
func (c *checkout) prefix() string {
	return strings.TrimPrefix(c.GitDir+"/", c.CommonDir+"/")
}

// refNames returns the names of all the refs of some checkouts, sorted.
func refNames(checkouts ...*checkout) []string {
	var names []string
	for _, c := range checkouts {
		names = slices.AppendSeq(names, maps.Keys(c.refs))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sameRef does not compare what symbolic refs lead to.
func sameRef(a, b gitdb.Ref) bool { return a.Target == b.Target && (a.Target != "" || a.ID == b.ID) }
