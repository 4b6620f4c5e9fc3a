package workspace

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
)

// trackedFile returns the file of that name in a work tree, if a checkout would put it in force.
func (c *checker) trackedFile(workTree, name string, mode uint32) (judgedFile, bool) {
	settings, isSettings := matchAutorun(name)
	f := judgedFile{path: workTree + "/" + name}
	if isSettings {
		f.settings = &settings
		return f, true
	}
	dir, base := filepath.Split(f.path)
	return f, c.scripts[f.path] || c.files[f.path].exists() ||
		mode == gitindex.Symlink && isAutorunName([]byte(base)) ||
		preflight.HookTrigger(base) != "" && slices.Contains(c.survey.HookDirs, filepath.Clean(dir))
}

// checkIndexes takes out of each index what git checkout would bring back.
func (c *checker) checkIndexes() {
	for _, found := range c.survey.Repositories {
		path := found.GitDir + "/index"
		if found.WorkTree == "" || !c.reach.writable(path) || changedAt(path) < c.began && !c.untimed {
			continue
		}
		r := c.repository(found)
		if index, err := readIndex(found); err == nil { // or it was a finding
			if held := c.untrustedEntries(r, index); len(held) > 0 {
				c.revertEntries(r, held)
			}
		}
	}
}

func (c *checker) untrustedEntries(r *repository, index *gitindex.Index) (held []Held) {
	for _, e := range index.Entries {
		f, ok := c.trackedFile(r.WorkTree, e.Path, e.Mode)
		if !ok || e.Mode == gitindex.Gitlink || gitdb.ID(e.ID) == c.staged[f.path].id {
			continue
		}
		is := r.blob(gitdb.ID(e.ID), e.Mode)
		if is.digest == readNode(f.path).digest { // judged in the work tree
			continue
		}
		if items := c.settled(f.path, func() []autorun.Item { return c.untrusted(f, is, c.files[f.path]) }); len(items) > 0 {
			c.refuse(f.path, items)
			h := c.heldFor(f, items)
			h.Kind, h.Mode, h.Data, h.Object = Staged, e.Mode, is.data, gitdb.ID(e.ID)
			held = append(held, h)
		}
	}
	return held
}

// revertEntries goes back to what was staged at launch, or to the older commit that
// has been checked out since.
func (c *checker) revertEntries(r *repository, held []Held) {
	err := editIndex(r.Repository, func(index *gitindex.Index) {
		for _, h := range held {
			name := h.Path[len(r.WorkTree)+1:]
			to, base := c.staged[h.Path], r.entry(r.base(), name)
			if to.id == "" || base != r.entry(r.head, name) {
				to = base
			}
			if index.Remove(name); to.id != "" && to.id != h.Object {
				index.Set(gitindex.Entry{Path: name, ID: string(to.id), Mode: to.mode})
			}
		}
	})
	for _, h := range held {
		if err != nil {
			c.unfinished = true
			c.reportError(h, err)
		} else {
			c.hold(h)
		}
	}
}

// checkCommits names each new commit, on whatever branch, that has what would be
// held. It rewrites none. Of the repositories that the run has made, it looks only at
// one for the whole workspace, since a clone inside it brings all of its history.
func (c *checker) checkCommits() {
	done := map[string]bool{}
	for _, known := range slices.Concat(c.scope.Known, c.survey.Repositories) {
		launch, ok := c.commits[known.GitDir]
		if !ok && !slices.Contains(c.scope.Dirs, known.WorkTree) || done[known.CommonDir] || !c.grants.writable(known.CommonDir) {
			continue
		}
		done[known.CommonDir] = true
		tips, _ := history.Tips(known.GitDir, known.CommonDir) // what we cannot read, git cannot check out
		c.addJailsFetches(tips, known.CommonDir)
		maps.DeleteFunc(tips, func(_ string, id gitdb.ID) bool { _, old := slices.BinarySearch(launch.tips, id); return old })
		if len(tips) > 0 {
			c.reportError(Held{Kind: Committed, Path: known.WorkTree, Reason: "its new commits cannot be checked"}, c.checkNewCommits(c.repository(known), tips))
		}
	}
}

func (c *checker) checkNewCommits(r *repository, tips map[string]gitdb.ID) error {
	commits, err := history.NewCommitsSince(r.objects, r.tips, tips, time.Unix(0, c.began))
	for _, commit := range commits {
		changes, failure := history.Changes(r.objects, commit.Commit)
		if failure != nil {
			return failure
		}
		for _, change := range changes {
			if f, ok := c.trackedFile(r.WorkTree, change.Path, change.Entry.Mode); ok && change.Entry.Mode != gitdb.ModeSubmodule {
				c.checkChange(r, commit, f, change)
			}
		}
	}
	return err
}

func (c *checker) checkChange(r *repository, commit history.NewCommit, f judgedFile, change history.Change) {
	is, parents := r.versions(change)
	items := c.settled(f.path, func() []autorun.Item { return c.untrusted(f, is, parents[0]) })
	if items = f.unlessIn(items, parents[0], append(parents[1:], c.files[f.path])); len(items) == 0 {
		return
	}
	c.refuse(f.path, items)
	// Of the runs that saw it appear, the first to end names it.
	if named := digestOf(commit.ID.Hex(), change.Path); !c.refused.has(named) {
		c.holdCommitted(f, is, items, commit)
		_ = c.refused.add([]string{named}) // at worst it is named twice
	}
}

func (c *checker) holdCommitted(f judgedFile, is content, items []autorun.Item, commit history.NewCommit) {
	h := c.heldFor(f, items)
	h.Kind, h.Mode, h.Data, h.Object, h.Ref = Committed, is.mode, is.data, commit.ID, strings.TrimPrefix(commit.Ref, "refs/heads/")
	c.hold(h)
}
