package fork

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// planCommits moves the branch that is checked out, and the index with it.
func (p *planner) planCommits(r *repoWork) error {
	if r.head == r.from {
		return nil
	}
	a, err := p.newArrival(r)
	if err != nil {
		return err
	}
	refs, err := gitdb.ReadRefs(r.GitDir, r.CommonDir)
	if err != nil {
		return err
	}
	step := refStep{Repo: r.Repository, Name: cmp.Or(refs["HEAD"].Target, "HEAD"), Old: refs["HEAD"].ID}
	if err := cmp.Or(p.refuseUnfinished(r, refs), a.bring(r.head, step.Name)); err != nil {
		return err
	}
	if step.New, err = p.newHead(a, step); err != nil || step.New == "" || step.New == step.Old {
		a.commits, a.missing = nil, nil
		return err
	}
	if step.New != r.head { // what the jail gave back is as doubtful as the fork
		if err := a.bring(step.New, step.Name); err != nil {
			return err
		}
	}
	if step.Index, err = p.planIndex(a, step); err != nil {
		return err
	}
	p.Refs = append(p.Refs, step)
	return p.refuseMasks(a)
}

func (p *planner) useBranch(err error) error {
	return hint.With(fmt.Errorf("nothing was applied, since %w", err), "make a branch of the work: swarph-jail apply --branch NAME "+p.fork.Label())
}

func (p *planner) refuseUnfinished(r *repoWork, refs map[string]gitdb.Ref) error {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply"} {
		if _, err := nolink.Lstat(r.GitDir + "/" + name); err == nil || refs[name].ID != "" {
			return p.useBranch(fmt.Errorf("%s is in the middle of a merge or a rebase", r.WorkTree))
		}
	}
	return nil
}

// newHead returns the commit that has the host's and the fork's, or "" after a conflict.
func (p *planner) newHead(a *arrival, step refStep) (gitdb.ID, error) {
	grown := a.descends(a.head, a.from)
	switch {
	case !grown && step.Old == a.from && (step.Name == a.branch || step.Name == "HEAD"):
		return a.head, nil // an amend, a rebase or a reset, of a branch that has not moved on the host
	case !grown && a.branch != a.Branch:
		return "", p.useBranch(fmt.Errorf("the fork is on %s, which does not build on the commit that it began with", cmp.Or(a.branch, "a detached HEAD")))
	case !grown:
		return "", p.useBranch(errors.New("the fork has rewritten commits of a branch that has moved since"))
	case a.descends(step.Old, a.head):
		return step.Old, nil
	case a.descends(a.head, step.Old) && a.descends(step.Old, a.from):
		return a.head, nil
	case a.WorkTree != p.fork.Workspace(): // the commits around it name this very one
		return "", p.useBranch(fmt.Errorf("%s has new commits both here and in the fork", a.WorkTree))
	}
	commits, err := a.newCommits(a.head, a.from, step.Old)
	if err != nil {
		return "", err
	}
	isLine := !slices.ContainsFunc(commits, func(c history.NewCommit) bool { return len(c.Parents) != 1 })
	if step.Old == "" || !isLine && !a.descends(step.Old, a.from) {
		return "", p.useBranch(errors.New("the checkout no longer has the commit that the fork began with"))
	}
	s, err := p.scratchFor(a)
	if err != nil {
		return "", err
	}
	var head gitdb.ID
	var conflicts []string
	if isLine {
		head, conflicts, err = s.rebase(commits, step.Old)
	} else {
		head, conflicts, err = s.merge(step.Old, a.head, "Merge the fork "+p.fork.Label())
	}
	for _, path := range conflicts {
		head, p.conflicts = "", append(p.conflicts, Path(path))
	}
	return head, err
}

// planIndex returns the entries that go with the new commit. One that the operator has
// staged since the launch is a conflict.
func (p *planner) planIndex(a *arrival, step refStep) (entries []Change, err error) {
	was, _ := a.source.Commit(step.Old) // there may be none yet
	is, err := a.source.Commit(step.New)
	if err != nil {
		return nil, err
	}
	changes, err := diffTrees(a.source, was.Tree, is.Tree)
	index, failure := gitindex.Read(a.GitDir, a.HashSize)
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	prefix := p.fork.relative(a.WorkTree + "/")
	for _, c := range changes {
		staged, path := stagedVersion(index, c.Path), prefix+c.Path
		launch := cmp.Or(p.base[path], &baseEntry{})
		if e := index.Find(string(c.Path)); e != nil && e.Stage != 0 || staged != c.Old && staged != c.New && staged.ID != launch.staged || !validPath(string(c.Path)) {
			p.conflicts = append(p.conflicts, path)
		}
		for end, name := 0, string(c.Path); index.Sparse && end < len(name); end++ {
			if name[end] == '/' && index.Find(name[:end+1]) != nil {
				return nil, p.useBranch(fmt.Errorf("%s lies outside the sparse checkout", path))
			}
		}
		entries = append(entries, Change{c.Path, staged, c.New})
	}
	return entries, nil
}

func stagedVersion(index *gitindex.Index, path Path) Version {
	if e := index.Find(string(path)); e != nil && !e.IntentToAdd {
		return Version{e.Mode, gitdb.ID(e.ID)}
	}
	return Version{}
}

// planBranch makes the branch in the workspace's repository, and in each submodule that has work.
func (p *planner) planBranch() error {
	f, name := p.fork, "refs/heads/"+p.Branch
	switch {
	case !validBranch(p.Branch):
		return fmt.Errorf("%q is not a valid name for a branch", p.Branch)
	case len(p.repos) == 0 || p.repos[0].WorkTree != f.Workspace():
		return hint.With(fmt.Errorf("%s has no repository to make a branch in", f.Workspace()), "leave out --branch")
	}
	if top := p.repos[0]; top.tips[name] != "" && top.branch != name && !top.descends(top.head, top.tips[name]) {
		return p.planOtherBranch(top, name)
	}
	for i, r := range p.repos {
		changes := slices.DeleteFunc(slices.Clone(p.sinceLaunch), func(c Change) bool { return p.repoOf(c.Path) != r })
		if i > 0 && r.head == r.Tips["HEAD"] && len(changes) == 0 {
			continue
		} else if i > 0 && r.CommonDir != r.GitDir {
			return hint.With(fmt.Errorf("nothing was applied, since one branch cannot also hold the work in the linked worktree %s", r.WorkTree), "leave out --branch")
		}
		a, err := p.newBranch(r, name, r.head)
		if err != nil {
			return err
		}
		head, err := p.commitRest(a, changes)
		if err == nil && head != r.head {
			err = a.bring(head, name)
		}
		if err = cmp.Or(err, p.refuseMasks(a)); err != nil {
			return err
		} else if head == "" {
			return errors.New("the fork has no commit and no file to make a branch of")
		}
		p.Refs = append(p.Refs, refStep{Repo: r.Repository, Name: name, New: head})
	}
	return nil
}

// planOtherBranch takes a branch that the fork has under that name, and is not on.
func (p *planner) planOtherBranch(r *repoWork, name string) error {
	a, err := p.newBranch(r, name, r.tips[name])
	if err != nil {
		return err
	}
	last := p.fork.lastApplied(false)
	p.Applied.Files, p.Applied.Heads = last.Files, slices.Clone(last.Heads[:min(len(last.Heads), len(p.repos))])
	for _, other := range p.repos[len(p.Applied.Heads):] {
		p.Applied.Heads = append(p.Applied.Heads, other.Tips["HEAD"])
	}
	p.Applied.Heads = append(p.Applied.Heads, r.tips[name])
	p.Left = slices.DeleteFunc(p.Left, func(left string) bool { return left == name })
	p.Refs = append(p.Refs, refStep{Repo: r.Repository, Name: name, New: r.tips[name]})
	return p.refuseMasks(a)
}

func (p *planner) newBranch(r *repoWork, name string, head gitdb.ID) (*arrival, error) {
	a, err := p.newArrival(r)
	if err != nil {
		return nil, err
	}
	refs, err := gitdb.ReadRefs(r.GitDir, r.CommonDir)
	for other := range refs {
		if other == "HEAD" {
			other = refs[other].Target // it may have no commit yet
		}
		if other != "" && (Path(other).within(Path(name)) || Path(name).within(Path(other))) {
			return nil, hint.With(fmt.Errorf("%s has the branch %s already", r.WorkTree, strings.TrimPrefix(other, "refs/heads/")), "choose another name")
		}
	}
	return a, cmp.Or(err, a.bring(head, name))
}

// repoOf returns the innermost checkout that holds path.
func (w *Work) repoOf(path Path) (found *repoWork) {
	for _, r := range w.repos {
		if place.Within(w.fork.real(path), r.WorkTree) && (found == nil || len(r.WorkTree) > len(found.WorkTree)) {
			found = r
		}
	}
	return found
}

// commitRest returns the fork's HEAD, or a commit on top of it with the changes that it lacks.
func (p *planner) commitRest(a *arrival, changes []Change) (gitdb.ID, error) {
	head, _ := a.source.Commit(a.head) // there may be none
	prefix := len(p.fork.relative(a.WorkTree + "/"))
	changes, err := p.addPutBack(a, changes)
	if err != nil {
		return "", err
	}
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		e, _ := a.source.Lookup(head.Tree, string(c.Path[prefix:])) // nor need there be this
		return e.ID == c.New.ID && e.Mode == c.New.gitMode() || e.IsTree() && !c.New.exists()
	})
	if len(changes) == 0 {
		return a.head, nil
	}
	s, err := p.scratchFor(a)
	if err != nil {
		return "", err
	}
	var paths []byte
	files := &nolink.Writer{Roots: []string{s.dir + "/work"}, Tag: "tmp"}
	for _, c := range changes {
		name := string(c.Path[prefix:])
		if paths = append(append(paths, name...), 0); c.New.exists() {
			if err := cmp.Or(p.keepNew(c), p.fork.write(files, s.dir+"/work/"+name, c.New)); err != nil {
				return "", err
			}
		}
	}
	return s.commit(a.head, paths, "Add the uncommitted work of the fork "+p.fork.Label())
}

// addPutBack adds to changes the tracked files that the fork's commits have changed, but
// that are as they were at launch.
func (p *planner) addPutBack(a *arrival, changes []Change) ([]Change, error) {
	f, changed := p.fork, map[Path]bool{}
	was, _ := a.source.Commit(a.Tips["HEAD"]) // there may be none
	is, _ := a.source.Commit(a.head)
	committed, err := diffTrees(a.source, was.Tree, is.Tree)
	index := p.index(a.repoWork)
	if err != nil || index == nil { // Left names an index that cannot be read
		return changes, err
	}
	for _, c := range changes {
		changed[c.Path] = true
	}
	sparse := slices.ContainsFunc(index.Entries, func(e gitindex.Entry) bool { return e.SkipWorktree })
	for _, c := range committed {
		path, tracked := f.relative(a.WorkTree+"/")+c.Path, c.New.exists() || index.Find(string(c.Path)) != nil
		if changed[path] || !tracked || c.New.Mode == gitindex.Gitlink || !f.mayLand(path) {
			continue
		}
		file, err := f.read(f.locate(path), nil)
		if err != nil {
			return nil, err
		} else if file.exists() || !sparse {
			changes = append(changes, Change{path, c.New, file})
		}
	}
	return changes, nil
}

// write puts a version that was kept at path.
func (f *Fork) write(w *nolink.Writer, path string, v Version) error {
	content, err := os.Open(f.saved(v))
	if err != nil {
		return err
	}
	defer content.Close()
	return w.Write(path, v.Mode, content, 0)
}

// validBranch follows git check-ref-format --branch.
func validBranch(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return false
		}
	}
	return name[0] != '-' && name != "HEAD" && name != "@" && !strings.HasSuffix(name, ".") && strings.ToValidUTF8(name, "") == name &&
		!strings.Contains(name, "..") && !strings.Contains(name, "@{") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || strings.ContainsRune("\x7f~^:?*[\\", r) })
}
