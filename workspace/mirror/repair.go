package mirror

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// A Repair is what Source needs in order to hold all of a Listing again.
type Repair struct {
	mirror           *Mirror
	missing, damaged []file
	// Lost are the files that the mirror cannot give back.
	Lost []string
}

// Compare finds the files of l that Source lacks, or has with other bytes. It
// reads only those whose size differs or whose ctime is not before since.
func (m *Mirror) Compare(l Listing, since int64) *Repair {
	r := &Repair{mirror: m}
	for _, d := range l {
		for _, o := range d.Objects {
			if o.State != Corrupt {
				r.compare(d, o, since)
			}
		}
	}
	return r
}

func (r *Repair) compare(d Directory, o Object, since int64) {
	for _, f := range d.files(o) {
		source, copied := filepath.Join(r.mirror.Source, f.source), filepath.Join(r.mirror.Dir, f.copy)
		theirs, err := nolink.Lstat(source)
		var ours unix.Stat_t
		usable := unix.Lstat(copied, &ours) == nil && ours.Size > 0
		if filepath.Ext(f.source) == ".pack" && (!usable || ours.Size != o.Size) { // or a link that was cut short with its source
			if err != nil || theirs.Size != o.Size {
				r.Lost = append(r.Lost, source)
			}
			return
		}
		switch {
		case !usable:
		case nolink.Missing(err):
			r.missing = append(r.missing, f)
		case err != nil || theirs.Size != ours.Size || theirs.Ctim.Nano() >= since && !sameBytes(source, copied):
			r.damaged = append(r.damaged, f)
		}
	}
}

func sameBytes(a, b string) bool {
	var files [2]*os.File
	for i, path := range []string{a, b} {
		f, _, err := nolink.Open(path)
		if err != nil {
			return false
		}
		defer f.Close()
		files[i] = f
	}
	var x, y [32 << 10]byte
	for {
		n, err := io.ReadFull(files[0], x[:])
		m, _ := io.ReadFull(files[1], y[:])
		if !bytes.Equal(x[:n], y[:m]) {
			return false
		} else if err != nil {
			return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		}
	}
}

// Damaged counts the files that are there with other bytes.
func (r *Repair) Damaged() int { return len(r.damaged) }

// Missing counts the files that are gone, which a repack also explains.
func (r *Repair) Missing() int { return len(r.missing) }

// Apply writes the files back, in directories of this mode.
func (r *Repair) Apply(w *nolink.Writer, dirMode uint32) error {
	for _, f := range append(r.damaged, r.missing...) {
		if err := r.putBack(w, f, dirMode); err != nil {
			return fmt.Errorf("cannot put an object back: %w", err)
		}
	}
	// These caches may name what is gone, and git makes them anew.
	for _, cache := range []string{"pack/multi-pack-index", "info/commit-graph", "info/commit-graphs/commit-graph-chain"} {
		if err := w.Remove(filepath.Join(r.mirror.Source, cache)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repair) putBack(w *nolink.Writer, f file, dirMode uint32) error {
	copied, err := os.Open(filepath.Join(r.mirror.Dir, f.copy))
	if err != nil {
		return err
	}
	defer copied.Close()
	path := filepath.Join(r.mirror.Source, f.source)
	if err := w.Mkdir(filepath.Dir(path), dirMode); err != nil {
		return err
	}
	return w.Write(path, unix.S_IFREG|dirMode&0o444, copied, 0)
}

// CutShort reports whether a pack of l is still in Source, with another size.
func (m *Mirror) CutShort(l Listing) bool {
	for _, o := range l.Packs() {
		st, err := nolink.Lstat(filepath.Join(m.Source, packDir, o.Name+".pack"))
		if o.State != Corrupt && err == nil && st.Size != o.Size {
			return true
		}
	}
	return false
}
