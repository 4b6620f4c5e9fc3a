package run

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxArchive      = 256 << 20 // bytes
	maxArchiveFiles = 100_000
)

var errArchiveFull = errors.New("it is over 256 MiB or 100,000 files")

// An archive takes what a dead jail left. In one, nothing can run by itself.
type archive struct {
	*tar.Writer
	from  *os.Root
	size  int64
	files int
}

// saveArchive writes the named files and directories in from to a tar file at path.
func saveArchive(path string, from *os.Root, names []string) (err error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	a := &archive{Writer: tar.NewWriter(buffered), from: from}
	if err = a.add("", names); err == nil {
		err = errors.Join(a.Close(), buffered.Flush())
	}
	if err = errors.Join(err, f.Close()); err != nil {
		os.Remove(path)
	}
	return err
}

// add follows no link, and leaves out sockets and named pipes.
func (a *archive) add(dir string, names []string) error {
	for _, name := range names {
		if len(dir) > unix.PathMax {
			return unix.ENAMETOOLONG
		}
		info, err := a.from.Lstat(dir + name)
		if err != nil {
			return err
		}
		if a.size, a.files = a.size+min(info.Size(), maxArchive+1), a.files+1; a.size > maxArchive || a.files > maxArchiveFiles {
			return errArchiveFull
		}
		modified := info.ModTime().Truncate(time.Second) // or it is rounded into the future, of which tar warns
		header := &tar.Header{Name: dir + name, Mode: int64(info.Mode().Perm()), ModTime: modified}
		switch info.Mode().Type() {
		case fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = a.from.Readlink(header.Name); err == nil {
				err = a.WriteHeader(header)
			}
		case fs.ModeDir, 0:
			err = a.addContents(header, info)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) addContents(header *tar.Header, info fs.FileInfo) error {
	if mode := info.Mode().Perm(); mode&0o400 == 0 || info.IsDir() && mode&0o100 == 0 {
		_ = a.from.Chmod(header.Name, 0o500) // or Open says why
	}
	f, err := a.from.Open(header.Name)
	if err != nil {
		return err
	}
	defer f.Close()
	if !info.IsDir() {
		header.Size = info.Size()
		if err = a.WriteHeader(header); err == nil {
			_, err = io.CopyN(a, f, header.Size)
		}
		return err
	}
	header.Typeflag, header.Name = tar.TypeDir, header.Name+"/"
	names, err := f.Readdirnames(0)
	if err = errors.Join(err, a.WriteHeader(header)); err != nil {
		return err
	}
	return a.add(header.Name, names)
}
