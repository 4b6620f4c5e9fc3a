package preflight

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A sighting is a directory that needs a closer look.
type sighting struct {
	path     string
	checkout bool // it holds a .git
	bare     bool // it holds what a git directory does
	noticed  []string
	err      error
}

// walk searches the tree at root, ignored directories included, but follows no
// link and enters no .git. It never asks about a file, which is what makes it
// cheaper than git status.
func walk(root string, notice []string) []sighting {
	const dirsPerWorker = 32 // fewer are read before a thread has started
	var found []sighting
	for level := []string{root}; len(level) > 0; {
		walkers := make([]walker, min(1+len(level)/dirsPerWorker, runtime.GOMAXPROCS(0)))
		var (
			taken atomic.Int64
			group sync.WaitGroup
		)
		work := func(w *walker) {
			var buf direntBuffer
			for i := taken.Add(1); i <= int64(len(level)); i = taken.Add(1) {
				w.visit(level[i-1], notice, &buf)
			}
		}
		for i := 1; i < len(walkers); i++ {
			group.Go(func() { work(&walkers[i]) })
		}
		work(&walkers[0])
		group.Wait()
		level = nil
		for _, w := range walkers {
			level, found = append(level, w.below...), append(found, w.found...)
		}
	}
	slices.SortFunc(found, func(a, b sighting) int { return strings.Compare(a.path, b.path) })
	return found
}

type walker struct {
	below []string
	found []sighting
}

func (w *walker) visit(dir string, notice []string, buf *direntBuffer) {
	d := sighting{path: dir}
	var head, objects, refs, commondir bool
	// Some file systems ignore case.
	is := func(name []byte, want string) bool {
		return len(name) == len(want) && bytes.EqualFold(name, []byte(want))
	}
	d.err = scan(dir, buf, func(name []byte, kind uint8) {
		if name[0] == '.' && is(name, ".git") && (string(name) == ".git" || exists(dir+"/.git")) {
			if d.checkout = true; string(name) == ".git" {
				return
			}
		}
		head, commondir = head || is(name, "HEAD"), commondir || is(name, "commondir")
		objects, refs = objects || is(name, "objects"), refs || is(name, "refs")
		for _, wanted := range notice {
			if is(name, wanted) {
				d.noticed = append(d.noticed, filepath.Join(dir, wanted))
			}
		}
		if kind == unix.DT_DIR {
			w.below = append(w.below, filepath.Join(dir, string(name)))
		}
	})
	if missing(d.err) { // removed since its parent was read
		return
	}
	if d.bare = head && (objects && refs || commondir); d.bare || d.checkout || d.noticed != nil || d.err != nil {
		w.found = append(w.found, d)
	}
}

// An entry is a name in a directory, with its DT_ type.
type entry struct {
	name string
	kind uint8
}

func list(dir string) ([]entry, error) {
	var (
		entries []entry
		buf     direntBuffer
	)
	err := scan(dir, &buf, func(name []byte, kind uint8) { entries = append(entries, entry{string(name), kind}) })
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, err
}

type direntBuffer [4096]byte

// scan reads a directory without allocating for each name, as os.ReadDir would.
func scan(dir string, buf *direntBuffer, visit func(name []byte, kind uint8)) error {
	const lengthAt, kindAt, nameAt = 16, 18, 19 // in struct linux_dirent64
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	for {
		n, err := unix.Getdents(fd, buf[:])
		if err != nil {
			return &fs.PathError{Op: "read", Path: dir, Err: err}
		}
		if n == 0 {
			return nil
		}
		for rest := buf[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			name, kind := rest[nameAt:nameAt+bytes.IndexByte(rest[nameAt:], 0)], rest[kindAt]
			if string(name) == "." || string(name) == ".." {
				continue
			}
			if kind == unix.DT_UNKNOWN { // this file system does not say
				var st unix.Stat_t
				if err := unix.Fstatat(fd, string(name), &st, unix.AT_SYMLINK_NOFOLLOW); err != nil && !missing(err) {
					return &fs.PathError{Op: "read", Path: dir, Err: err}
				}
				kind = uint8(st.Mode & unix.S_IFMT >> 12)
			}
			visit(name, kind)
		}
	}
}
