package mirror

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// maxInflated bounds the time that a loose object can take to verify.
const maxInflated = 2 << 30

func (m *Mirror) newHash() hash.Hash {
	if m.HashSize == sha256.Size {
		return sha256.New()
	}
	return sha1.New()
}

func (m *Mirror) takeLoose(dir, name string) error {
	path := dir + "/" + name
	if m.holds(path) {
		return nil
	}
	source, size, err := m.openSource(path)
	if err != nil {
		return err
	}
	defer source.Close()
	verify := func(r *io.SectionReader) bool { return m.inflatesTo(r, dir+name) }
	if size > MaxPack && !verify(io.NewSectionReader(source, 0, size)) { // before a sparse file fills the disk
		return errCorrupt
	}
	return m.take(path, m.copier(source, size), verify)
}

func (m *Mirror) inflatesTo(r io.Reader, id string) bool {
	var err error
	if m.inflater == nil {
		m.inflater, err = zlib.NewReader(r)
	} else {
		err = m.inflater.(zlib.Resetter).Reset(r, nil)
	}
	h := m.newHash()
	if err == nil {
		_, err = io.CopyBuffer(h, io.LimitReader(m.inflater, maxInflated), m.buffer[:])
	}
	return err == nil && hex.EncodeToString(h.Sum(nil)) == id
}

// takePack fills in o. A pack ends in its checksum, and its index in that and then
// its own, so the index's names them both.
func (m *Mirror) takePack(o *Object) error {
	path := packDir + "/" + o.Name
	index, indexSize, err := m.openSource(path + ".idx")
	if err != nil {
		return err
	}
	defer index.Close()
	pack, size, err := m.openSource(path + ".pack")
	if err != nil {
		return err
	}
	defer pack.Close()
	sums, packSum := tail(index, indexSize, 2*m.HashSize), tail(pack, size, m.HashSize)
	if sums == nil || indexSize > MaxCopied || !bytes.Equal(sums[:m.HashSize], packSum) {
		return errCorrupt
	}
	indexSum := sums[m.HashSize:]
	o.Copy, o.Size = "pack-"+hex.EncodeToString(indexSum), size
	path = packDir + "/" + o.Copy
	if m.holds(path+".idx") && m.holds(path+".pack") {
		return nil
	}
	if size <= MaxPack && m.Copied <= MaxCopied {
		err = m.take(path+".pack", m.copier(pack, size), m.sumsTo(packSum))
	} else if !m.share(pack, path+".pack", m.sumsTo(packSum)) {
		o.State = TooLarge
		return nil
	}
	if err != nil {
		return err
	}
	return m.take(path+".idx", m.copier(index, indexSize), func(r *io.SectionReader) bool {
		return bytes.Equal(tail(r, r.Size(), len(sums)), sums) && m.sumsTo(indexSum)(r)
	})
}

// share gives the mirror a file without writing its bytes again, if it can.
func (m *Mirror) share(source *os.File, path string, verify func(*io.SectionReader) bool) bool {
	err := m.take(path, func(f *os.File) error { return unix.IoctlFileClone(int(f.Fd()), int(source.Fd())) }, verify)
	if err == nil || errors.Is(err, errCorrupt) {
		return err == nil
	}
	err = unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(source.Fd())), unix.AT_FDCWD, filepath.Join(m.Dir, path), unix.AT_SYMLINK_FOLLOW)
	return err == nil || errors.Is(err, unix.EEXIST) && m.holds(path)
}

// sumsTo returns a check that a file ends in sum, and that all before has that sum.
func (m *Mirror) sumsTo(sum []byte) func(*io.SectionReader) bool {
	return func(r *io.SectionReader) bool {
		h := m.newHash()
		_, err := io.Copy(h, io.LimitReader(r, r.Size()-int64(len(sum))))
		return err == nil && bytes.Equal(h.Sum(nil), sum) && bytes.Equal(tail(r, r.Size(), len(sum)), sum)
	}
}

// tail returns the last n of size bytes, or nil.
func tail(r io.ReaderAt, size int64, n int) []byte {
	data := make([]byte, n)
	if _, err := r.ReadAt(data, size-int64(n)); err != nil {
		return nil
	}
	return data
}
