// Package gitindex lists the paths in git's index file.
//
//	err := gitindex.Entries(data, gitindex.SHA1, func(e gitindex.Entry) { ... })
//
// It reads versions 2 to 4, and neither the extensions nor the checksum. A
// sparse directory ends in a slash. A split index leaves some paths empty, and
// keeps the rest in a file of the same format.
package gitindex

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Sizes of an object's name, which the index itself does not state.
const (
	SHA1   = 20
	SHA256 = 32
)

// MaxSize is the largest file that callers should read: millions of paths.
const MaxSize = 512 << 20

// ErrMalformed is the only error of Entries.
var ErrMalformed = errors.New("not an index in a format that we know")

const (
	headerSize = 12
	inodeAt    = 20
	statSize   = 40
	extended   = 0x4000 // flag: two more bytes of flags follow
	lengthMask = 0x0fff // flag bits with the path's length; all set for a longer one
	maxPath    = 4096
)

// An Entry is a path, and what git last saw there.
type Entry struct {
	Path    []byte
	Inode   uint32 // the low bits of its number
	Changed int64  // its ctime, in nanoseconds since 1970
}

// Entries calls visit for each entry in order. The path is valid during the call.
func Entries(data []byte, hashSize int, visit func(Entry)) error {
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return ErrMalformed
	}
	version, count := binary.BigEndian.Uint32(data[4:]), binary.BigEndian.Uint32(data[8:])
	if version < 2 || version > 4 {
		return ErrMalformed
	}
	data = data[headerSize:]
	var path []byte
	for range count {
		at := statSize + hashSize + 2
		if len(data) < at+3 {
			return ErrMalformed
		}
		flags := binary.BigEndian.Uint16(data[at-2:])
		if flags&extended != 0 {
			at += 2
		}
		keep := 0
		if version == 4 {
			strip, size := varint(data[at:])
			keep, at = len(path)-strip, at+size
		}
		n := bytes.IndexByte(data[at:], 0)
		// Git trusts the stated length, so one that differs would hide entries from us.
		if n < 0 || keep < 0 || keep+n > maxPath || min(keep+n, lengthMask) != int(flags&lengthMask) {
			return ErrMalformed
		}
		path = append(path[:keep], data[at:at+n]...)
		seconds, nanoseconds := binary.BigEndian.Uint32(data), binary.BigEndian.Uint32(data[4:])
		visit(Entry{path, binary.BigEndian.Uint32(data[inodeAt:]), int64(seconds)*1e9 + int64(nanoseconds)})
		if at += n + 1; version < 4 {
			at = (at + 7) &^ 7
		}
		data = data[min(at, len(data)):]
	}
	return nil
}

// varint decodes git's variable-length number. One too large for a path's
// length comes out as more than maxPath.
func varint(data []byte) (value, size int) {
	for i, c := range data[:min(len(data), 2)] {
		value += int(c & 0x7f)
		if c < 0x80 {
			return value, i + 1
		}
		value = (value + 1) << 7
	}
	return maxPath + 1, 0
}
