package mirror

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// MaxLFSCopied is how much one ExtendLFS copies of the newest objects, which are the
// least likely to have been pushed. The rest are shared as large packs are, but unread.
const MaxLFSCopied = 64 << 20

// The directories of git-lfs, from Source, and of our copies, from Dir.
const (
	lfsSource = "../lfs"
	lfsDir    = "lfs"
)

// LFS lists the objects of git-lfs, sorted by Name, which is the SHA-256 of their
// contents. Copy is the same if those have been verified.
type LFS []Object

func lfsFile(o Object) file {
	return file{lfsSource + "/objects/" + o.Name[:2] + "/" + o.Name[2:4] + "/" + o.Name, lfsDir + "/" + o.Copy}
}

// Files calls visit with the path, relative to the mirror, of each file that l needs.
func (l LFS) Files(visit func(path string)) {
	for _, o := range l {
		if o.State == Held {
			visit(lfsDir + "/" + o.Copy)
		}
	}
}

// Find returns the object of that name, or the zero value.
func (l LFS) Find(name string) Object {
	o, _ := Directory{Objects: l}.find(name)
	return o
}

func (l LFS) withPrefix(prefix string) LFS {
	from := sort.Search(len(l), func(i int) bool { return l[i].Name >= prefix })
	to := from
	for to < len(l) && strings.HasPrefix(l[to].Name, prefix) {
		to++
	}
	return l[from:to]
}

// LFSChanged returns a ctime that moves whenever git-lfs adds an object, or 0. It
// writes each in one of these directories first, which spares us reading thousands.
func (m *Mirror) LFSChanged() (changed int64) {
	_ = nolink.List(filepath.Join(m.Source, lfsSource), // there may be none
		func(name string) bool { return name == "tmp" || name == "incomplete" || name == "objects" },
		func(_ string, st *unix.Stat_t) { changed = max(changed, st.Ctim.Nano()) })
	return changed
}

// ExtendLFS takes in the objects that are not in previous, all of which the mirror
// must still hold. seen is the LFSChanged of that list, or 0.
func (m *Mirror) ExtendLFS(previous LFS, seen int64) (LFS, error) {
	type newObject struct {
		Object
		modified int64
	}
	var (
		list  LFS
		fresh []newObject
	)
	known := func(prefix string, changed int64) bool {
		objects := previous.withPrefix(prefix)
		if changed > seen || len(objects) == 0 {
			return false
		}
		list = append(list, objects...)
		return true
	}
	m.walkLFS(known, func(name string, st *unix.Stat_t) {
		o := Object{Name: name, Copy: name + "-" + strconv.FormatUint(st.Ino, 10), Size: st.Size}
		if was := previous.Find(name); was.Copy == name || was.Copy == o.Copy {
			list = append(list, was)
		} else {
			fresh = append(fresh, newObject{o, st.Mtim.Nano()})
		}
	})
	slices.SortFunc(fresh, func(a, b newObject) int { return cmp.Compare(b.modified, a.modified) })
	limit := m.Copied + MaxLFSCopied
	for _, o := range fresh {
		if err := m.takeLFS(&o.Object, limit); err == nil {
			list = append(list, o.Object)
		} else if !errors.Is(err, errCorrupt) && !errors.Is(err, errVanished) {
			return nil, err
		}
	}
	slices.SortFunc(list, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

// walkLFS visits the objects in each directory that is not known, by its objects'
// first digits and its ctime. What cannot be listed is lost to git-lfs too.
func (m *Mirror) walkLFS(known func(prefix string, changed int64) bool, visit func(name string, st *unix.Stat_t)) {
	left := 1_000_000 // a jail can leave any number
	top := filepath.Join(m.Source, lfsSource, "objects")
	isLevel := func(name string) bool { return isHex(name, 1) }
	_ = nolink.List(top, isLevel, func(first string, _ *unix.Stat_t) {
		_ = nolink.List(top+"/"+first, isLevel, func(second string, dir *unix.Stat_t) {
			if known(first+second, dir.Ctim.Nano()) {
				return
			}
			_ = nolink.List(top+"/"+first+"/"+second, func(name string) bool {
				left--
				return left >= 0 && isHex(name, sha256.Size) && strings.HasPrefix(name, first+second)
			}, func(name string, st *unix.Stat_t) {
				if st.Mode&unix.S_IFMT == unix.S_IFREG && st.Size > 0 {
					visit(name, st)
				}
			})
		})
	})
}

// takeLFS leaves o.Copy, which tells one file from another that claims the same
// name, unless it has verified the contents.
func (m *Mirror) takeLFS(o *Object, limit int64) error {
	f, verified := lfsFile(*o), lfsDir+"/"+o.Name
	if m.holds(verified) {
		o.Copy = o.Name
		return nil
	} else if m.holds(f.copy) {
		return nil
	}
	source, size, err := m.openSource(f.source)
	if err != nil {
		return err
	}
	defer source.Close()
	if m.Copied+size > limit {
		_ = os.MkdirAll(filepath.Join(m.Dir, lfsDir), 0o700) // or the link fails
		if m.share(source, f.copy, func(*io.SectionReader) bool { return true }) {
			return nil
		} else if size > MaxPack || m.Copied > MaxCopied {
			o.State = TooLarge
			return nil
		}
	}
	o.Copy = o.Name
	return m.take(verified, m.copier(source, size), func(r *io.SectionReader) bool { return hashesTo(r, o.Name) })
}

func hashesTo(r io.Reader, name string) bool {
	h := sha256.New()
	_, err := io.Copy(h, r)
	return err == nil && hex.EncodeToString(h.Sum(nil)) == name
}

func fileHashesTo(path, name string) bool {
	f, _, err := nolink.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return hashesTo(f, name)
}

// CompareLFS finds the objects of l that have been removed or damaged since a time.
func (m *Mirror) CompareLFS(l LFS, since int64) *Repair {
	r := &Repair{mirror: m}
	for _, o := range l {
		f := lfsFile(o)
		source := filepath.Join(m.Source, f.source)
		switch st, err := nolink.Lstat(source); {
		case err != nil && dirChanged(source) < since: // pruned earlier, which LFSChanged does not show
		case err == nil && st.Size == o.Size && (written(&st) < since || fileHashesTo(source, o.Name)):
		case !fileHashesTo(filepath.Join(m.Dir, f.copy), o.Name):
			r.Lost = append(r.Lost, source)
		case err != nil:
			r.missing = append(r.missing, f)
		default:
			r.damaged = append(r.damaged, f)
		}
	}
	return r
}

// written goes by the mtime of a file with hard links, since ours has moved its ctime.
func written(st *unix.Stat_t) int64 {
	if st.Nlink > 1 {
		return st.Mtim.Nano()
	}
	return st.Ctim.Nano()
}

// dirChanged returns the ctime of the nearest directory above path that is there.
func dirChanged(path string) int64 {
	for {
		path = filepath.Dir(path)
		if st, err := nolink.Lstat(path); err == nil || path == "/" {
			return st.Ctim.Nano()
		}
	}
}
