package fork

import (
	"bytes"
	"cmp"
	"crypto/sha1" //nolint:gosec // git's
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

const (
	// MaxFile is the size of the largest file or object that can be applied.
	MaxFile = 2<<30 - 1
	// maxText is that of the largest that is merged, or shown as a patch.
	maxText = restore.MaxFile
)

// A Version is what a file held. The zero value stands for no file.
type Version struct {
	Mode uint32   `json:"mode,omitempty"` // st_mode, without the set-id bits
	ID   gitdb.ID `json:"id,omitempty"`   // of its very bytes, as a blob
}

func (v Version) exists() bool    { return v.Mode != 0 }
func (v Version) isRegular() bool { return v.Mode&unix.S_IFMT == unix.S_IFREG }

func (v Version) gitMode() uint32 {
	switch {
	case !v.isRegular():
		return v.Mode & unix.S_IFMT
	case v.Mode&0o100 != 0:
		return gitdb.ModeExecutable
	}
	return gitdb.ModeFile
}

// A Change is a path with two versions.
type Change struct {
	Path Path    `json:"path"`
	Old  Version `json:"old,omitzero"`
	New  Version `json:"new,omitzero"`
}

// A baseEntry is a file or a directory that a fork began with. An ignored file has no ID.
type baseEntry struct {
	Version
	stamp           // of the fork's copy
	staged gitdb.ID // what the index had
}

func (e *baseEntry) isDir() bool { return e.Mode&unix.S_IFMT == unix.S_IFDIR }

func (e *baseEntry) append(out []byte, path Path) []byte {
	out = appendText(appendText(appendText(out, path), e.ID), e.staged)
	return e.stamp.append(binary.AppendUvarint(out, uint64(e.Mode)))
}

// saveBase lists what the fork begins with. It reads from the copy, which the host
// cannot change meanwhile.
func (c *creation) saveBase(dirs []*directory) error {
	f := c.fork
	const usualEntry = 128
	out := make([]byte, 0, usualEntry*(len(dirs)+len(c.Tree.Files)))
	for _, d := range dirs {
		out = (&baseEntry{Version: Version{Mode: d.mode}}).append(out, f.relative(d.path))
	}
	for _, tree := range c.trees {
		prefix, borrowed := f.relative(tree.Dir+"/"), c.inGitDir(tree.Repo.CommonDir)
		for i, it := range tree.items {
			if it == nil || it.mode == 0 {
				continue
			}
			file := &tree.Files[i]
			path := prefix + Path(file.Path)
			e := baseEntry{Version{Mode: it.mode}, it.stamp, gitdb.ID(file.ID)}
			inGit := borrowed && len(e.staged) == f.hashSize()
			if inGit && file.State == scan.Clean && it.intact && !tree.Converted(file.Path) {
				e.ID = e.staged
			} else if file.State != scan.Ignored {
				var err error
				copied := f.private(f.real(path))
				if e.Version, err = f.read(copied, nil); err == nil && (!inGit || e.ID != e.staged) && e.size <= maxText && !f.Throwaway {
					_, err = f.keep(copied)
				}
				if err != nil && !errors.Is(err, hostile.ErrTooLarge) {
					return err
				}
				e.Mode = it.mode
			}
			out = e.append(out, path)
		}
	}
	return os.WriteFile(f.path(baseFile), append(out, baseEnd...), 0o600)
}

// baseEnd tells a whole list from one that a power cut left short.
const baseEnd = "end of list"

func (f *Fork) loadBase() (map[Path]*baseEntry, error) {
	data, err := os.ReadFile(f.path(baseFile))
	if err != nil {
		return nil, err
	}
	base, ok := decodeBase(data)
	if !ok {
		return nil, fmt.Errorf("%s is damaged", f.path(baseFile))
	}
	return base, nil
}

// decodeBase reads a list of files. Each has its path, hash, staged hash, mode and stamp.
func decodeBase(data []byte) (map[Path]*baseEntry, bool) {
	data, whole := bytes.CutSuffix(data, []byte(baseEnd))
	base, d := map[Path]*baseEntry{}, decoder{rest: data}
	for d.more() {
		path, e := Path(d.text()), &baseEntry{}
		e.ID, e.staged, e.Mode, e.stamp = gitdb.ID(d.text()), gitdb.ID(d.text()), uint32(d.number()), d.stamp()
		base[path] = e
	}
	return base, whole && !d.damaged
}

// read returns the version of the file or link at path, and writes its bytes to out
// unless that is nil. Anything else there counts as no file.
func (f *Fork) read(path string, out io.Writer) (Version, error) {
	st, err := nolink.Lstat(path)
	var content io.Reader
	switch kind := st.Mode & unix.S_IFMT; {
	case err != nil && !nolink.Missing(err):
		return Version{}, err
	case kind == unix.S_IFLNK:
		var target []byte
		target, err = nolink.Readlink(path)
		content, st.Size = bytes.NewReader(target), int64(len(target))
	case kind != unix.S_IFREG:
		return Version{}, nil
	case st.Size > MaxFile:
		return Version{}, fmt.Errorf("%s is %w: the most is 2 GiB", path, hostile.ErrTooLarge)
	default:
		var file *os.File
		if file, _, err = nolink.Open(path); err == nil {
			defer file.Close()
			content = io.LimitReader(file, st.Size)
		}
	}
	if nolink.Missing(err) {
		return Version{}, nil
	} else if err != nil {
		return Version{}, err
	}
	h := sha1.New() //nolint:gosec // git's
	if f.hashSize() == sha256.Size {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", st.Size)
	_, err = io.Copy(io.MultiWriter(h, cmp.Or(out, io.Discard)), content)
	return Version{st.Mode & (unix.S_IFMT | 0o777), gitdb.ID(h.Sum(nil))}, err
}

// keep is read, and saves the bytes where no jail can change them.
func (f *Fork) keep(path string) (Version, error) {
	return f.keepWith(func(out io.Writer) (Version, error) { return f.read(path, out) })
}

func (f *Fork) keepWith(write func(io.Writer) (Version, error)) (Version, error) {
	_ = os.Mkdir(f.path(savedDir), 0o700) // or the next call fails
	out, err := os.CreateTemp(f.path(savedDir), "tmp-")
	if err != nil {
		return Version{}, err
	}
	v, err := write(out)
	if err = cmp.Or(err, out.Close()); err != nil || !v.exists() {
		return v, cmp.Or(err, os.Remove(out.Name()))
	}
	return v, os.Rename(out.Name(), f.saved(v))
}

func (f *Fork) saved(v Version) string { return f.path(savedDir) + "/" + v.ID.Hex() }

func summarize[S ~string](list []S) string {
	const most = 20
	var words []string
	for _, word := range list[:min(len(list), most)] {
		words = append(words, string(word))
	}
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), len(list)-most)
	}
	return strings.Join(words, ", ")
}
