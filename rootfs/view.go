package rootfs

import (
	"cmp"
	"strconv"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// A View is all that one jail sees.
type View struct {
	steps   []step
	builder *Builder
	top     map[string]Entry // see topmost
	// splitLinks are the host's links in HOME for which the jail has directories.
	splitLinks []string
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
		case Mask:
			s.Source = Private + "/masks/" + strconv.Itoa(i)
			node := specs.Mount{Type: mounts.Dir, Destination: s.Source}
			if !s.Mode.IsDir() {
				node.Type, contents[s.Source] = mounts.File, s.Data
			}
			list = append(list, node)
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
		with(mounts.Recursive)
		if s.Overlay != nil {
			with(s.Overlay.Option())
		}
		if byRoot && (s.Writable || s.Owned) {
			with(mounts.IDMap)
		}
	case Pin, Cover, Mask:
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
	if s.Optional {
		with(mounts.Optional)
	}
	if s.create {
		with(mounts.Create)
	}
	return m
}

func tmpfsMode(path string) string {
	if path == "/tmp" || path == "/dev/shm" || path == varTmp {
		return "1777"
	}
	return "700"
}
