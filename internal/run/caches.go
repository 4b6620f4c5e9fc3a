package run

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cache"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

const cacheDir = rootfs.Private + "/cache"

// caches gives builds what they have outside: warm caches and the same mirrors.
type caches struct{ held io.Closer }

func (c *caches) plan(d *draft) error {
	mirrors := cache.Operator{Home: d.dirs.Home, Getenv: os.Getenv}.Mirrors()
	useMirrors(d, mirrors)

	name := d.cfg.Cache
	if name == "none" || name == "" && (d.cfg.Untrusted || d.workspace == "") {
		d.note("caches", "none that outlast the run")
		return nil
	}
	kept, err := chooseCache(d)
	if err == nil && !d.dry {
		c.held, err = kept.Hold()
	}
	if err != nil {
		return err
	}
	source, err := filepath.EvalSymlinks(kept.Data())
	if d.dry {
		source = cmp.Or(source, kept.Data())
	} else if err != nil {
		return err
	}
	d.root.Add(rootfs.Entry{Kind: rootfs.Bind, Path: cacheDir, Source: source, Writable: true, Ours: true, Why: "the build caches of " + kept.Owner()})
	suggest(d, cache.Environ(cacheDir))

	if mirrors.Modules == nil {
		return nil
	}
	address, err := d.net.offer(mirrors.Modules)
	suggest(d, mirrors.Modules.Environ(address))
	d.note("caches", "your Go module cache, as a read-only source")
	return err
}

func chooseCache(d *draft) (cache.Cache, error) {
	if d.cfg.Cache != "" {
		return cache.Named(d.dirs.JailState(), d.cfg.Cache)
	}
	project := d.workspace
	// A forged .git file could otherwise name another repository's cache.
	if r, err := preflight.Discover(d.workspace); err == nil && r.Genuine() {
		project = r.CommonDir
	}
	return cache.ForProject(d.dirs.JailState(), project), nil
}

func useMirrors(d *draft, m cache.Mirrors) {
	suggest(d, m.Environ)
	if len(m.Npmrc) > 0 {
		d.root.Add(rootfs.Entry{Kind: rootfs.File, Path: rootfs.Home + "/.npmrc", Data: m.Npmrc, Why: "your choice of npm registry"})
	}
	if len(m.Cargo) > 0 { // cargo looks in every directory above the current one
		d.root.Add(rootfs.Entry{Kind: rootfs.File, Path: "/.cargo/config.toml", Data: m.Cargo, Why: "your choice of cargo registry"})
	}
	for _, mirror := range m.URLs {
		d.net.allowMirror(mirror)
	}
}

// suggest is supply, but also yields to a variable that --env passes by name.
func suggest(d *draft, environ []string) {
	d.supply(slices.DeleteFunc(environ, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(d.cfg.Env, name) && os.Getenv(name) != ""
	}))
}

func (*caches) start(*sandbox.Jail) error { return nil }

func (c *caches) finish(*Result) {
	if c.held != nil {
		c.held.Close()
	}
}
