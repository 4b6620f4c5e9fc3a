package restore

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/mirror"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// A gitUndo plans for one repository.
type gitUndo struct {
	*undo
	was, after, from, now *repository // at the start, at the end, in the base, at present
	own                   []*checkout // its work trees in the workspace
}

// planRepository orders the steps so that nothing names an object before it is back.
func (u *undo) planRepository(r *repository) {
	g := gitUndo{undo: u, was: r, after: u.end.repo(r.dir), from: u.base.repo(r.dir), now: u.present.repo(r.dir)}
	for i, c := range u.start.checkouts {
		if c.CommonDir == r.dir {
			g.own = append(g.own, &u.start.checkouts[i])
		}
	}
	if g.from.dir == "" && g.after.dir != "" && !u.options.Force {
		return // it was deleted after the run
	}
	if find(r.files, "HEAD") == nil {
		return // it was broken already, and nobody wants that back
	}
	first := len(u.actions)
	g.planDirs()
	objectsAt := len(u.actions)
	g.planFiles()
	for i, c := range g.own {
		g.planCheckout(c, i == 0)
	}
	if repair := g.planObjects(len(u.actions) > first); repair != nil {
		u.actions = slices.Insert(u.actions, objectsAt, repair)
	}
	if len(u.actions) > first {
		u.actions = slices.Insert(u.actions, objectsAt, g.planLocks()...)
	}
	g.planLFS()
}

func (g *gitUndo) absolute(path string) string { return filepath.Join(g.was.dir, path) }
func (g *gitUndo) name(path string) string     { return g.target.relative(g.absolute(path)) }

// deleted reports whether the run deleted a file that has not come back since.
func (g *gitUndo) deleted(path string) bool {
	return find(g.from.files, path) == nil && (find(g.after.files, path) == nil || g.options.Force)
}

// lost reports whether the run destroyed the git directory with this prefix.
func (g *gitUndo) lost(prefix string) bool { return g.deleted(prefix + "HEAD") }

// lostRefs reports whether no file is left in which that git directory keeps refs.
func (g *gitUndo) lostRefs(prefix string) bool {
	if find(g.was.files, prefix+"reftable/tables.list") != nil {
		return g.deleted(prefix + "reftable/tables.list")
	}
	return g.lost(prefix) && len(below(g.from.files, prefix+"refs")) == 0 && g.deleted(prefix+"packed-refs")
}

// comesBack reports whether a missing file or directory is to be made again. Refs
// come back one by one unless all are gone, since git moves them between files.
func (g *gitUndo) comesBack(path string) bool {
	prefix, rest := splitGitPath(path)
	first, _, _ := strings.Cut(rest, "/")
	switch {
	case path == "logs/"+stashRef || first == "packed-refs" || first == "reftable":
		return g.lostRefs(prefix)
	case first == "refs":
		return g.lostRefs(prefix) || rest == "refs" || g.isStub(path)
	case strings.HasPrefix(rest, "objects/pack/"):
		return false // see planObjects
	case strings.HasPrefix(path, "logs/refs/"):
		return g.lostRefs("") || g.recreatesRefOf(path)
	}
	needed := []string{"HEAD", "objects", "config", "config.worktree", "hooks", "info", "logs", "commondir", "gitdir", "index"}
	return g.lost(prefix) || slices.Contains(needed, first) || strings.HasPrefix(rest, "sharedindex.") && len(g.own) > 0 && g.indexChanged(g.own[0])
}

// isStub tells the file that keeps an old git from using a reftable repository.
func (g *gitUndo) isStub(path string) bool {
	return strings.HasSuffix(path, "refs/heads") && find(g.was.files, path) != nil
}

func (g *gitUndo) recreatesRefOf(log string) bool {
	return len(g.own) > 0 && g.recreates(g.own[0], strings.TrimPrefix(log, "logs/"))
}

func (g *gitUndo) planDirs() {
	for i, d := range g.was.dirs {
		prefix, rest := splitGitPath(d.path + "/")
		now := find(g.now.dirs, d.path)
		locked := now != nil && now.mode != d.mode && now.mode&0o700 != 0o700
		gone := now == nil && (find(g.after.dirs, d.path) == nil || g.options.Force)
		if !locked && (!gone || !g.lost(prefix) && rest != "refs/" && !strings.HasPrefix(rest, "objects/")) {
			continue
		}
		g.mkdir(g.was.dir, &g.was.dirs[i])
		if locked || rest == "refs/" && !g.lost(prefix) {
			g.note(Restore, g.name(d.path)+"/", "")
		}
	}
}

// planFiles brings back what is missing. A setting that exists is never rewound:
// the operator may have changed it, and the check has judged the jail's changes.
func (g *gitUndo) planFiles() {
	for i, f := range g.was.files {
		prefix, rest := splitGitPath(f.path)
		saved, now := &g.was.files[i], find(g.now.files, f.path)
		if g.same(saved, now) || g.revertsExactly(f.path) {
			continue
		}
		missing := now == nil && g.deleted(f.path) && g.comesBack(f.path)
		unusable := now != nil && (now.id == f.id && now.mode&0o400 == 0 || g.unusableHead(f.path))
		isSetting := rest == "config" || strings.HasPrefix(rest, "hooks/")
		switch {
		case missing || unusable:
			// One step stands for a whole git directory, and a ref's for its log.
			switch written := g.write(g.absolute(f.path), saved, now, f.modified); {
			case written && g.lost(prefix) && rest == "HEAD":
				g.note(Restore, g.name(prefix)+"/", "")
			case written && !g.lost(prefix) && !strings.HasPrefix(rest, "logs/refs/"):
				g.note(Restore, g.name(f.path), "")
			}
		case isSetting && now != nil && f.kept == copied && f.size > 0 && !g.same(saved, find(g.after.files, f.path)):
			g.note(Leave, g.name(f.path), "has changed; the earlier one is "+g.store.path(filesDir, f.id.Hex()))
		}
	}
}

// unusableHead reports whether path is the HEAD file, changed, of a work tree of
// ours, and names nothing. Beside a reftable, git only wants it to stay as it is.
func (g *gitUndo) unusableHead(path string) bool {
	return slices.ContainsFunc(g.own, func(c *checkout) bool {
		_, readable := g.present.checkout(c.Repository).refs["HEAD"]
		return path == c.prefix()+"HEAD" && (!readable || find(g.now.files, c.prefix()+"reftable/tables.list") != nil && g.isStub("refs/heads"))
	})
}

// revertsExactly reports whether path goes with the HEAD of a work tree of ours.
func (g *gitUndo) revertsExactly(path string) bool {
	prefix, rest := splitGitPath(path)
	return (rest == "index" || goesWithIndex(rest)) && slices.ContainsFunc(g.own, func(c *checkout) bool { return c.prefix() == prefix })
}

// goesWithIndex reports whether a path in a git directory says what a sparse checkout
// has, or records an unfinished merge, rebase or the like.
func goesWithIndex(path string) bool {
	first, _, _ := strings.Cut(path, "/")
	return path == "info/sparse-checkout" || strings.HasPrefix(first, "MERGE_") || strings.HasPrefix(first, "BISECT_") || slices.Contains(
		[]string{"rebase-merge", "rebase-apply", "sequencer", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE", "SQUASH_MSG"}, first)
}

const (
	coarsestTick = 2e9 // of any file system's clock, in nanoseconds
	lostDetail   = "is gone or damaged, and was too large to copy"
)

// planObjects returns the action that mends the objects, or nil. Files that went
// after the run come back only if a ref or the index may need them.
func (g *gitUndo) planObjects(needed bool) func(*nolink.Writer) error {
	repair := g.store.mirror(g.was).Compare(g.was.objects, g.target.began-coarsestTick)
	for _, pack := range repair.Lost {
		g.note(Leave, g.target.relative(pack), lostDetail)
	}
	var corrupt []string
	for _, pack := range g.now.objects.Packs() {
		if pack.State == mirror.Corrupt && !slices.ContainsFunc(g.was.objects.Packs(), func(o mirror.Object) bool { return o.Name == pack.Name }) {
			corrupt = append(corrupt, g.absolute("objects/pack/"+pack.Name+".idx"))
		}
	}
	if repair.Damaged()+len(corrupt) == 0 && (repair.Missing() == 0 || !needed && g.after.objects.Covers(g.was.objects)) {
		return nil
	}
	g.note(Restore, g.name("objects")+"/", "")
	for i, f := range g.was.files {
		if strings.HasPrefix(f.path, "objects/pack/") && find(g.now.files, f.path) == nil {
			g.write(g.absolute(f.path), &g.was.files[i], nil, f.modified)
		}
	}
	return func(w *nolink.Writer) error {
		for _, index := range corrupt { // git would trip over a pack that the run made and then damaged
			if err := w.MoveAside(index); err != nil {
				return err
			}
		}
		return repair.Apply(w, find(g.was.dirs, ".").mode)
	}
}

// planLocks returns the actions that remove the lock files which the run's git
// or an interrupted undo left. Any other belongs to a git that may be at work.
func (g *gitUndo) planLocks() (actions []func(*nolink.Writer) error) {
	for _, lock := range g.now.locks {
		prefix, rest := splitGitPath(lock.path)
		shared := prefix == "" && (strings.HasPrefix(rest, "refs/") || strings.HasPrefix(rest, "reftable/") || rest == "packed-refs.lock")
		if !shared && !slices.ContainsFunc(g.own, func(c *checkout) bool { return c.prefix() == prefix }) {
			continue
		}
		if g.same(&lock, find(g.after.locks, lock.path)) || find(g.from.locks, lock.path) == nil {
			g.note(Remove, g.name(lock.path), "")
			actions = append(actions, func(w *nolink.Writer) error { return w.Remove(g.absolute(lock.path)) })
		} else {
			g.conflicts = append(g.conflicts, g.name(lock.path))
		}
	}
	return actions
}
