package run

import (
	"cmp"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/run/cache"
)

const cacheDir = rootfs.Private + "/cache"

// caches gives builds what they have outside: warm caches and the same mirrors.
type caches struct {
	idle
	mirrors *mirrors
	// serveToJail serves a handler to the jail, and returns its URL.
	serveToJail func(http.Handler) (string, error)
	locks       []io.Closer
}

func (c *caches) plan(d *draft) error {
	mirrors := c.mirrors.Mirrors
	useMirrors(d, mirrors)

	name := d.cfg.Cache
	if name == "none" || name == "" && d.workspace == "" {
		d.note("caches", "none that outlast the run")
		c.setUpPnpm(d, "/tmp")
		return nil
	}
	kept, err := chooseCache(d)
	slot := 0
	if err == nil && !d.dry {
		slot, err = c.lock(kept)
	}
	if err != nil {
		return err
	}
	source, _ := d.root.Resolve(kept.Data())
	entry := rootfs.Entry{Kind: rootfs.Bind, Path: cacheDir, Source: source, Writable: true, Ours: true, Why: "the build caches of " + kept.Owner()}
	if d.onlyReadsCaches {
		changes, err := withoutWrites(d, &entry)
		if err != nil {
			return err
		}
		c.locks = append(c.locks, changes)
	}
	d.root.Add(entry)
	d.setenvUnlessGiven(cache.Environ(cacheDir)...)
	// These two keep settings beside their caches, and a kept HOME has its own of both.
	if !d.cfg.Keep && !d.root.GrantedInHome(".m2/repository") {
		d.setenvUnlessGiven("MAVEN_OPTS=-Dmaven.repo.local=" + cacheDir + "/maven")
	}
	if !d.cfg.Keep && !d.root.GrantsPartOf(d.root.Home()+"/.gradle") {
		d.setenvUnlessGiven("GRADLE_USER_HOME=" + cacheDir + "/gradle/" + strconv.Itoa(slot))
	}
	c.setUpPnpm(d, cacheDir)

	// Serving the module cache turns GONOPROXY off. If --env changed either of
	// these, go would then send the names of private modules to a public proxy.
	if mirrors.Modules == nil || name == "" && d.cfg.Untrusted || d.isGiven("GOPROXY") || d.isGiven("GOPRIVATE") {
		return nil
	}
	address, err := c.serveToJail(mirrors.Modules)
	d.setenvUnlessGiven(mirrors.Modules.Environ(address)...)
	d.note("caches", "your Go module cache, as a read-only source")
	return err
}

func (c *caches) lock(kept cache.Cache) (slot int, err error) {
	held, err := kept.Lock()
	if err != nil {
		return 0, err
	}
	c.locks = append(c.locks, held)
	if slot, held, err = kept.LockSlot(); err == nil {
		c.locks = append(c.locks, held)
	}
	return slot, err
}

// setUpPnpm puts a link to dir where the operator's pnpm has its store, and has the
// jail's pnpm use that. pnpm makes a directory such as v10 in it.
func (c *caches) setUpPnpm(d *draft, dir string) {
	if _, err := os.Lstat(d.workspace + "/pnpm-lock.yaml"); err != nil && d.root.LookPath("pnpm") == "" && len(c.mirrors.Pnpm) == 0 {
		return
	}
	store := c.mirrors.operator.PnpmStore()
	d.root.LinkUnlessShown(store, dir, "pnpm's store")
	// npm warns of this setting in its own variables and files.
	rc := append([]byte("store-dir="+store+"\n"), c.mirrors.Pnpm...)
	c.mirrors.Files = append(c.mirrors.Files, cache.File{Path: cache.PnpmFile, Data: rc, Tool: "pnpm, and its store"})
	d.setenvUnlessGiven("pnpm_config_store_dir=" + store)
}

func chooseCache(d *draft) (cache.Cache, error) {
	if d.cfg.Cache != "" {
		return cache.Named(d.dirs.JailState(), d.cfg.Cache)
	}
	return cache.ForProject(d.dirs.JailState(), cmp.Or(d.repo.CommonDir, d.workspace)), nil
}

func (c *caches) finish(*Result) {
	for _, held := range c.locks {
		held.Close()
	}
}
