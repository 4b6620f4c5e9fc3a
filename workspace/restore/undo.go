package restore

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// UndoOptions say how to undo a run.
type UndoOptions struct {
	// ID is a new run id, under which the undo is listed.
	ID string
	// Paths confine the undo to these files and directories of the work tree, even
	// if they have changed since. They are absolute and clean.
	Paths []string
	// Force goes on despite later changes and overlapping runs.
	Force  bool
	DryRun bool
	// Held, if set, is asked about each file before it is written, in the work tree
	// or a git directory, by its absolute path. If it says yes, the file is left.
	Held func(path string, data []byte) bool
}

// An Outcome is what an undo did, or would do.
type Outcome struct {
	Run string // that was undone
	// ID takes the undo back. It is empty if nothing was changed.
	ID string
	// NoEnd says that the run has no end point, so that all changes since its start count.
	NoEnd bool
	Steps []Step
}

// A Step is one thing that an undo does, or leaves.
type Step struct {
	Action Action
	What   string // a path, relative if it is in the workspace, or a ref
	Detail string
}

// An Action is what a Step does.
type Action string

// The actions.
const (
	Restore Action = "restore"
	Remove  Action = "remove"
	Reset   Action = "reset"
	Move    Action = "move"
	Leave   Action = "leave"
)

// Interrupted reports whether p is an undo that was killed, or that failed.
func (p *Point) Interrupted() bool { return p.Undoes != "" && p.ended == 0 && !p.Live() }

// Spared reports whether p is an undo that was confined to other paths than these.
func (p *Point) Spared(paths []string) bool {
	return p.paths != nil && paths != nil && !slices.ContainsFunc(paths, func(path string) bool { return place.WithinAny(path, p.paths) })
}

// Undo puts the workspace back as it was when p began, having saved how it is now.
// If the last undo of p was interrupted, it finishes that. An error that comes
// with no Outcome.ID has changed nothing.
func (p *Point) Undo(o UndoOptions) (Outcome, error) {
	outcome := Outcome{Run: p.ID}
	unlockUndos, err := lockDir(p.store.path(pointsDir, ""), unix.LOCK_EX)
	if err != nil {
		return outcome, err
	}
	defer unlockUndos()
	unlock, err := p.store.share()
	if err != nil {
		return outcome, err
	}
	defer unlock()
	if p.Live() {
		return outcome, hint.With(fmt.Errorf("the run %s has not ended", p.ID), "wait for it, or end it with: swarph-jail stop "+p.ID)
	}
	if p, err = p.store.Find(p.ID); err != nil { // it may have ended just now
		return outcome, err
	}
	u := &undo{target: p, options: o}
	if err := u.look(); err != nil {
		return outcome, err
	}
	defer u.close()
	err = u.decide()
	outcome.NoEnd = p.end == ""
	if err != nil {
		return outcome, err
	}
	if outcome.Steps = u.steps; o.DryRun || len(u.actions) == 0 && u.resumed == nil {
		return outcome, nil
	}
	record, err := u.begin()
	if err != nil {
		return outcome, cannotSave(err)
	}
	outcome.ID = record.ID
	err = u.apply(record)
	outcome.Steps = u.steps
	return outcome, err
}

func cannotSave(err error) error {
	return hint.With(fmt.Errorf("nothing was undone, since the present state cannot be saved: %w", err), "make room on that disk, or mend what is named, and try again")
}

// An undo plans from four snapshots, and then acts.
type undo struct {
	target  *Point
	options UndoOptions
	others  []*Point // in the same work tree, newest first
	resumed *Point   // the interrupted undo that this one finishes, if any
	*contents

	start, end *snapshot // of the target
	present    *snapshot
	// base is the state that the plan starts from: present, or what resumed found.
	base *snapshot

	plan
}

// A plan can be carried out again after it has been carried out in part.
type plan struct {
	steps     []Step
	actions   []func(*nolink.Writer) error
	replaced  []*file  // whose only copy will be the store's
	conflicts []string // what has changed since the run
}

func (u *undo) look() (err error) {
	p := u.target
	for _, path := range u.options.Paths {
		if !place.Within(path, p.Scan.Dir) {
			return hint.With(fmt.Errorf("%s is outside the run's workspace, %s", path, p.Scan.Dir), "name paths inside it")
		}
	}
	if u.start, u.end, err = p.snapshots(); err != nil {
		return err
	}
	if u.others, err = p.store.List(); err != nil {
		return err
	}
	u.others = slices.DeleteFunc(u.others, func(o *Point) bool {
		return o.ID == p.ID || !place.Within(o.Scan.Dir, p.Scan.Dir) && !place.Within(p.Scan.Dir, o.Scan.Dir)
	})
	last := cmp.Or(u.end, u.start)
	if u.present, err = p.retake(true, last, u.start, last); err != nil {
		return cannotSave(err)
	}
	u.base = u.present
	if len(u.others) > 0 {
		if o := u.others[0]; o.Undoes == p.ID && o.Interrupted() && (u.options.Paths == nil || slices.Equal(u.options.Paths, o.paths)) {
			if u.base, err = p.store.load(o.start); err != nil {
				return err
			}
			u.resumed = o
		}
	}
	u.end = cmp.Or(u.end, u.base)
	u.contents = p.store.contents(u.start, u.present)
	return nil
}

// decide makes the plan, or says why there must be none.
func (u *undo) decide() error {
	paths := u.options.Paths
	if u.resumed != nil {
		paths = u.resumed.paths
	}
	u.makePlan(paths)
	if u.resumed != nil && len(u.conflicts) > 0 && (u.options.Force || u.options.Paths != nil) {
		u.resumed, u.base = nil, u.present // whose changes the interrupted one has not saved
		u.makePlan(paths)
	}
	u.options.Paths = paths
	const fix = "name the files to undo after --, or pass --force; either way, the present state is saved first"
	insisted := u.resumed == nil && (u.options.Force || paths != nil)
	switch {
	case insisted || len(u.actions) == 0:
		return nil
	case len(u.conflicts) > 0:
		return hint.With(fmt.Errorf("nothing was undone, since these have changed after the run: %s", Summarize(u.conflicts)), fix)
	}
	if ids := u.overlapping(); len(ids) > 0 && u.resumed == nil {
		return hint.With(fmt.Errorf("nothing was undone, since other runs worked in this work tree at the same time, or still do: %s", Summarize(ids)), fix)
	}
	return nil
}

func (u *undo) makePlan(paths []string) {
	u.plan = plan{}
	u.planWork(paths)
	if paths == nil {
		for i := range u.start.repos {
			u.planRepository(&u.start.repos[i])
		}
	}
}

func (u *undo) overlapping() (ids []string) {
	p := u.target
	for _, o := range u.others {
		// Of a killed run with no end, only the start is known.
		during := max(o.began, o.ended) >= p.began && (o.began <= p.ended || p.end == "")
		// What an earlier run wrote and later took back may be in p's start.
		if o.Undoes != p.ID && (during || o.Live()) && (o.began < p.began || !o.changedNothing()) {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

// changedNothing reports whether p has ended with the files, refs, stashes and
// indexes with which it began. The store must be shared.
func (p *Point) changedNothing() bool {
	start, end, err := p.snapshots()
	if err != nil || end == nil {
		return false
	}
	c := p.store.contents(start, end)
	defer c.close()
	all := func(string) bool { return true }
	return len(c.changes(start.work.files, end.work.files, all)) == 0 && slices.Equal(start.work.dirs, end.work.dirs) &&
		slices.EqualFunc(start.checkouts, end.checkouts, func(a, b checkout) bool {
			return a.Repository == b.Repository && a.staged == b.staged && maps.Equal(a.refs, b.refs) && slices.Equal(a.stash, b.stash)
		})
}

// Summarize joins the first few of a list that may be long.
func Summarize(list []string) string {
	const most = 5
	if len(list) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:most], ", "), len(list)-most)
	}
	return strings.Join(list, ", ")
}

// begin records the undo. What it is about to replace must outlast a power cut.
func (u *undo) begin() (*Point, error) {
	s, record := u.target.store, u.resumed
	if record != nil && !record.adopt() {
		return nil, fmt.Errorf("the undo %s is in use", record.ID)
	} else if record != nil {
		return record, nil
	}
	record = &Point{
		Run: Run{ID: u.options.ID, Scan: u.target.Scan}, Undoes: u.target.ID, paths: u.options.Paths,
		began: time.Now().UnixNano(), start: u.present.id, store: s,
	}
	if err := record.create(); err != nil {
		return nil, err
	}
	paths := []string{s.path(filesDir, u.present.id.Hex()), record.path(), s.path(filesDir, ""), s.path(pointsDir, "")}
	for _, f := range u.replaced {
		if f.kept == copied && f.size > 0 {
			paths = append(paths, s.path(filesDir, f.id.Hex()))
		}
	}
	for _, path := range paths {
		f, err := os.Open(path)
		if err == nil {
			err = errors.Join(f.Sync(), f.Close())
		}
		if err != nil {
			record.Discard()
			return nil, err
		}
	}
	return record, nil
}

// apply goes on after a failure, since most concern one file.
func (u *undo) apply(record *Point) error {
	w := &nolink.Writer{Roots: u.target.roots(), Tag: "undo-" + record.ID}
	var failure error
	for _, act := range u.actions {
		failure = cmp.Or(failure, act(w))
	}
	failure = cmp.Or(failure, w.Close())
	for _, path := range w.MovedAside {
		u.note(Move, u.target.relative(path), "was in the way and not saved, so it has this name now")
	}
	if failure != nil {
		record.record.Close()
		return hint.With(fmt.Errorf("the undo is not finished: %w", failure),
			"mend that and run it again, or take it back with: swarph-jail undo "+record.ID)
	}
	record.earlier = []*snapshot{u.base, u.start}
	_ = record.End() // with no end point, it can still be taken back
	return nil
}

func (u *undo) note(action Action, what, detail string) {
	u.steps = append(u.steps, Step{action, what, detail})
}

func (u *undo) do(action func(*nolink.Writer) error) { u.actions = append(u.actions, action) }
