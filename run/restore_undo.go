package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
)

// FindPoint returns the restore point of the run with this id or name, or, for "",
// of the newest run or undo in the current workspace. Every run that could write
// to its workspace has one, if only a record, and it outlasts the run's own.
func (runs Records) FindPoint(run string) (*restore.Point, error) {
	store := runs.restorePoints()
	if run != "" {
		if rec, err := runs.Find(run); err == nil {
			run = rec.ID
		}
		if p, err := store.Find(run); !errors.Is(err, restore.ErrNoPoint) {
			return p, err
		}
	}
	points, err := store.List()
	if err != nil {
		return nil, err
	}
	if run == "" {
		return newestHere(points)
	}
	if i := slices.IndexFunc(points, func(p *restore.Point) bool { return p.Name == run }); i >= 0 {
		return points[i], nil
	}
	fix := "swarph-jail ps --all lists the runs; one with a read-only workspace has none, and old ones expire"
	if _, err := os.Lstat(run); err == nil || liveness.CheckName(run) != nil {
		fix = "to name a file, put -- before it"
	}
	return nil, hint.With(fmt.Errorf("%w for the run %s", restore.ErrNoPoint, run), fix)
}

// LastChange returns the id of the run that last changed the workspace of the run id
// before that began, or "" if there is no recent one, or if it has been undone.
func (runs Records) LastChange(id string) string {
	const most = 20
	points, _ := runs.restorePoints().List() // it is only for a hint
	i := slices.IndexFunc(points, func(p *restore.Point) bool { return p.ID == id })
	if i < 0 {
		return ""
	}
	dir := points[i].Scan.Dir
	earlier := slices.DeleteFunc(points[i+1:], func(p *restore.Point) bool { return p.Scan.Dir != dir })
	for _, p := range earlier[:min(len(earlier), most)] {
		if p.Undoes != "" {
			break
		}
		d, err := p.Diff()
		if err != nil {
			break
		}
		d.Close()
		if len(d.Files)+len(d.Refs) > 0 {
			return p.ID
		}
	}
	return ""
}

func newestHere(points []*restore.Point) (*restore.Point, error) {
	cwd, err := realCwd()
	if err != nil {
		return nil, err
	}
	points = slices.DeleteFunc(points, func(p *restore.Point) bool { return !place.Within(cwd, p.Scan.Dir) })
	if len(points) == 0 {
		return nil, hint.With(fmt.Errorf("%w for %s", restore.ErrNoPoint, cwd), "change to the run's workspace, or name the run")
	}
	// A work tree inside another is a workspace of its own, once it has had a run.
	if r, _ := preflight.Discover(cwd); r.WorkTree != "" {
		if i := slices.IndexFunc(points, func(p *restore.Point) bool { return place.Within(p.Scan.Dir, r.WorkTree) }); i >= 0 {
			return points[i], nil
		}
	}
	return points[0], nil
}

func realCwd() (string, error) {
	cwd, err := os.Getwd()
	if err == nil {
		cwd, err = filepath.EvalSymlinks(cwd)
	}
	if err != nil {
		return "", hint.With(fmt.Errorf("cannot find the current directory: %w", err), "change to a directory that exists")
	}
	return cwd, nil
}

// Diff returns what changed during a run, which FindPoint looks up.
func (runs Records) Diff(run string) (*restore.Diff, error) {
	if f := runs.forkOf(run); f != nil {
		return runs.diffFork(f)
	}
	p, err := runs.FindPoint(run)
	var d *restore.Diff
	if err == nil {
		d, err = p.Diff()
	} else if held, _ := runs.held(run); len(held) > 0 { // which outlasts a restore point
		d, err = &restore.Diff{Run: held[0].Run, OnlyHeld: true}, nil
	}
	if err != nil {
		return nil, err
	}
	held, err := workspace.HeldBy(runs.dirs.JailState(), d.Run)
	for _, h := range held {
		d.Held = append(d.Held, restore.Held{Path: h.Path, Summary: h.String(), Lines: h.NewLines()})
	}
	return d, err
}

// OnlyFiles leaves in d the files at or below paths, which may be relative to the
// current directory.
func OnlyFiles(d *restore.Diff, paths []string) error {
	paths, err := inWorkspace(paths, d.Workspace)
	d.Files = slices.DeleteFunc(d.Files, func(f restore.FileChange) bool { return !place.WithinAny(filepath.Join(d.Workspace, f.Path), paths) })
	return err
}

// Undo takes back a run, which FindPoint looks up. For "", it goes on with the run
// of an undo that was interrupted, or was confined to other paths. o.Paths may be
// relative to the current directory.
func (runs Records) Undo(run string, o restore.UndoOptions) (restore.Outcome, error) {
	run, err := runs.applyOf(run)
	if err != nil {
		return restore.Outcome{}, err
	}
	p, err := runs.FindPoint(run)
	if err == nil {
		o.Paths, err = inWorkspace(o.Paths, p.Scan.Dir)
	}
	if err == nil && run == "" && (p.Interrupted() || p.Spared(o.Paths)) {
		p, err = runs.FindPoint(p.Undoes)
	}
	if err != nil {
		return restore.Outcome{}, err
	}
	o.ID, o.Held = liveness.NewID(), workspace.Refuses(runs.dirs.JailState())
	if f := runs.Forks().AppliedAt(p.ID); f != nil && !o.DryRun {
		return runs.undoApply(f, p, o)
	}
	return p.Undo(o)
}

// inWorkspace makes paths absolute. It follows the links that lead to the
// workspace, but none inside it, which the run may have made.
func inWorkspace(paths []string, top string) (absolute []string, err error) {
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			cwd, err := realCwd()
			if err != nil {
				return nil, err
			}
			path = cwd + "/" + path
		}
		path = filepath.Clean(path)
		for dir := path; dir != "/" && !place.Within(path, top); dir = filepath.Dir(dir) {
			if resolved, _ := filepath.EvalSymlinks(dir); resolved == top {
				path = top + path[len(dir):]
			}
		}
		absolute = append(absolute, path)
	}
	return absolute, nil
}
