// Package secrets decides which of a workspace's files a jail must not read, and
// what it reads in their place. It mounts nothing.
//
//	found, err := secrets.Find(secrets.Request{Tree: tree, StateDir: state})
//	for _, mask := range found.Masks { ... }
//	err = found.Remember()
//
// It goes by name, and then by content. Unasked, it looks in an ignored directory
// only if that or its parent is named for secrets, and never at what git tracks: a
// jail can read that from git, and would commit the mask.
package secrets

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// MaxMasks is the most masks that one jail can have. Each is a mount.
const MaxMasks = 1000

// maxSize is the size of the largest file that is judged by its content.
const maxSize = 256 << 10

// A Request is what one launch knows. Its paths are absolute, with no link in them.
type Request struct {
	Tree     *scan.Tree
	Cwd      string   // the operator's
	Hide     []string // the globs of --hide
	Shown    []string // the paths of --ro and --rw
	StateDir string
}

// A Mask stands in for a file or a directory.
type Mask struct {
	Path string
	Dir  bool
	Data []byte // what the jail reads in a file
	What string // such as "a private key"
	// Tree is the innermost work tree that holds it.
	Tree *scan.Tree
	// Committable says that no global ignore file can keep git from adding it,
	// since it is tracked or a ! rule names it.
	Committable bool

	rule rule
}

// A rule is why something is masked: for a glob of --hide, or else for a name,
// which is its own, that of a link to it, or the one that it had before it moved.
type rule struct {
	Name string `json:"name,omitempty"`
	Glob string `json:"glob,omitempty"`
}

// Found is the outcome of Find.
type Found struct {
	Masks []Mask // sorted
	// Tracked lists the files that are shown only because git tracks them: those
	// that --hide names, and secrets that differ from what git holds.
	Tracked []string

	memory *memory
}

type finder struct {
	Request
	masks   map[string]Mask
	hidden  map[string]bool // what hide has seen, since links can form a cycle
	tracked []string
}

// Find decides on the masks for one launch, and stores nothing.
func Find(r Request) (*Found, error) {
	f := &finder{Request: r, masks: map[string]Mask{}, hidden: map[string]bool{}}
	m, err := recall(r.StateDir, r.Tree.Dir)
	if err != nil {
		return nil, err
	}
	// The first mask for a path stands, so those that leave nothing come first.
	for _, e := range m.here {
		if slices.Contains(r.Hide, e.Glob) {
			err = errors.Join(err, f.hide(e.path(), e.Glob, true))
		}
	}
	if err := errors.Join(err, f.hideGlobs()); err != nil {
		return nil, err
	}
	for _, e := range m.here {
		if e.Name != "" {
			f.judge(e.path(), e.Name, true)
		}
	}
	for t := range r.Tree.All() {
		for i := range t.Files {
			f.consider(t, &t.Files[i])
		}
		if err := f.considerIgnored(t); err != nil {
			return nil, err
		}
	}
	if len(f.masks) > MaxMasks {
		return nil, hint.With(fmt.Errorf("%s has more than %d files to mask", r.Tree.Dir, MaxMasks),
			"hide the whole of their directory with --hide")
	}
	found := &Found{memory: m, Tracked: slices.DeleteFunc(f.tracked, f.masked)}
	slices.Sort(found.Tracked)
	found.Tracked = slices.Compact(found.Tracked)
	for _, path := range slices.Sorted(maps.Keys(f.masks)) {
		if !f.masked(filepath.Dir(path)) {
			found.Masks = append(found.Masks, f.masks[path])
		}
	}
	return found, nil
}

// masked reports whether path has a mask, or lies under one.
func (f *finder) masked(path string) bool {
	for ; len(path) > len(f.Tree.Dir); path = filepath.Dir(path) {
		if _, ok := f.masks[path]; ok {
			return true
		}
	}
	return false
}

func (f *finder) consider(t *scan.Tree, file *scan.File) {
	isLink := file.Mode&unix.S_IFMT == unix.S_IFLNK
	if !isLink && (!file.Regular() || file.State == scan.Clean) {
		return
	}
	name := file.Path[strings.LastIndexByte(file.Path, '/')+1:]
	if kindOf(name) == ordinary && !mayBeServiceAccount(name, file.Size) {
		return
	}
	if path, err := filepath.EvalSymlinks(t.Dir + "/" + file.Path); err == nil {
		f.judge(path, name, false)
	}
}

// judge masks the file at path if it holds what a file called name may. known
// says that an earlier launch masked it.
func (f *finder) judge(path, name string, known bool) {
	if !place.Within(path, f.Tree.Dir) || slices.Contains(f.Shown, path) || f.masked(path) || len(f.masks) > MaxMasks {
		return
	}
	// To open a FIFO would disturb the program that serves it.
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	data, err := hostile.ReadResolved(path, maxSize)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	what, substitute := mask(name, data, err, f.notice(path))
	if what == "" {
		return
	}
	// A jail can make git track any path, and so that excuses no known secret.
	switch g := standingOf(f.Tree, path); {
	case err == nil && g.holds(data), !known && g.clean():
	case !known && g.watched():
		f.tracked = append(f.tracked, path)
	default:
		f.masks[path] = Mask{Path: path, Data: substitute, What: what, Tree: g.tree, Committable: g.committable(), rule: rule{Name: name}}
	}
}

// notice is what a mask says in place of a secret. It can stand in single quotes.
func (f *finder) notice(path string) string {
	name, err := filepath.Rel(f.Cwd, path)
	if err != nil || hostile.Quote(name) != name {
		name = "FILE"
	}
	return "masked by swarph-jail: --ro " + name + " shows it"
}
