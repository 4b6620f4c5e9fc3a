package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
	"github.com/BrainSurfing-tech/swarph-jail/workspace"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/fork"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
)

// A Notice goes to Config.Warn, though nothing is wrong.
type Notice string

func (n Notice) Error() string { return string(n) }

// forked reports whether the jail gets a private copy in place of its workspace.
func (d *draft) forked() bool {
	return d.workspace != "" && (d.cfg.Fork || d.cfg.Untrusted && !slices.Contains(d.granted(), d.workspace))
}

// granted returns the paths of --ro and --rw, which show the host's files even in a fork.
func (d *draft) granted() (paths []string) {
	for _, g := range d.cfg.Grants {
		path, _ := d.root.Resolve(d.absolute(g.Path))
		paths = append(paths, path)
	}
	return paths
}

// inFork reports whether the jail sees the fork's copy at a path of the workspace.
func (d *draft) inFork(path string) bool {
	return d.forked() && !slices.ContainsFunc(d.granted(), func(dir string) bool { return place.Within(dir, d.workspace) && place.Within(path, dir) })
}

// onlyForks reports whether the jail has a fork, and can write nothing in or around
// the real workspace.
func (d *draft) onlyForks() bool {
	for path, writable := range d.grants() {
		if writable && (place.Within(path, d.workspace) || place.Within(d.workspace, path)) {
			return false
		}
	}
	return d.forked()
}

func (d *draft) stateDir() string {
	dir, _ := d.root.Resolve(d.dirs.JailState())
	return dir
}

// forkPart gives the jail a fork: a new one, or the one with the run's name.
type forkPart struct {
	idle
	masks *masks
	state string
	forks fork.Store
	fork  *fork.Fork // locked; nil if there is none
	warn  func(error)

	stopSpare func() // nil until serve
	sparing   sync.WaitGroup
}

func (p *forkPart) plan(d *draft) (err error) {
	switch {
	case d.cfg.Fork && d.workspace == "":
		return hint.With(errors.New("--fork has no workspace to copy"), "leave out --no-workspace")
	case !d.forked():
		return nil
	case slices.Contains(d.granted(), d.workspace):
		return hint.With(fmt.Errorf("%s is granted as it is, so it cannot be forked", d.workspace), "leave out either --fork or that grant")
	case d.cfg.Fork && d.repo.GitDir != "" && d.repo.WorkTree == "":
		return hint.With(errors.New("a bare repository cannot be forked"), "clone it, and fork the clone")
	}
	p.state, p.forks, p.warn = d.dirs.JailState(), fork.At(d.stateDir()), d.warn
	var earlier *fork.Fork
	if d.cfg.Fork && d.cfg.Name != "" {
		earlier = p.forks.Find(d.cfg.Name)
	}
	switch {
	case d.dry:
		describeFork(d, earlier)
		return nil
	case earlier != nil:
		err = p.resume(d, earlier)
	default:
		err = p.create(d)
	}
	if err != nil {
		return err
	}
	d.fork = p.fork.ID
	d.root.Add(p.fork.Mounts()...)
	return nil
}

func describeFork(d *draft, earlier *fork.Fork) {
	switch {
	case earlier != nil:
		d.note("fork", "goes on in "+earlier.Label())
	case d.cfg.Fork:
		d.note("fork", "a new one: the real workspace changes only with swarph-jail apply")
	default:
		d.note("fork", "a new one, which ends with the run")
	}
	for _, dir := range []string{d.workspace, d.repo.CommonDir} {
		if dir == d.workspace || dir != "" && !place.Within(dir, d.workspace) {
			d.root.Add(rootfs.Entry{Kind: rootfs.Bind, Path: dir, Source: d.stateDir() + "/forks/" + d.id, Writable: true, Ours: true, Fork: true, Why: "a private copy"})
		}
	}
}

func (p *forkPart) resume(d *draft, f *fork.Fork) error {
	fix := "choose another name, or drop that fork with: swarph-jail discard " + f.Label()
	if f.Workspace() != d.workspace {
		return hint.With(fmt.Errorf("the fork %s is of %s", f.Label(), f.Workspace()), fix)
	}
	for _, glob := range d.cfg.Hide {
		if !slices.Contains(f.Hide, glob) {
			return hint.With(fmt.Errorf("the fork %s was made without --hide %s, and has those files", f.Label(), glob), fix)
		}
	}
	if err := f.Lock(); err != nil {
		return err
	}
	if err := f.Continue(d.id); err != nil {
		f.Unlock()
		return err
	}
	p.fork = f
	return nil
}

func (p *forkPart) create(d *draft) (err error) {
	r := fork.Request{
		Run: d.id, Throwaway: !d.cfg.Fork, Scan: d.scanOptions(), Hide: d.cfg.Hide, StandIns: map[string][]byte{},
		UID: d.isolation.UID, GID: d.isolation.GID, Warn: d.warn,
	}
	if d.cfg.Fork {
		r.Name = d.cfg.Name
	}
	if r.Tree, err = d.tree(); err != nil {
		return err
	}
	for _, mask := range p.masks.found.Masks {
		r.StandIns[mask.Path] = mask.Data
	}
	for _, secret := range d.secrets(jailUser(d.isolation, d.dirs)) {
		if path, _ := d.root.Resolve(secret.Path); place.Within(path, d.workspace) {
			r.StandIns[path] = nil
		}
	}
	r.Protected = d.root.Pinned()
	r.Overlay = func() bool {
		err := tryOverlay(d)
		if err != nil {
			d.warn(fmt.Errorf("there is no overlay file system here, so the fork copies the ignored directories for itself: %w", err))
		}
		return err == nil
	}
	if p.fork, err = p.forks.Create(r); err != nil && hint.Of(err) == "" {
		err = hint.With(err, "free some space with swarph-jail gc or discard, or mend what is named")
	}
	if err != nil {
		return fmt.Errorf("cannot fork the workspace: %w", err)
	}
	return nil
}

func (p *forkPart) serve(*sandbox.Jail) {
	if p.fork != nil {
		var ctx context.Context
		ctx, p.stopSpare = context.WithCancel(context.Background())
		p.sparing.Go(func() { p.fork.MakeSpare(ctx) })
	}
}

func (p *forkPart) finish(result *Result) {
	f := p.fork
	if f == nil {
		return
	}
	if p.stopSpare != nil {
		p.stopSpare()
		p.sparing.Wait()
	}
	unused := len(f.Runs) == 1 && (!result.Ran || errors.Is(result.Err, sandbox.ErrNotFound))
	if f.Throwaway || unused {
		_ = f.Remove() // or a sweep does
	} else {
		_ = workspace.ForgetFork(p.state, f.LastRun()) // what a diff has held meanwhile may be gone
		p.settle(f)
		f.Unlock()
	}
	_, _ = p.forks.Sweep(time.Now(), fork.Sweep{}) // gc says what is wrong
}

// settle says what waits in f.
func (p *forkPart) settle(f *fork.Fork) {
	fix := strings.ReplaceAll("see it with swarph-jail diff @, then keep it with apply @, or drop it with discard @", "@", f.Label())
	work, err := f.Work()
	if err != nil {
		p.warn(hint.With(err, "the fork stays, until: swarph-jail discard "+f.Label()))
		return
	}
	defer work.Close()
	if err := work.Settle(); err != nil {
		p.warn(err)
	} else if f.Finished.IsZero() {
		notice := "the work waits in the fork " + f.Label()
		if len(work.Left) > 0 {
			notice += ", with what a plain apply leaves there: " + restore.Summarize(work.Left)
		}
		p.warn(hint.With(Notice(notice), fix))
	} else if written := work.IgnoredWrites(); len(written) > 0 {
		p.warn(hint.With(Notice("the fork "+f.Label()+" will expire, since the run wrote only ignored files: "+restore.Summarize(written)),
			"to keep any: swarph-jail apply "+f.Label()+" -- PATH..."))
	}
}
