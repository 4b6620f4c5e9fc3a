package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
)

// A repository is a work tree's history, as far as the check asks about it.
type repository struct {
	preflight.Repository
	// commits are those of the launch, with what the host has fetched since. They are
	// empty for a repository that the run has made.
	commits
	objects *gitdb.Objects

	baseID    gitdb.ID // see base
	baseKnown bool
}

// repositoryOf returns the repository whose work tree holds path, and the path's name
// there, or nil.
func (c *checker) repositoryOf(path string) (*repository, string) {
	var nearest preflight.Repository
	for _, r := range c.survey.Repositories {
		if len(r.WorkTree) > len(nearest.WorkTree) && strings.HasPrefix(path, r.WorkTree+"/") {
			nearest = r
		}
	}
	if nearest.WorkTree == "" || place.Within(path, nearest.WorkTree+"/.git") {
		return nil, ""
	}
	return c.repository(nearest), path[len(nearest.WorkTree)+1:]
}

func (c *checker) repository(found preflight.Repository) *repository {
	if c.repos[found] != nil {
		return c.repos[found]
	}
	r := &repository{Repository: found, commits: c.commits[found.GitDir]}
	for _, known := range c.scope.Known {
		// A new worktree has its repository's history, even before its record has landed.
		if r.tips == nil && filepath.Dir(r.GitDir) == known.CommonDir+"/worktrees" {
			r.CommonDir, r.commits = known.CommonDir, c.commits[known.GitDir]
			r.head = ""
		}
	}
	if r.tips != nil {
		fetched := c.hostFetches()
		r.tips, r.trusted = slices.Concat(fetched, r.tips), slices.Concat(fetched, r.trusted)
	}
	r.objects = gitdb.OpenObjects(gitdb.HashSize(r.CommonDir), r.CommonDir+"/objects")
	c.repos[found] = r
	return r
}

// base returns the commit that is checked out or, if the run made that, the older
// one that it built on.
func (r *repository) base() gitdb.ID {
	if r.baseKnown || r.tips == nil {
		return r.baseID
	}
	r.baseID, r.baseKnown = r.head, true
	refs, _ := gitdb.ReadRefs(r.GitDir, r.CommonDir)
	id := refs["HEAD"].ID
	made, err := history.NewCommits(r.objects, r.tips, map[string]gitdb.ID{"HEAD": id})
	if err != nil || id == "" {
		return r.baseID
	}
	firstParents := map[gitdb.ID]gitdb.ID{}
	for _, commit := range made {
		firstParents[commit.ID] = append(commit.Parents, "")[0]
	}
	for parent, isNew := firstParents[id]; isNew; parent, isNew = firstParents[id] {
		id = parent
	}
	if id != "" {
		r.baseID = id
	}
	return r.baseID
}

// entry returns what a commit has at a path, or the zero value.
func (r *repository) entry(commit gitdb.ID, name string) stagedFile {
	c, err := r.objects.Commit(commit)
	if err != nil {
		return stagedFile{}
	}
	e, err := r.objects.Lookup(c.Tree, name)
	if err != nil || e.Mode&unix.S_IFMT != unix.S_IFREG && e.Mode != gitdb.ModeSymlink {
		return stagedFile{}
	}
	return stagedFile{e.ID, e.Mode}
}

func (r *repository) file(commit gitdb.ID, name string) content {
	e := r.entry(commit, name)
	return r.blob(e.id, e.mode)
}

// versions returns a file as a commit has it, and as each parent does. A root commit
// counts as having one parent, without the file.
func (r *repository) versions(change history.Change) (is content, parents []content) {
	parents = make([]content, max(1, len(change.Parents)))
	for i, e := range change.Parents {
		parents[i] = r.blob(e.ID, e.Mode)
	}
	return r.blob(change.Entry.ID, change.Entry.Mode), parents
}

func (r *repository) blob(id gitdb.ID, mode uint32) content {
	if id == "" {
		return content{}
	}
	_, data, err := r.objects.Read(id, maxContent)
	if err != nil {
		return content{digest: "unread " + id.Hex()}
	}
	return newContent(data, mode)
}
