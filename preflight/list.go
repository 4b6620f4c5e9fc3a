package preflight

import (
	"bytes"
	"encoding/binary"
	"io/fs"
	"math"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// An entry is a name in a directory, with its DT_ type.
type entry struct {
	name string
	kind uint8
}

func list(dir string, buf *direntBuffer) ([]entry, error) {
	var entries []entry
	err := scan(dir, nil, buf, func(name []byte, kind uint8) { entries = append(entries, entry{string(name), kind}) })
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, err
}

type direntBuffer [4096]byte

// scan reads a directory without allocating for each name, as os.ReadDir would.
// It fills in stat first, unless that is nil.
func scan(dir string, stat *unix.Stat_t, buf *direntBuffer, visit func(name []byte, kind uint8)) error {
	const offsetAt, lengthAt, kindAt, nameAt = 8, 16, 18, 19 // in struct linux_dirent64
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	if stat != nil {
		_ = unix.Fstat(fd, stat) // an empty one is not trusted
	}
	// ext4 marks its last entry, which saves the call that would find nothing.
	for offset := uint64(0); offset != math.MaxInt64; {
		n, err := unix.Getdents(fd, buf[:])
		if err != nil {
			return &fs.PathError{Op: "read", Path: dir, Err: err}
		}
		if n == 0 {
			return nil
		}
		for rest := buf[:n]; len(rest) > 0; rest = rest[binary.NativeEndian.Uint16(rest[lengthAt:]):] {
			name, kind := rest[nameAt:nameAt+bytes.IndexByte(rest[nameAt:], 0)], rest[kindAt]
			offset = binary.NativeEndian.Uint64(rest[offsetAt:])
			if string(name) == "." || string(name) == ".." {
				continue
			}
			if kind == unix.DT_UNKNOWN { // this file system does not say
				var st unix.Stat_t
				if err := unix.Fstatat(fd, string(name), &st, unix.AT_SYMLINK_NOFOLLOW); err != nil && !missing(err) {
					return &fs.PathError{Op: "read", Path: dir, Err: err}
				}
				kind = uint8(st.Mode & unix.S_IFMT >> 12)
			}
			visit(name, kind)
		}
	}
	return nil
}
