package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// planMounts keeps the jail from the parts of git directories that name programs.
// Repositories that merely lie in the workspace get no mounts, so that the jail can
// remove them, unless they hold a token.
//
// The host's git goes on working meanwhile, and the kernel drops a mount whose place
// is removed. So what the jail is kept from is made to stay, and what it is only
// given, such as a worktree's record, is Optional.
func (g *Guard) planMounts(survey preflight.Survey) error {
	grants := g.baseline.grants
	var commonDirs []string
	for _, r := range survey.Repositories {
		_, granted := grants[r.WorkTree]
		own := r.CommonDir == g.site.Repo.CommonDir || granted && grants.visible(r.CommonDir)
		isSubmodule := strings.Contains(r.CommonDir, "/modules/") && place.WithinAny(r.CommonDir, commonDirs) && kindOf(r.CommonDir+"/objects") != 0
		if !own && !isSubmodule {
			continue
		}
		if !slices.Contains(commonDirs, r.CommonDir) {
			commonDirs = append(commonDirs, r.CommonDir)
			g.mountHooks(r.CommonDir + "/hooks")
			g.mountWorktrees(r.CommonDir, own, survey.Repositories)
			g.mountFetchLog(r.CommonDir)
		}
		if granted || r == g.site.Repo {
			g.mountCheckout(r)
		}
	}
	return g.mountConfigs(survey, commonDirs)
}

// mount adds e, and notes that the jail cannot change the host's file there.
func (g *Guard) mount(e rootfs.Entry) {
	if _, done := g.baseline.mounted[e.Path]; done {
		return
	}
	g.baseline.mounted[e.Path] = identity{}
	if at := g.pathInJail(e.Path); at != e.Path {
		e.Path, e.Optional = at, true
	} else if e.Kind == rootfs.Pin || e.Kind == rootfs.Cover {
		g.remounts = append(g.remounts, e.Path)
	}
	g.Entries = append(g.Entries, e)
}

func (g *Guard) pin(path, why string) {
	if g.baseline.grants.writable(path) && kindOf(path) != 0 {
		g.mount(rootfs.Entry{Kind: rootfs.Pin, Path: path, Why: why})
	}
}

// needsMount reports whether the jail could write path, though the operator has not
// granted it by name.
func (g *Guard) needsMount(path string) bool {
	_, named := g.site.Grants[path]
	return !named && g.baseline.grants.writable(path)
}

func (g *Guard) mountHooks(dir string) {
	const (
		why     = "a private copy of git's hooks"
		maxCopy = 256 << 10
	)
	if !g.needsMount(dir) {
		return
	}
	if !g.ensure(dir, unix.S_IFDIR) {
		g.pin(dir, "a link to git's hooks")
		return
	}
	private := privateCopy{kind: copyOfHooks, of: dir}
	hooks, _ := os.ReadDir(dir) // what we cannot list, git cannot have run for this user
	for _, hook := range hooks {
		if strings.HasSuffix(hook.Name(), ".sample") {
			continue
		}
		path := filepath.Join(dir, hook.Name())
		e, c := rootfs.Entry{Path: path, Why: why}, readNode(path)
		switch {
		case c.isLink():
			e.Kind, e.Source = rootfs.Link, string(c.data)
		case c.exists() && len(c.data) <= maxCopy:
			e.Kind, e.Mode, e.Data = rootfs.File, os.FileMode(c.mode).Perm(), c.data
		case c.mode == 0:
			continue
		default:
			e.Kind, e.Source, e.Owned, e.Optional, c.digest = rootfs.Bind, path, true, true, ""
		}
		g.Entries, private.had = append(g.Entries, e), append(private.had, hook.Name()+"/"+c.digest)
	}
	g.mountCopy(private, why)
}

// hostWorktrees is an empty directory in a git directory, on which a jail has the
// host's worktrees directory. Git finds a record's repository two levels above it.
const hostWorktrees = "worktrees.host"

// mountWorktrees gives the jail a directory of its own for worktrees' records, with
// links to the host's. So it can add one, but its git worktree prune cannot delete
// those of checkouts that it does not see.
func (g *Guard) mountWorktrees(common string, own bool, repos []preflight.Repository) {
	const why = "the records of the host's other worktrees"
	dir, readOnly := common+"/worktrees", common+"/"+hostWorktrees
	if !g.needsMount(dir) || !own && kindOf(dir) == 0 {
		return
	}
	records, _ := os.ReadDir(dir)
	records = slices.DeleteFunc(records, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), nolink.OwnPrefix) })
	if !g.ensure(dir, unix.S_IFDIR) || len(records) > 0 && !g.ensure(readOnly, unix.S_IFDIR) {
		g.pin(dir, why)
		return
	}
	private := privateCopy{kind: copyOfWorktrees, of: dir}
	if len(records) > 0 {
		g.Entries = append(g.Entries, rootfs.Entry{Kind: rootfs.Bind, Path: readOnly, Source: dir, Owned: true, Why: why})
	}
	for _, record := range records {
		path := filepath.Join(dir, record.Name())
		e := rootfs.Entry{Kind: rootfs.Link, Path: path, Source: "../" + hostWorktrees + "/" + record.Name(), Why: why}
		if slices.ContainsFunc(repos, func(r preflight.Repository) bool {
			return r.GitDir == path && g.baseline.grants.writable(r.WorkTree) && r.Genuine()
		}) {
			e = rootfs.Entry{Kind: rootfs.Bind, Path: path, Source: path, Writable: true, Optional: true, Why: "the record of a worktree that the jail can write"}
			g.baseline.grants[path] = true
		}
		g.Entries, private.had = append(g.Entries, e), append(private.had, record.Name())
		if e.Writable {
			g.mountFetchLog(path)
		}
	}
	g.mountCopy(private, "a private list of worktrees")
}

// mountFetchLog keeps the jail from FETCH_HEAD, which then tells what the host has
// fetched. Git writes that file in place, so the mount lasts.
func (g *Guard) mountFetchLog(gitDir string) {
	if path := gitDir + "/FETCH_HEAD"; g.needsMount(path) && g.ensure(path, unix.S_IFREG) {
		g.mountCopy(privateCopy{kind: copyOfFetchLog, of: path}, "a private FETCH_HEAD")
		g.baseline.fetchLogs = append(g.baseline.fetchLogs, path)
	}
}

// mountCheckout keeps r's work tree tied to its git directory.
func (g *Guard) mountCheckout(r preflight.Repository) {
	if pointer := filepath.Join(r.WorkTree, ".git"); r.WorkTree != "" && pointer != r.GitDir {
		g.pin(pointer, "what leads git to the repository")
	}
	if r.GitDir == r.CommonDir || !g.baseline.grants.writable(r.GitDir) || !r.Genuine() {
		return
	}
	for _, name := range []string{"commondir", "gitdir"} {
		g.pin(filepath.Join(r.GitDir, name), "what ties this worktree to its repository")
	}
	if !g.site.Grants.writable(filepath.Dir(r.CommonDir)) {
		for _, name := range []string{"HEAD", "index"} {
			g.pin(filepath.Join(r.CommonDir, name), "the main worktree's")
		}
	}
}
