package rootfs

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
)

// host is this package's only window on the file system. It remembers what it
// saw, since most paths share their first components.
type host struct {
	nodes    map[string]node
	listings map[string][]string
}

// newHost has room for what a usual launch looks at. Each page more is a fault.
func newHost() *host {
	return &host{nodes: make(map[string]node, 112), listings: map[string][]string{}}
}

// A node is the outcome of lstat.
type node struct {
	mode     uint32
	uid      uint32
	dev, ino uint64
	target   string
	err      error
}

func (n node) exists() bool    { return n.err == nil }
func (n node) isDir() bool     { return n.mode&unix.S_IFMT == unix.S_IFDIR }
func (n node) isFile() bool    { return n.mode&unix.S_IFMT == unix.S_IFREG }
func (n node) isLink() bool    { return n.mode&unix.S_IFMT == unix.S_IFLNK }
func (n node) isProgram() bool { return n.isFile() && n.mode&0o111 != 0 }
func (n node) isShared() bool  { return n.mode&0o005 == 0o005 }

func (n node) same(other node) bool { return n.exists() && n.dev == other.dev && n.ino == other.ino }

func (h *host) lstat(name string) node {
	n, ok := h.nodes[name]
	if !ok {
		n = h.peek(name)
		if n.isLink() {
			n.target, n.err = os.Readlink(name)
		}
		h.nodes[name] = n
	}
	return n
}

// peek is lstat for one of many files that will not be asked about again.
func (*host) peek(name string) node {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return node{err: err}
	}
	return node{mode: st.Mode, uid: st.Uid, dev: st.Dev, ino: st.Ino}
}

// resolved is a path with its links followed.
type resolved struct {
	node
	// real has no link in it. Past a missing component it is the path as given.
	real  string
	links []link // in the order met
}

type link struct {
	path, target string
	last         bool // it names the file itself, not a directory on the way
}

// throughDescriptor reports whether r was named as in /dev/stdin or /dev/fd/63,
// which mean another file to each process.
func (r resolved) throughDescriptor() bool {
	return slices.ContainsFunc(r.links, func(l link) bool { return place.Within(l.path, "/proc") })
}

// resolve follows the absolute path name as the kernel would.
func (h *host) resolve(name string) resolved {
	const maxLinks = 40
	r := resolved{real: "/", node: h.lstat("/")}
	for rest := name; rest != ""; {
		var part string
		if part, rest, _ = strings.Cut(rest, "/"); part == "" || part == "." {
			continue
		}
		next := joinAsIn(name, r.real, part)
		n := h.lstat(next)
		if n.isLink() && len(r.links) == maxLinks {
			n = node{err: unix.ELOOP}
		}
		switch {
		case !n.exists():
			r.real, r.node = path.Join(next, rest), n
			return r
		case !n.isLink():
			r.real, r.node = next, n
		default:
			r.links = append(r.links, link{next, n.target, strings.Trim(rest, "/") == ""})
			rest = n.target + "/" + rest
			if path.IsAbs(rest) {
				r.real, r.node = "/", h.lstat("/")
			}
		}
	}
	return r
}

// join is path.Join for a clean dir and one component.
func join(dir, name string) string {
	switch {
	case name == "..":
		return path.Dir(dir)
	case dir == "/":
		return dir + name
	}
	return dir + "/" + name
}

// joinAsIn is join, without allocating where whole starts with the result, as
// most paths do.
func joinAsIn(whole, dir, name string) string {
	rest, inDir := strings.CutPrefix(whole, strings.TrimSuffix(dir, "/"))
	if inDir && name != ".." && len(rest) > len(name) && rest[0] == '/' && rest[1:1+len(name)] == name {
		return whole[:len(whole)-len(rest)+1+len(name)]
	}
	return join(dir, name)
}

// list returns the names in a directory. For one that cannot be read, that is nil.
func (h *host) list(dir string) []string {
	names, ok := h.listings[dir]
	if !ok {
		names = readNames(dir)
		h.listings[dir] = names
	}
	return names
}

// mayHold is false if dir has been read, and name was not in it.
func (h *host) mayHold(dir, name string) bool {
	names := h.listings[dir]
	return names == nil || slices.Contains(names, name)
}

func readNames(dir string) []string {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	names := []string{}
	var buf [8 << 10]byte
	for {
		n, err := unix.ReadDirent(fd, buf[:])
		if err != nil || n == 0 {
			return names
		}
		_, _, names = unix.ParseDirent(buf[:n], -1, names)
	}
}

// firstLine returns as much of a file's first line as the kernel reads for #!.
func (*host) firstLine(file string) string {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var buf [256]byte
	n, _ := unix.Read(fd, buf[:])
	line, _, _ := bytes.Cut(buf[:max(n, 0)], []byte("\n"))
	return string(line)
}
