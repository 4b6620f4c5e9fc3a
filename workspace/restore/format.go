package restore

import (
	"encoding/binary"
	"errors"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/mirror"
)

// Each stored file starts with its kind and the version of its format.
const (
	pointKind    = "swarph-jail restore point "
	snapshotKind = "swarph-jail snapshot "
	lfsKind      = "swarph-jail lfs objects "
	version      = "1\n"
)

var (
	errMalformed = errors.New("a restore point is damaged")
	errNewer     = errors.New("a restore point is from a newer release")
)

// A codec either writes or reads a sequence of fields, so that one function
// defines both directions of a format. A number is a varint. Text and lists
// follow their length.
type codec struct {
	writing bool
	out     []byte
	in      string
	err     error
}

func (c *codec) header(kind string) {
	rest, isKind := strings.CutPrefix(c.in, kind)
	switch {
	case c.writing:
		c.out = append(c.out, kind+version...)
	case strings.HasPrefix(rest, version) && isKind:
		c.in = rest[len(version):]
	case strings.Contains(rest, "\n") && isKind:
		c.in, c.err = "", errNewer
	default:
		c.fail()
	}
}

func (c *codec) fail() {
	if c.in = ""; c.err == nil {
		c.err = errMalformed
	}
}

func number[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](c *codec, v *T) {
	if c.writing {
		c.out = binary.AppendUvarint(c.out, uint64(*v))
		return
	}
	var n uint64
	for i := range min(len(c.in), binary.MaxVarintLen64) {
		if n |= uint64(c.in[i]&0x7f) << (7 * i); c.in[i] < 0x80 {
			*v, c.in = T(n), c.in[i+1:]
			return
		}
	}
	c.fail()
}

func flag(c *codec, v *bool) {
	var n uint8
	if *v {
		n = 1
	}
	if number(c, &n); !c.writing {
		*v = n != 0
	}
}

// length is never more than the bytes that are left to read.
func length(c *codec, n int) int {
	if number(c, &n); !c.writing && (n < 0 || n > len(c.in)) {
		c.fail()
		return 0
	}
	return n
}

func text[T ~string](c *codec, v *T) {
	if n := length(c, len(*v)); c.writing {
		c.out = append(c.out, *v...)
	} else {
		*v, c.in = T(c.in[:n]), c.in[n:]
	}
}

func list[T any](c *codec, v *[]T, element func(*codec, *T)) {
	if n := length(c, len(*v)); !c.writing && n > 0 {
		*v = make([]T, n)
	}
	for i := 0; i < len(*v) && c.err == nil; i++ {
		element(c, &(*v)[i])
	}
}

func (s *snapshot) encode() []byte {
	const usualFile = 100
	c := codec{writing: true, out: make([]byte, 0, 4096+usualFile*len(s.work.files))}
	snapshotFields(&c, s)
	return c.out
}

func decodeSnapshot(id gitdb.ID, data []byte) (*snapshot, error) {
	s, c := &snapshot{id: id}, codec{in: string(data)}
	snapshotFields(&c, s)
	return s, c.err
}

func snapshotFields(c *codec, s *snapshot) {
	c.header(snapshotKind)
	listingFields(c, &s.work)
	list(c, &s.unscanned, text)
	list(c, &s.repos, func(c *codec, r *repository) {
		text(c, &r.dir)
		number(c, &r.hashSize)
		listingFields(c, &r.listing)
		list(c, &r.locks, fileFields)
		list(c, (*[]mirror.Directory)(&r.objects), directoryFields)
		text(c, &r.lfs.id)
		number(c, &r.lfs.changed)
	})
	list(c, &s.checkouts, checkoutFields)
}

func listingFields(c *codec, l *listing) {
	list(c, &l.files, fileFields)
	list(c, &l.dirs, func(c *codec, d *file) {
		text(c, &d.path)
		number(c, &d.mode)
	})
}

func fileFields(c *codec, f *file) {
	text(c, &f.path)
	number(c, &f.mode)
	text(c, &f.id)
	number(c, &f.kept)
	flag(c, &f.ignored)
	flag(c, &f.racy)
	number(c, &f.size)
	number(c, &f.modified)
	number(c, &f.changed)
	number(c, &f.inode)
}

func directoryFields(c *codec, d *mirror.Directory) {
	text(c, &d.Name)
	number(c, &d.Changed)
	list(c, &d.Objects, objectFields)
}

func lfsFields(c *codec, l *mirror.LFS) {
	c.header(lfsKind)
	list(c, (*[]mirror.Object)(l), objectFields)
}

func objectFields(c *codec, o *mirror.Object) {
	text(c, &o.Name)
	text(c, &o.Copy)
	number(c, &o.Size)
	number(c, &o.State)
}

func repositoryPaths(c *codec, r *preflight.Repository) {
	text(c, &r.WorkTree)
	text(c, &r.GitDir)
	text(c, &r.CommonDir)
}

func checkoutFields(c *codec, o *checkout) {
	repositoryPaths(c, &o.Repository)
	text(c, &o.staged)
	names := refNames(o)
	if !c.writing {
		o.refs = map[string]gitdb.Ref{}
	}
	list(c, &names, func(c *codec, name *string) {
		text(c, name)
		ref := o.refs[*name]
		text(c, &ref.ID)
		if text(c, &ref.Target); !c.writing {
			o.refs[*name] = ref
		}
	})
	list(c, &o.stash, func(c *codec, e *gitdb.LogEntry) {
		text(c, &e.Old)
		text(c, &e.New)
		text(c, &e.Name)
		text(c, &e.Email)
		number(c, &e.Time)
		number(c, &e.Zone)
		text(c, &e.Message)
	})
}

// A point's record is its beginning, and then its end, which is appended.
func beginFields(c *codec, p *Point) {
	c.header(pointKind)
	text(c, &p.Name)
	text(c, &p.Branch)
	number(c, &p.began)
	text(c, &p.start)
	text(c, &p.Scan.Dir)
	repositoryPaths(c, &p.Scan.Repo)
	list(c, &p.Scan.Skip, text)
	text(c, &p.Scan.Home)
	text(c, &p.Scan.GlobalIgnore)
	text(c, &p.Scan.GlobalAttributes)
	flag(c, &p.Scan.AutoCRLF)
	text(c, &p.Undoes)
	list(c, &p.paths, text)
}

func endFields(c *codec, p *Point) {
	number(c, &p.ended)
	text(c, &p.end)
	text(c, &p.Broken)
}

func decodePoint(data []byte) (*Point, error) {
	p, c := new(Point), codec{in: string(data)}
	if beginFields(&c, p); c.err != nil {
		return nil, c.err
	}
	p.endOffset = int64(len(data) - len(c.in))
	if endFields(&c, p); c.err != nil {
		p.ended, p.end = 0, ""
	}
	return p, nil
}
