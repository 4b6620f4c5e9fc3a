package fork

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/poll"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// A plan is all that an apply changes. It is stored before its first step, and can be
// carried out again after it has been carried out in part. The fork has saved each version.
type plan struct {
	Files       []Change  `json:"files"`
	AddedDirs   []Path    `json:"added_dirs"`
	RemovedDirs []Path    `json:"removed_dirs"`
	Refs        []refStep `json:"refs"`
	Applied     Applied   `json:"applied"`
	// Finished says that the fork has no other work.
	Finished bool `json:"finished"`
	// Reversed says that it takes back an apply that failed.
	Reversed bool `json:"reversed"`
}

// A refStep moves one ref. Index, with git's modes, is set if that is checked out.
type refStep struct {
	Repo     preflight.Repository
	Name     string
	Old, New gitdb.ID
	Index    []Change
}

func reverse(changes []Change) (reversed []Change) {
	for _, c := range changes {
		reversed = append(reversed, Change{c.Path, c.New, c.Old})
	}
	return reversed
}

func (p *plan) reverse() *plan {
	back := &plan{Files: reverse(p.Files), AddedDirs: p.RemovedDirs, RemovedDirs: p.AddedDirs, Applied: p.Applied, Reversed: true}
	for _, r := range p.Refs {
		back.Refs = append(back.Refs, refStep{r.Repo, r.Name, r.New, r.Old, reverse(r.Index)})
	}
	return back
}

func (p *plan) tag() string { return "apply-" + p.Applied.Point }

func (f *Fork) journal() string { return f.store.path(applyingDir, f.ID) }

func (f *Fork) writeJournal(p *plan) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return store.ReplaceDurably(f.journal(), data, 0o600)
}

// land carries out p between two restore points.
func (f *Fork) land(p *plan) error {
	scanned := time.Now()
	tree, err := scan.Walk(f.Scan)
	var point *restore.Point
	if err == nil {
		run := restore.Run{ID: p.Applied.Point, Scan: f.Scan}
		if p.Applied.Branch != "" {
			run.Branch = "refs/heads/" + p.Applied.Branch
		}
		point, err = restore.At(f.store.dir).Begin(run, tree, scanned)
	}
	if err != nil {
		return fmt.Errorf("nothing was applied, since no restore point can be saved: %w", err)
	}
	if err := f.attempt(p); err != nil {
		point.Discard()
		return err
	}
	_ = point.End() // with no end point, it can still be taken back
	return nil
}

func (f *Fork) attempt(p *plan) error {
	err := f.writeJournal(p)
	if err == nil {
		err = f.lockIndexes(p)
	}
	if err == nil {
		err = f.unchanged(p)
	}
	if err != nil {
		return errors.Join(fmt.Errorf("nothing was applied: %w", err), f.end(p))
	}
	changed, err := f.carryOut(p)
	if err == nil && len(changed) == 0 {
		return cmp.Or(f.record(p), f.end(p))
	}
	err = cmp.Or(err, changedMeanwhile(changed))
	back := p.reverse()
	_ = f.writeJournal(back) // on a full disk, the steps back make room
	if _, failure := f.carryOut(back); failure != nil {
		return hint.With(fmt.Errorf("the apply failed: %w; and so did taking it back: %w", err, failure), "mend that, and any swarph-jail command finishes the job")
	}
	return errors.Join(fmt.Errorf("nothing was applied: %w", err), f.end(back))
}

func changedMeanwhile(names []string) error {
	return hint.With(errors.New("these have changed meanwhile: "+summarize(names)), "try again")
}

// record notes in the fork what has been taken from it.
func (f *Fork) record(p *plan) error {
	if !slices.ContainsFunc(f.Applied, func(a Applied) bool { return a.Point == p.Applied.Point }) {
		f.Applied = append(f.Applied, p.Applied)
	}
	if p.Finished {
		f.Finished = time.Now()
	}
	return f.save()
}

// indexLock is the text of git's lock file while we hold it, by which we know it after a kill.
func (f *Fork) indexLock() string { return "swarph-jail apply " + f.ID + "\n" }

func (f *Fork) holds(lock string) bool {
	target, _ := nolink.Readlink(lock)
	return string(target) == f.indexLock()
}

// lockIndexes keeps git from committing meanwhile. A link gets its text in one step.
func (f *Fork) lockIndexes(p *plan) error {
	const patience = 2 * time.Second
	for _, r := range p.Refs {
		lock := r.Repo.GitDir + "/index.lock"
		if r.Index == nil {
			continue
		}
		var err error
		if !poll.Until(patience, func() bool {
			if err = os.Symlink(f.indexLock(), lock); f.holds(lock) {
				err = nil
			}
			return !errors.Is(err, fs.ErrExist)
		}) {
			return fmt.Errorf("%s: %w", lock, gitdb.ErrLocked)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// end unlocks the indexes, and removes the journal.
func (f *Fork) end(p *plan) error {
	for _, r := range p.Refs {
		if lock := r.Repo.GitDir + "/index.lock"; f.holds(lock) {
			if err := os.Remove(lock); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(f.journal())
}

// unchanged fails if the host has moved on since p was made.
func (f *Fork) unchanged(p *plan) error {
	var changed []string
	for _, c := range p.Files {
		if is, err := f.read(f.real(c.Path), nil); err != nil || is != c.Old {
			changed = append(changed, string(c.Path))
		}
	}
	for _, r := range p.Refs {
		refs, err := gitdb.ReadRefs(r.Repo.GitDir, r.Repo.CommonDir)
		if err != nil || refs[r.Name].ID != r.Old || r.Index != nil && r.Name != cmp.Or(refs["HEAD"].Target, "HEAD") {
			changed = append(changed, r.Name)
		}
	}
	if len(changed) > 0 {
		return changedMeanwhile(changed)
	}
	return nil
}

// carryOut takes each step that has not been taken. It leaves, and returns, whatever
// has neither its old version nor its new one.
func (f *Fork) carryOut(p *plan) (changed []string, err error) {
	w := &nolink.Writer{Roots: []string{f.Workspace()}, Tag: p.tag()}
	defer func() { err = cmp.Or(err, w.Close()) }()
	step := func(c Change) error {
		path := f.real(c.Path)
		switch is, err := f.read(path, nil); {
		case err != nil || is == c.New:
			return err
		case is != c.Old:
			changed = append(changed, string(c.Path))
			return nil
		case c.New.exists():
			return f.write(w, path, c.New)
		}
		return w.Remove(path)
	}
	for _, c := range p.Files { // what goes comes first, to make way
		if !c.New.exists() && err == nil {
			err = step(c)
		}
	}
	for _, dir := range slices.Backward(p.RemovedDirs) {
		_ = w.Rmdir(f.real(dir)) // git would not notice
	}
	for _, c := range p.Files {
		if c.New.exists() && err == nil {
			err = step(c)
		}
	}
	for _, dir := range p.AddedDirs {
		if _, missing := nolink.Lstat(f.real(dir)); errors.Is(missing, unix.ENOENT) && err == nil {
			_ = w.Mkdir(f.real(dir), 0o755) // likewise
		}
	}
	for _, r := range slices.Backward(p.Refs) { // submodules first
		if err != nil {
			break
		}
		var moved bool
		if moved, err = f.moveRef(r); !moved {
			changed = append(changed, r.Name)
		}
	}
	return changed, err
}

// moveRef reports false if the ref has been moved elsewhere.
func (f *Fork) moveRef(r refStep) (bool, error) {
	refs, err := gitdb.ReadRefs(r.Repo.GitDir, r.Repo.CommonDir)
	is := refs[r.Name].ID
	if err != nil || is != r.Old && is != r.New {
		return false, err
	}
	if r.Index != nil {
		if err := updateIndex(r); err != nil {
			return true, err
		}
	}
	if is == r.New {
		return true, nil
	}
	update := gitdb.RefUpdate{Name: r.Name, Ref: gitdb.Ref{ID: r.New}, Delete: r.New == "", Message: "swarph-jail apply " + f.Label()}
	return true, gitdb.UpdateRefs(r.Repo.GitDir, r.Repo.CommonDir, []gitdb.RefUpdate{update})
}

func updateIndex(r refStep) error {
	index, err := gitindex.Read(r.Repo.GitDir, gitdb.HashSize(r.Repo.CommonDir))
	if err != nil {
		return err
	}
	var added []gitindex.Entry
	replaced := map[string]bool{}
	for _, c := range r.Index {
		if path, was := string(c.Path), index.Find(string(c.Path)); stagedVersion(index, c.Path) == c.Old && c.Old != c.New {
			if replaced[path] = true; c.New.exists() {
				added = append(added, gitindex.Entry{Path: path, ID: string(c.New.ID), Mode: c.New.Mode, SkipWorktree: was != nil && was.SkipWorktree})
			}
		}
	}
	if len(replaced) == 0 {
		return nil
	}
	for i := range index.Entries { // a newer index would vouch for their times
		if e := &index.Entries[i]; index.Racy(e) {
			e.Size = 0
		}
	}
	index.Entries = append(slices.DeleteFunc(index.Entries, func(e gitindex.Entry) bool { return replaced[e.Path] }), added...)
	slices.SortStableFunc(index.Entries, func(a, b gitindex.Entry) int { return strings.Compare(a.Path, b.Path) })
	w := &nolink.Writer{Roots: []string{r.Repo.GitDir}, Tag: "index"}
	return w.Write(r.Repo.GitDir+"/index", unix.S_IFREG|0o644, bytes.NewReader(index.Encode()), 0)
}

// FinishApplies ends each apply that was killed midway, and tells warn what it did.
func (s Store) FinishApplies(warn func(error)) {
	for _, id := range names(s.path(applyingDir)) {
		f, err := s.load(id)
		if err != nil {
			continue // a temporary file
		}
		if lock, err := lockDir(f.path(""), unix.LOCK_EX|unix.LOCK_NB); err == nil && f.adopt(lock) == nil { // or it goes on
			if err := f.finishApply(warn); err != nil && !errors.Is(err, fs.ErrNotExist) {
				warn(hint.With(fmt.Errorf("cannot finish the interrupted apply of the fork %s: %w", f.Label(), err), "mend that, and any swarph-jail command tries again"))
			}
			f.Unlock()
		}
	}
}

func (f *Fork) finishApply(warn func(error)) error {
	var p plan
	data, err := hostile.ReadFile(f.journal(), MaxFile)
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	if err == nil {
		err = f.lockIndexes(&p)
	}
	if err != nil {
		return err
	}
	for _, c := range p.Files {
		_ = (&nolink.Writer{Roots: []string{f.Workspace()}}).Remove(filepath.Dir(f.real(c.Path)) + "/.swarph-jail-" + p.tag()) // there is at most one
	}
	if !p.Reversed && f.overtaken(&p) {
		p = *p.reverse()
		_ = f.writeJournal(&p) // or the next try finds the same
	}
	changed, err := f.carryOut(&p)
	if err != nil {
		return err
	}
	switch undo := "to take it back: swarph-jail undo " + p.Applied.Point; {
	case p.Reversed:
		warn(errors.New("took back the interrupted apply of the fork " + f.Label() + ", which still has its work"))
	case len(changed) > 0:
		warn(hint.With(fmt.Errorf("finished the interrupted apply of the fork %s, but for what has changed since: %s", f.Label(), summarize(changed)),
			"the fork still has all its work; "+undo))
	default:
		err = f.record(&p)
		warn(hint.With(errors.New("finished the interrupted apply of the fork "+f.Label()), undo))
	}
	return cmp.Or(err, f.end(&p), restore.At(f.store.dir).EndKilled(p.Applied.Point))
}

// overtaken reports whether the operator has changed something that p was to change,
// while none of its commits has landed.
func (f *Fork) overtaken(p *plan) (changed bool) {
	for _, r := range p.Refs {
		refs, _ := gitdb.ReadRefs(r.Repo.GitDir, r.Repo.CommonDir) // carryOut says what is wrong
		if refs[r.Name].ID == r.New {
			return false
		}
		changed = changed || refs[r.Name].ID != r.Old
	}
	return changed || slices.ContainsFunc(p.Files, func(c Change) bool {
		is, _ := f.read(f.real(c.Path), nil)
		return is != c.Old && is != c.New
	})
}

// Applying reports whether an apply is going on, or was killed.
func (s Store) Applying() bool { return len(names(s.path(applyingDir))) > 0 }
