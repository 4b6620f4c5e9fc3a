package preflight

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/dirent"
)

// A markedDir is a directory that needs a closer look.
type markedDir struct {
	path     string
	checkout bool     // it holds a .git
	bare     bool     // it holds what a git directory does
	links    []string // with a suspect target
	noticed  []string
	err      error
}

// A choice picks the directories to read from those at one depth of a walk.
type choice func(depth int, dirs []string) []string

func noDeeper(depth int, dirs []string) []string {
	if depth > 0 {
		return nil
	}
	return dirs
}

// firstFew bounds the cost of a walk, whatever the size of the tree.
func firstFew() choice {
	const maxSize = 4096 // of a directory; on most file systems that is some hundred names
	left := 24
	return func(_ int, dirs []string) (chosen []string) {
		for _, dir := range dirs[:min(len(dirs), left)] {
			var st unix.Stat_t
			if left--; unix.Lstat(dir, &st) == nil && st.Size <= maxSize {
				chosen = append(chosen, dir)
			}
		}
		return chosen
	}
}

// walk searches the trees at roots, ignored directories included, but follows no
// link and enters no .git. It asks about no regular file, which is what makes it
// cheaper than git status. With no choice, it reads every directory.
func walk(roots []string, scope *Scope, choose choice) []markedDir {
	const dirsPerWorker = 16 // fewer are read before a thread has started
	var found []markedDir
	for depth, level := 0, roots; len(level) > 0; depth++ {
		if choose != nil {
			level = choose(depth, level)
		}
		walkers := make([]walker, min(1+len(level)/dirsPerWorker, runtime.GOMAXPROCS(0)))
		var (
			taken atomic.Int64
			group sync.WaitGroup
		)
		work := func(w *walker) {
			for i := taken.Add(1); i <= int64(len(level)); i = taken.Add(1) {
				w.visit(level[i-1], scope)
			}
		}
		for i := 1; i < len(walkers); i++ {
			group.Go(func() { work(&walkers[i]) })
		}
		work(&walkers[0])
		group.Wait()
		level = nil
		for i := range walkers {
			found, level = append(found, walkers[i].found...), append(level, walkers[i].below...)
		}
	}
	slices.SortFunc(found, func(a, b markedDir) int { return strings.Compare(a.path, b.path) })
	return found
}

// A walker reads its share of one level of the tree.
type walker struct {
	buf   dirent.Buffer
	found []markedDir
	below []string
}

// suspect reports whether a link's target could lead into a git directory or
// OffLimits. Of a chain of links that does, one has to name it.
func (scope *Scope) suspect(target string) bool {
	target = strings.ToLower(target) + "/"
	return strings.Contains(target, ".git/") || scope.OffLimits != "" && strings.Contains(target, filepath.Base(scope.OffLimits)+"/")
}

func (w *walker) visit(dir string, scope *Scope) {
	d := markedDir{path: dir}
	var head, objects, refs, commondir bool
	// Some file systems ignore case.
	is := func(name []byte, want string) bool {
		return len(name) == len(want) && bytes.EqualFold(name, []byte(want))
	}
	d.err = scan(dir, &w.buf, func(name []byte, kind uint8) {
		if is(name, ".git") && (string(name) == ".git" || exists(dir+"/.git")) {
			d.checkout = true
			if string(name) == ".git" {
				return
			}
		}
		head, commondir = head || is(name, "HEAD"), commondir || is(name, "commondir")
		objects, refs = objects || is(name, "objects"), refs || is(name, "refs")
		if scope.Notice != nil && scope.Notice(name) {
			d.noticed = append(d.noticed, filepath.Join(dir, string(name)))
		}
		if kind == unix.DT_LNK {
			link := filepath.Join(dir, string(name))
			if target, _ := os.Readlink(link); scope.suspect(target) {
				d.links = append(d.links, link)
			}
		}
		if kind == unix.DT_DIR {
			w.below = append(w.below, strings.TrimSuffix(dir, "/")+"/"+string(name))
		}
	})
	if missing(d.err) { // removed since its parent was read
		return
	}
	d.bare = head && (objects && refs || commondir)
	if d.bare || d.checkout || d.links != nil || d.noticed != nil || d.err != nil {
		w.found = append(w.found, d)
	}
}

func scan(dir string, buf *dirent.Buffer, visit func(name []byte, kind uint8)) error {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	if err := dirent.Read(fd, buf, visit); err != nil {
		return &fs.PathError{Op: "read", Path: dir, Err: err}
	}
	return nil
}
