package cache

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// stamp changes with each install. No jail can set a ctime.
func (p Packages) stamp() string {
	var text []byte
	for _, mark := range p.marks {
		st, _ := nolink.Lstat(mark) // a missing file has zeros
		text = fmt.Appendln(text, st.Ino, st.Ctim.Nano())
	}
	return string(text)
}

// Unshare replaces each hard link with a copy, unless nothing has been installed since it
// last did. Before it copies anything, it calls announce with the number of bytes.
func (p Packages) Unshare(state string, announce func(size int64)) error {
	record := filepath.Join(state, answersFolder, store.Digest("links "+p.Dir))
	if readText(record) == p.stamp() {
		return nil
	}
	// Or a slower launch could put its copy over what the first jail has written.
	held, err := store.Lock(record + ".lock")
	if err != nil {
		return err
	}
	defer held.Close()
	for range 3 { // copying may change the stamp, and so may an install meanwhile
		stamp := p.stamp()
		files, size, err := p.links()
		if err != nil {
			return err
		} else if len(files) == 0 {
			removeOldAnswers(filepath.Dir(record))
			_ = store.Replace(record, []byte(stamp), 0o600) // or the next launch looks again
			return nil
		}
		var disk unix.Statfs_t
		if unix.Statfs(p.Dir, &disk) == nil && disk.Blocks > 0 && uint64(size) > disk.Bavail*uint64(disk.Bsize)/2 {
			return errors.New("copies would take over half of the disk's free space")
		}
		announce(size)
		if err := p.copyInPlace(files); err != nil {
			return err
		}
	}
	return errors.New("packages are being installed there")
}

// links returns the files that have another name, and their total size.
func (p Packages) links() (files []string, size int64, err error) {
	for dirs := []string{p.Dir}; len(dirs) > 0; dirs = dirs[1:] {
		dir := dirs[0]
		err := nolink.List(dir, anyName, func(name string, st *unix.Stat_t) {
			switch kind := st.Mode & unix.S_IFMT; {
			case kind == unix.S_IFDIR && (dir != p.Dir || !isOwnPackage(name)):
				dirs = append(dirs, dir+"/"+name)
			case kind == unix.S_IFREG && st.Nlink > 1 && isOurs(dir+"/"+name):
				files, size = append(files, dir+"/"+name), size+st.Size
			}
		})
		// What another user's container installed, the jail cannot write either.
		if err != nil && !nolink.Missing(err) && (!errors.Is(err, fs.ErrPermission) || isOurs(dir)) {
			return nil, 0, err
		}
	}
	return files, size, nil
}

// isOurs reports whether a jail could write what is at path, or make it writable.
func isOurs(path string) bool {
	st, _ := nolink.Lstat(path)
	return os.Geteuid() == 0 || int(st.Uid) == os.Geteuid() || unix.Access(path, unix.W_OK) == nil
}

// isOwnPackage reports whether pnpm has a directory of the project itself under name. Its
// links are how an edit of the source reaches node_modules.
func isOwnPackage(name string) bool {
	_, source, local := strings.Cut(name, "@file+")
	return local && source != "" && source[0] != '.' && source[0] != '+' && !strings.Contains(source, ".tgz") && !strings.Contains(source, ".tar")
}

func (p Packages) copyInPlace(files []string) (err error) {
	w := nolink.Writer{Roots: []string{p.Dir}, Tag: "copy"}
	defer func() { err = errors.Join(err, w.Close()) }()
	for _, file := range files {
		f, _, err := nolink.Open(file)
		if nolink.Missing(err) {
			continue
		} else if err != nil {
			return err
		}
		var st unix.Stat_t
		if err = unix.Fstat(int(f.Fd()), &st); err == nil {
			err = w.Write(file, st.Mode, f, st.Mtim.Nano())
		}
		f.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
