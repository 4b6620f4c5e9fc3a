package fork

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// findLeft notes what r holds beside its HEAD and its files.
func (w *Work) findLeft(r *repoWork) error {
	f, moved := w.fork, !maps.Equal(r.tips, r.Tips)
	if !moved && !f.hasObjects(r.CommonDir) {
		return nil
	}
	if err := f.checkObjectDir(r.CommonDir); err != nil {
		return err
	}
	host := gitdb.OpenObjects(r.HashSize, f.mirror(r.CommonDir), r.CommonDir+"/objects")
	defer host.Close()
	onlyInFork := func(id gitdb.ID) bool { return !host.Has(id) && r.objects.Has(id) }
	others := map[string]gitdb.ID{}
	for _, id := range w.commitsWithNoRef(r, !moved && len(w.sinceLaunch) == 0) {
		if onlyInFork(id) {
			others[fmt.Sprintf("the commit %.12s", id.Hex())] = id
		}
	}
	w.findLeftCommits(r, others)
	if tree := w.trees[f.private(r.WorkTree)]; tree != nil {
		w.findLeftStaged(r, tree, onlyInFork)
	}
	return nil
}

// hasObjects is false if the fork's object directory is as it was made.
func (f *Fork) hasObjects(commonDir string) (has bool) {
	for _, dir := range []string{"/objects", "/objects/pack"} {
		err := nolink.List(f.private(commonDir)+dir, func(name string) bool { has = has || name != "info" && name != "pack"; return false }, nil)
		has = has || err != nil && !nolink.Missing(err)
	}
	return has
}

// commitsWithNoRef returns the commits that git may have left on no branch: where a
// detached HEAD was before a switch, and the stash of a rebase or merge that has not
// ended. One that was amended or reset away counts only if the fork has nothing else.
func (w *Work) commitsWithNoRef(r *repoWork, nothingElse bool) (ids []gitdb.ID) {
	dir := w.fork.private(r.GitDir)
	log, err := gitdb.ReadLog(dir, w.fork.private(r.CommonDir), "HEAD")
	if err != nil {
		w.Left = append(w.Left, "a reflog that cannot be read")
	}
	for _, e := range log {
		if nothingElse || strings.HasPrefix(e.Message, "checkout: moving from "+e.Old.Hex()) {
			ids = append(ids, e.Old)
		}
	}
	for _, name := range []string{"/rebase-merge/autostash", "/rebase-apply/autostash", "/MERGE_AUTOSTASH"} {
		data, _ := hostile.ReadResolved(dir+name, 1024) // there is rarely one
		if id, err := gitdb.ParseID(strings.TrimSpace(string(data))); err == nil {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// findLeftCommits notes those of others, and of the refs other than HEAD, that lead to
// commits which only the fork has.
func (w *Work) findLeftCommits(r *repoWork, others map[string]gitdb.ID) {
	known := slices.Collect(maps.Values(r.Tips))
	for _, other := range w.repos {
		if other.CommonDir == r.CommonDir {
			known = append(known, other.head)
		}
	}
	for _, a := range w.fork.Applied {
		known = append(known, a.Heads...)
	}
	for name, id := range r.tips {
		switch {
		case strings.HasPrefix(name, "refs/remotes/"):
			known = append(known, id)
		case strings.HasPrefix(name, "worktrees/") && r.Tips[name] == "":
			w.Left = append(w.Left, name)
		case id != r.Tips[name]:
			others[name] = id
		}
	}
	commits, err := history.NewCommits(r.objects, known, others)
	if err != nil {
		w.Left = append(w.Left, "refs that cannot be read")
	}
	noted := map[string]bool{}
	for _, left := range w.Left { // work trees share their refs
		noted[left] = true
	}
	for _, c := range commits {
		if !noted[c.Ref] {
			w.Left, noted[c.Ref] = append(w.Left, c.Ref), true
		}
	}
}

// findLeftStaged notes the files whose staged contents are in neither the work tree nor HEAD.
func (w *Work) findLeftStaged(r *repoWork, tree *scan.Tree, onlyInFork func(gitdb.ID) bool) {
	index := w.index(r)
	if index == nil {
		w.Left = append(w.Left, "an index that cannot be read")
		return
	}
	const most = 20
	prefix, count := w.prefix(tree), 0
	head, _ := r.objects.Commit(r.head) // without one, nothing is committed
	for i := range index.Entries {
		e := &index.Entries[i]
		path, id := prefix+Path(e.Path), gitdb.ID(e.ID)
		if was := w.base[path]; was != nil && was.staged == id || e.IntentToAdd || e.Mode == gitindex.Gitlink || !w.fork.mayLand(path) {
			continue
		}
		if file := tree.Find(e.Path); file == nil && e.SkipWorktree || file != nil && isAsStaged(tree, file, e) || !onlyInFork(id) {
			continue
		}
		if committed, _ := r.objects.Lookup(head.Tree, e.Path); committed.ID == id {
			continue
		}
		if is, _ := w.fork.read(w.fork.locate(path), nil); is.ID == id {
			continue
		}
		if count++; count > most {
			w.Left = append(w.Left, "more that is staged")
			return
		}
		w.Left = append(w.Left, "the staged version of "+string(path))
	}
}

// isAsStaged goes by times alone. They are all that tells for a file that git converts,
// so there they count even if the file is as new as the index.
func isAsStaged(tree *scan.Tree, file *scan.File, e *gitindex.Entry) bool {
	return file.State == scan.Clean || tree.Converted(e.Path) && file.Changed == e.Changed && uint32(file.Size) == e.Size
}
