package run

import (
	"errors"
	"fmt"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// restorePoints saves the workspace before the command starts and after the check.
type restorePoints struct {
	idle
	draft *draft // nil if the jail cannot write to a workspace
	tree  *scan.Tree
	point *restore.Point
}

func (r *restorePoints) plan(d *draft) (err error) {
	switch {
	case !d.canChangeWorkspace():
		return nil
	case d.cfg.NoUndo:
		d.note("undo", "off")
	case d.dry:
		d.note("undo", "on: the workspace is saved before and after the run")
	default:
		r.tree, err = d.tree()
	}
	r.draft = d
	return cannotSave(err)
}

// canChangeWorkspace reports whether the jail can write to any of the workspace.
func (d *draft) canChangeWorkspace() bool {
	if d.workspace == "" {
		return false
	}
	for path, yes := range d.grants() {
		if yes && place.Within(path, d.workspace) {
			return true
		}
	}
	return false
}

func cannotSave(err error) error {
	if err == nil {
		return nil
	}
	return hint.With(fmt.Errorf("cannot save a restore point: %w", err),
		"free some space with swarph-jail gc, mend what is named, or run without one: --no-undo")
}

// The saving happens while PID 1 builds the root.
func (r *restorePoints) beforeStart(*sandbox.Jail) (err error) {
	d := r.draft
	if d == nil {
		return nil
	}
	store, run := restore.At(d.dirs.JailState()), restore.Run{ID: d.id, Name: d.cfg.Name, Scan: d.scanOptions()}
	if d.cfg.NoUndo {
		r.point, _ = store.BeginUnsaved(run) // this flag must work on a full disk
		return nil
	}
	if r.point, err = store.Begin(run, r.tree, d.scannedAt); err != nil {
		_, _ = store.Collect(time.Now(), restore.DefaultCaps()) // what it did copy must not keep the disk full
		return cannotSave(err)
	}
	if names := r.point.TooLarge; len(names) > 0 {
		d.warn(hint.With(errors.New("too large to save, so undo cannot bring back: "+restore.Summarize(names)),
			"commit them, or protect them with --ro; this is said once for each"))
	}
	r.tree = nil // a long run need not hold it
	return nil
}

func (r *restorePoints) finish(result *Result) {
	if r.point == nil {
		return
	}
	if !result.Ran || errors.Is(result.Err, sandbox.ErrNotFound) {
		r.point.Discard()
		return
	}
	undo := "swarph-jail undo " + r.point.ID
	if err := r.point.End(); err != nil && !r.draft.cfg.NoUndo {
		r.draft.warn(hint.With(fmt.Errorf("cannot save the workspace as the run left it: %w", err),
			"diff and undo will count later changes as the run's; to take them all back: "+undo))
	}
	if r.point.Broken != "" {
		r.draft.warn(hint.With(errors.New("the run has left the repository broken: "+r.point.Broken), "put it back with: "+undo))
	}
	r.point.Tidy()
}

// endRestorePoint takes the end point of a run whose supervisor was killed, once
// its jail is dead and the check is done. If it fails, diff and undo compare with
// the workspace as they find it.
func (runs Records) endRestorePoint(id string) { _ = runs.restorePoints().EndKilled(id) }

func (runs Records) restorePoints() restore.Store { return restore.At(runs.dirs.JailState()) }
