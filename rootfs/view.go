package rootfs

import (
	"cmp"
	"path"
	"slices"
	"strconv"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// A View is all that one jail sees.
type View struct {
	steps   []step
	builder *Builder
}

// Entries returns the view in the order in which it is built.
func (v *View) Entries() []Entry {
	entries := make([]Entry, len(v.steps))
	for i, s := range v.steps {
		entries[i] = s.Entry
	}
	return entries
}

// Mounts returns the view as package mounts takes it.
func (v *View) Mounts() ([]specs.Mount, mounts.Contents) {
	list, contents := make([]specs.Mount, 0, len(v.steps)), mounts.Contents{}
	for i, s := range v.steps {
		switch s.Kind {
		case File, Lease:
			contents[s.Path] = s.Data
		case Cover:
			link := Private + "/covers/" + strconv.Itoa(i)
			list = append(list, specs.Mount{Type: mounts.Symlink, Destination: link, Source: s.Source})
			s.Source = link
		}
		list = append(list, s.mount(v.builder.user.Root))
	}
	return list, contents
}

func (s step) mount(byRoot bool) specs.Mount {
	m := specs.Mount{Destination: s.Path, Type: mounts.Bind, Source: s.Source, Options: []string{mounts.NoSuid, mounts.NoDev}}
	with := func(options ...string) { m.Options = append(m.Options, options...) }
	switch s.Kind {
	case Dir:
		return specs.Mount{Destination: s.Path, Type: mounts.Dir}
	case Link:
		return specs.Mount{Destination: s.Path, Type: mounts.Symlink, Source: s.Source}
	case File:
		return specs.Mount{Destination: s.Path, Type: mounts.File, Options: []string{"mode=" + strconv.FormatUint(uint64(cmp.Or(s.Mode.Perm(), 0o644)), 8)}}
	case Bind:
		if with(mounts.Recursive); byRoot && (s.Writable || s.Owned) {
			with(mounts.IDMap)
		}
	case Pin, Cover:
		m.Source = cmp.Or(s.Source, s.Path)
		with(mounts.Recursive, mounts.Inside)
	case Device:
		m.Options = []string{mounts.Recursive, mounts.NoSuid}
	case Lease:
		m.Type = mounts.Lease
	case Tmpfs:
		m.Type, m.Source = mounts.Tmpfs, mounts.Tmpfs
		with("mode=" + tmpfsMode(s.Path))
	case Proc:
		m.Type, m.Source = mounts.Proc, mounts.Proc
		with(mounts.NoExec)
	case Devpts:
		m.Type, m.Source = mounts.Devpts, mounts.Devpts
		m.Options = []string{mounts.NoSuid, mounts.NoExec, "ptmxmode=0666", "mode=0620"}
	}
	if !s.Writable {
		with(mounts.ReadOnly)
	}
	if s.create {
		with(mounts.Create)
	}
	return m
}

func tmpfsMode(path string) string {
	if path == "/tmp" || path == "/dev/shm" {
		return "1777"
	}
	return "700"
}

// Access is what a jail can do with a host path.
type Access uint8

// The kinds of Access.
const (
	Hidden   Access = iota
	Replaced        // the jail has a thing of its own at that path
	ReadOnly
	ReadWrite
)

func (a Access) String() string { return [...]string{"hidden", "replaced", "read-only", "writable"}[a] }

// A Verdict says what a jail gets of one host path.
type Verdict struct {
	Access Access
	Rule   string
	// Flag grants a hidden path or makes a read-only one writable, if any does.
	Flag string
	// Exists says that the path, or else the directory it would be in, is on the host.
	Exists bool
}

// Judge explains the host's absolute path name.
func (v *View) Judge(name string) Verdict {
	b := v.builder
	at := map[string]Entry{"/": {Kind: Tmpfs, Path: "/"}}
	for _, s := range v.steps {
		if s.Kind != Dir && (s.Kind != Pin || !s.Writable) {
			at[s.Path] = s.Entry
		}
	}
	if own := holder(at, path.Clean(name)); own.isOwn() && (own.Kind != Tmpfs || own.Path == path.Clean(name) || place.Within(own.Path, Private)) && own.Path != "/" {
		return Verdict{Access: Replaced, Rule: own.Path + " is " + own.Why, Exists: true}
	}
	r := b.host.resolve(name)
	grantable, flag := r, "--ro "
	if !r.exists() {
		grantable, flag = b.host.resolve(path.Dir(r.real)), "--rw "
	}
	verdict := Verdict{Rule: "nothing grants it", Exists: grantable.exists() && grantable.real != "/"}
	in := holder(at, r.real)
	linked := !slices.ContainsFunc(r.links, func(l link) bool {
		e := holder(at, l.path)
		return e.Kind != Link && e.Kind != Bind && e.Kind != Pin
	})
	switch {
	case linked && (in.Kind == Bind || in.Kind == Device || in.Kind == Pin):
		verdict.Access, verdict.Rule, flag = ReadOnly, in.Path+" is "+in.Why, "--rw "
		if in.Writable {
			verdict.Access = ReadWrite
		}
		if in.Writable || in.Kind == Pin {
			return verdict
		}
	case in.isOwn() && in.Kind != Tmpfs:
		return Verdict{Access: Replaced, Rule: in.Path + " is " + in.Why, Exists: true}
	case slices.ContainsFunc(v.steps, func(s step) bool { return s.Path != r.real && place.Within(s.Path, r.real) }):
		verdict.Access, verdict.Rule = Replaced, "it holds only what is granted inside it"
	}
	if objection := b.objection(grantable); objection != "" {
		verdict.Rule += ", and " + grantable.real + " " + objection
	} else if grantable.exists() {
		verdict.Flag = flag + hostile.Quote(grantable.real)
	}
	return verdict
}

// isOwn reports whether e is not the host's file at its path. A link may lead
// to one, unless it is of our making.
func (e Entry) isOwn() bool {
	switch e.Kind {
	case Bind:
		return e.Source != e.Path
	case Link:
		return place.Within(e.Path, "/dev")
	}
	return e.Kind != Pin && e.Kind != Device
}
