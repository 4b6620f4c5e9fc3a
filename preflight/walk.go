package preflight

import (
	"bytes"
	"os"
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
	checkout bool     // it holds a .git
	bare     bool     // it holds what a git directory does
	links    []string // with a suspect target
	noticed  []string
	err      error
}

// walk searches the tree at root, ignored directories included, but follows no
// link and enters no .git. It asks about no regular file, which is what makes it
// cheaper than git status.
func walk(root string, scope *Scope, buf *direntBuffer) []sighting {
	const dirsPerWorker = 32 // fewer are read before a thread has started
	var found []sighting
	for level := []*node{scope.Memory.root(root)}; len(level) > 0; {
		first := walker{scope: scope}
		if scope.Memory != nil && len(level) >= dirsPerWorker {
			first.horizon = horizonAt(root)
		}
		walkers := slices.Repeat([]walker{first}, min(1+len(level)/dirsPerWorker, runtime.GOMAXPROCS(0)))
		var (
			taken atomic.Int64
			group sync.WaitGroup
		)
		work := func(w *walker, buf *direntBuffer) {
			for i := taken.Add(1); i <= int64(len(level)); i = taken.Add(1) {
				if n := level[i-1]; !n.unchanged() {
					w.visit(n, buf)
				}
			}
		}
		for i := 1; i < len(walkers); i++ {
			group.Go(func() { work(&walkers[i], new(direntBuffer)) })
		}
		work(&walkers[0], buf)
		group.Wait()
		for _, w := range walkers {
			found = append(found, w.found...)
		}
		var next []*node
		for _, n := range level {
			next = append(next, n.below...)
		}
		level = next
	}
	slices.SortFunc(found, func(a, b sighting) int { return strings.Compare(a.path, b.path) })
	return found
}

// A walker reads its share of one level of the tree.
type walker struct {
	scope   *Scope
	horizon horizon
	found   []sighting
}

// suspect reports whether a link's target could lead into a git directory or
// OffLimits. Of a chain of links that does, one has to name it.
func (scope *Scope) suspect(target string) bool {
	target = strings.ToLower(target) + "/"
	return strings.Contains(target, ".git/") || scope.OffLimits != "" && strings.Contains(target, filepath.Base(scope.OffLimits)+"/")
}

func (w *walker) visit(n *node, buf *direntBuffer) {
	dir := n.path
	d := sighting{path: dir}
	known := n.forget()
	var stat *unix.Stat_t
	if w.horizon != (horizon{}) {
		stat = &unix.Stat_t{}
	}
	var head, objects, refs, commondir bool
	// Some file systems ignore case.
	is := func(name []byte, want string) bool {
		return len(name) == len(want) && bytes.EqualFold(name, []byte(want))
	}
	d.err = scan(dir, stat, buf, func(name []byte, kind uint8) {
		if name[0] == '.' && is(name, ".git") && (string(name) == ".git" || exists(dir+"/.git")) {
			d.checkout = true
			if string(name) == ".git" {
				return
			}
		}
		head, commondir = head || is(name, "HEAD"), commondir || is(name, "commondir")
		objects, refs = objects || is(name, "objects"), refs || is(name, "refs")
		for _, wanted := range w.scope.Notice {
			if is(name, wanted) {
				d.noticed = append(d.noticed, filepath.Join(dir, wanted))
			}
		}
		if kind == unix.DT_LNK {
			link := filepath.Join(dir, string(name))
			if target, _ := os.Readlink(link); w.scope.suspect(target) {
				d.links = append(d.links, link)
			}
		}
		if kind == unix.DT_DIR {
			path := strings.TrimSuffix(dir, "/") + "/" + string(name)
			child := known[path]
			if child == nil {
				child = &node{path: path}
			}
			n.below = append(n.below, child)
		}
	})
	if missing(d.err) { // removed since its parent was read
		return
	}
	d.bare = head && (objects && refs || commondir)
	if d.bare || d.checkout || d.links != nil || d.noticed != nil || d.err != nil {
		w.found = append(w.found, d)
	} else if stat != nil && w.horizon.trusts(stampOf(stat)) {
		n.stamp = stampOf(stat)
	}
}
