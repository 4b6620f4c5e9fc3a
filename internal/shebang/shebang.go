// Package shebang reads how the kernel would start a file.
package shebang

import (
	"bytes"
	"strings"

	"golang.org/x/sys/unix"
)

// A Head is what the start of a file says.
type Head struct {
	Binary bool     // it is a compiled program
	Words  []string // of its #! line, if it has one
}

// Read does not block. A file that it cannot read has an empty Head, since no
// interpreter can read it either.
func Read(path string) Head {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return Head{}
	}
	defer unix.Close(fd)
	var start [256]byte // as much as the kernel reads
	n, _ := unix.Read(fd, start[:])
	return parse(start[:max(n, 0)])
}

func parse(start []byte) Head {
	line, _, _ := bytes.Cut(start, []byte("\n"))
	if line, ok := bytes.CutPrefix(line, []byte("#!")); ok {
		return Head{Words: strings.Fields(string(line))}
	}
	return Head{Binary: bytes.HasPrefix(start, []byte("\x7fELF"))}
}
