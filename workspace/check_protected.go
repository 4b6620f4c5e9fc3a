package workspace

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

// A protectedFile is one of the site's Protected as it was before the run.
type protectedFile struct {
	why string
	id  identity
	// Without a digest, only the very same file will do.
	content
}

// checkProtected undoes the swaps that a jail can make from a mount namespace of
// its own, where the files are no mount points.
func (c *checker) checkProtected() {
	for _, path := range slices.Sorted(maps.Keys(c.protected)) {
		c.undoSwap(path, c.protected[path])
	}
	// A file with a token may have been moved to where no later run would hide it.
	for _, lock := range c.locks {
		path := strings.TrimSuffix(lock, ".lock")
		if id := c.mounted[path]; id != (identity{}) && c.reach.writable(path) {
			moved := c.findMoved(id)
			if moved != "" && !slices.ContainsFunc(c.surveyScope().Survey().Configs, func(config preflight.Config) bool { return config.Route.End == moved }) {
				c.undoSwap(path, protectedFile{"a configuration file with a token", id, content{mode: unix.S_IFREG}})
			}
		}
	}
}

// undoSwap may hold the work of the operator's editor too, since the jail can write
// to a file from the moment that one renames over it.
func (c *checker) undoSwap(path string, was protectedFile) {
	c.makeReadable(filepath.Dir(path))
	is, f := readNode(path), judgedFile{path: path}
	alike := is.exists() && is.digest == was.digest && (is.mode == was.mode || !was.restorable())
	if identify(path) == was.id || alike || c.cameWithCheckout(f, is) || c.changedLater(path) {
		return
	}
	items := f.items(is)
	h := Held{Path: path, Reason: "it was swapped, and is " + was.why, Digests: c.approvals(path, items)}
	c.holdNonDirectories(filepath.Dir(path), path)
	c.refuse(path, items)
	if was.exists() && was.restorable() {
		c.revertFile(h, was.content)
		return
	}
	c.revertFile(h, content{})
	switch moved := c.findMoved(was.id); {
	case !was.restorable():
		c.reportError(h, errors.New("the original is not back, as another jail may have written it"))
	case moved == "":
		c.reportError(h, errors.New("the original is gone"))
	default:
		c.reportError(h, c.w.Rename(moved, path))
		if !slices.ContainsFunc(c.reports, func(r Report) bool { return r.Path == path }) {
			c.reportError(h, errors.New("it was moved to "+moved+", and is back"))
		}
	}
}

// cameWithCheckout reports whether what is at f's path is approved or in an older
// commit, or else whether checking out such a commit has removed the file.
func (c *checker) cameWithCheckout(f judgedFile, is content) bool {
	if is.mode != 0 {
		return is.exists() && len(c.untrusted(f, is, content{})) == 0
	}
	r, name := c.repositoryOf(f.path)
	return r != nil && len(waysTo(f.path)) == 1 && r.entry(r.head, name).id != "" && r.entry(r.base(), name).id == ""
}

// holdNonDirectories holds what stands in place of dir, or of a directory above it.
func (c *checker) holdNonDirectories(dir, below string) {
	if !c.reach.writable(dir) {
		return
	}
	c.holdNonDirectories(filepath.Dir(dir), below)
	if kindOf(dir) != unix.S_IFDIR {
		c.revertFile(Held{Path: dir, Reason: "it stood in place of a directory above " + below}, content{})
	}
}

// findMoved returns where a file has been moved to, or "".
func (c *checker) findMoved(id identity) (found string) {
	for root, writable := range c.grants {
		if !writable {
			continue
		}
		_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error { // as much as can be read
			if err == nil && entry.IsDir() {
				c.w.Unlock(path)
			}
			if identify(path) != id {
				return nil
			}
			found = cmp.Or(found, path)
			return fs.SkipAll
		})
	}
	return found
}
