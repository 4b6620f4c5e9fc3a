package guard

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

// copies is where a jail's own configuration files are. Git locks and renames
// beside a link's target, so they can be written where a bind could not.
const copies = rootfs.Private + "/git"

// keepReflogs lets git gc pass over other worktrees' logs, which it cannot lock.
const keepReflogs = "\n\n[gc]\n\treflogExpire = never\n\treflogExpireUnreachable = never\n"

// shield plans the mounts. Repositories that merely lie in the workspace get
// none, so that the jail can remove them, unless they hold a token.
func (g *Guard) shield(survey preflight.Survey) error {
	zones := g.site.zones
	var stores []string // common directories
	for _, r := range survey.Repositories {
		_, granted := zones[r.WorkTree]
		own := r.CommonDir == g.site.repo.CommonDir || granted && zones.visible(r.CommonDir)
		if !own && !withinModules(r.CommonDir, stores) {
			continue
		}
		if !slices.Contains(stores, r.CommonDir) {
			stores = append(stores, r.CommonDir)
			g.shieldHooks(filepath.Join(r.CommonDir, "hooks"))
			g.shieldWorktrees(r.CommonDir, own)
		}
		if granted || r == g.site.repo {
			g.shieldCheckout(r)
		}
	}
	for _, f := range survey.Findings {
		if dir, name := filepath.Split(f.File); f.Kind == preflight.Unreadable && f.Line == 0 && name == "config" && slices.Contains(stores, filepath.Clean(dir)) {
			return hint.With(errors.New("cannot guard "+f.String()), "repair that file, or pass --no-guard")
		}
	}
	for _, c := range survey.Configs {
		data, secret := withoutSecrets(c.Data)
		if common := g.site.repo.CommonDir; c.Route.Steps[0] == common+"/config" && mayHoldDirectories(common+"/worktrees") {
			data = append(slices.Clip(data), keepReflogs...)
		}
		if secret || place.WithinAny(c.Route.Steps[0], stores) {
			g.cover(c.Route, data, secret)
		}
	}
	for _, c := range g.siblingConfigs(survey) {
		if data, secret := withoutSecrets(c.Data); secret {
			g.cover(c.Route, data, secret)
		}
	}
	return nil
}

// siblingConfigs returns the configuration that other worktrees have to
// themselves, which the jail can read. Looking takes time for each of them, so
// it is done only in a repository where they can have any.
func (g *Guard) siblingConfigs(survey preflight.Survey) []preflight.Config {
	if !slices.ContainsFunc(survey.Configs, func(c preflight.Config) bool {
		text := strings.ToLower(string(c.Data))
		return strings.Contains(text, "worktreeconfig") || strings.Contains(text, "[submodule")
	}) {
		return nil
	}
	return preflight.Scope{Dirs: g.before.scope.SkipWorktrees, Home: g.site.Home, IndexesSince: preflight.Never}.Survey().Configs
}

func withinModules(dir string, stores []string) bool {
	return strings.Contains(dir, "/modules/") && place.WithinAny(dir, stores)
}

// add mounts e, and notes that the jail cannot change the host's file there.
func (g *Guard) add(e rootfs.Entry) bool {
	if _, done := g.before.shields[e.Path]; done {
		return false
	}
	g.Entries = append(g.Entries, e)
	g.before.shields[e.Path] = identity{}
	return true
}

func (g *Guard) pin(path, why string) {
	if g.site.zones.writable(path) && kindOf(path) != 0 && g.add(rootfs.Entry{Kind: rootfs.Pin, Path: path, Why: why}) {
		g.fragile = append(g.fragile, path)
	}
}

// cover gives the jail a copy of a configuration file.
func (g *Guard) cover(route preflight.Route, data []byte, secret bool) {
	// If the file itself is out of sight, the last link to it stands in.
	path := route.End
	for _, link := range slices.Backward(route.Links) {
		if g.site.zones.visible(path) {
			g.pin(link, "a link to git's configuration")
		} else if !place.Within(route.End, link) && kindOf(link+"/.") == 0 {
			path = link
		}
	}
	writable, visible := g.site.zones.lookup(path)
	private := copies + "/" + strconv.Itoa(len(g.Entries))
	if needed := writable || visible && secret; !needed ||
		!g.add(rootfs.Entry{Kind: rootfs.Cover, Path: path, Source: private, Why: "a private copy of git's configuration, without tokens"}) {
		return
	}
	if !slices.ContainsFunc(g.Entries, func(e rootfs.Entry) bool { return e.Path == copies }) {
		g.Entries = append(g.Entries, rootfs.Entry{Kind: rootfs.Tmpfs, Path: copies, Writable: true, Why: "for git's configuration"})
	}
	g.Entries = append(g.Entries, rootfs.Entry{Kind: rootfs.File, Path: private, Data: data, Why: "the copy of " + path})
	g.fragile = append(g.fragile, path)
	if secret && path == route.End {
		// A cover goes when the host's git renames over the file, so it must not.
		g.before.locks = append(g.before.locks, path+".lock")
		if writable {
			g.add(rootfs.Entry{Kind: rootfs.Pin, Path: path + ".lock", Why: "held, so that the host's git cannot uncover a token"})
		}
	}
}

// ensure reports whether dir is a directory, or will be once Arm has made it.
func (g *Guard) ensure(dir string) bool {
	kind := kindOf(dir)
	if kind == 0 && unix.Access(filepath.Dir(dir), unix.W_OK) == nil {
		g.absent = append(g.absent, dir)
		return true
	}
	return kind == unix.S_IFDIR
}

func (g *Guard) shieldHooks(dir string) {
	const (
		why     = "a private copy of git's hooks"
		maxCopy = 256 << 10
	)
	if _, granted := g.site.Grants[dir]; granted || !g.site.zones.writable(dir) {
		return
	}
	if !g.ensure(dir) {
		g.pin(dir, "a link to git's hooks")
		return
	}
	g.add(rootfs.Entry{Kind: rootfs.Tmpfs, Path: dir, Writable: true, Why: why})
	hooks, _ := os.ReadDir(dir) // what we cannot list, git cannot have run for this user
	for _, hook := range hooks {
		if strings.HasSuffix(hook.Name(), ".sample") {
			continue
		}
		path := filepath.Join(dir, hook.Name())
		info, err := hook.Info()
		e := rootfs.Entry{Path: path, Why: why}
		switch {
		case err != nil:
		case info.Mode().Type() == fs.ModeSymlink:
			e.Kind = rootfs.Link
			e.Source, err = os.Readlink(path)
		case info.IsDir() || info.Size() > maxCopy:
			e.Kind, e.Source, e.Owned = rootfs.Bind, path, true
		default:
			e.Kind, e.Mode = rootfs.File, info.Mode().Perm()
			e.Data, err = readRegular(path, maxCopy)
		}
		if err == nil {
			g.Entries = append(g.Entries, e)
		}
	}
}

// shieldWorktrees keeps `git worktree prune` from deleting the records of
// checkouts that the jail cannot see, even those that the host has yet to add.
func (g *Guard) shieldWorktrees(common string, create bool) {
	dir := filepath.Join(common, "worktrees")
	if _, granted := g.site.Grants[dir]; granted || !g.site.zones.writable(dir) || !create && kindOf(dir) == 0 {
		return
	}
	if g.ensure(dir) && g.add(rootfs.Entry{Kind: rootfs.Pin, Path: dir, Why: "the records of other worktrees"}) {
		g.fragile = append(g.fragile, dir)
	}
}

// shieldCheckout keeps r's work tree tied to its git directory.
func (g *Guard) shieldCheckout(r preflight.Repository) {
	if pointer := filepath.Join(r.WorkTree, ".git"); r.WorkTree != "" && pointer != r.GitDir {
		g.pin(pointer, "what leads git to the repository")
	}
	if r.GitDir == r.CommonDir || !g.site.zones.writable(r.GitDir) || !r.Genuine() {
		return
	}
	g.before.zones[r.GitDir] = true
	g.Entries = append(g.Entries, rootfs.Entry{Kind: rootfs.Bind, Path: r.GitDir, Source: r.GitDir, Writable: true, Why: "this worktree's record"})
	for _, name := range []string{"commondir", "gitdir"} {
		g.pin(filepath.Join(r.GitDir, name), "what ties this worktree to its repository")
	}
	if !g.site.Grants.writable(filepath.Dir(r.CommonDir)) {
		for _, name := range []string{"HEAD", "index"} {
			g.pin(filepath.Join(r.CommonDir, name), "the main worktree's")
		}
	}
}
