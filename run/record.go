package run

import (
	"fmt"

	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// record takes the run's name, and keeps the record by which others find it.
type record struct {
	idle
	runs liveness.Registry
	id   string
	run  *liveness.Run // nil in a dry run, or if it could not begin
	warn func(error)
}

func (r *record) plan(d *draft) (err error) {
	rec := liveness.Record{ID: d.id, Name: d.cfg.Name, Peer: d.cfg.Peer, Kept: d.cfg.Keep && d.cfg.Name != "", Workspace: d.workspace, Claims: d.cfg.Claims, Detached: d.cfg.Detached}
	if d.cfg.helper { // or show and logs would take it for the newest run there
		rec.Workspace = ""
	}
	if d.provider != nil {
		rec.Provider = d.provider.Name
	}
	r.runs, r.id, r.warn = liveness.At(d.dirs.JailState()), d.id, d.warn
	if !d.dry {
		r.run, err = r.runs.Begin(rec)
		return err
	}
	if rec.Name != "" {
		d.note("name", rec.Name)
	}
	for _, claim := range rec.Claims {
		d.note("claim", claim.String())
	}
	return nil
}

// beforeStart listens on the socket before it records PID 1, so that a recorded jail
// can always be reached.
func (r *record) beforeStart(jail *sandbox.Jail) error {
	if err := jail.Serve(r.run.Path(liveness.Socket)); err != nil {
		return err
	}
	return r.run.Started(jail.PID())
}

func (r *record) finish(result *Result) {
	result.cleanUps.Wait()
	if r.run == nil {
		return
	}
	if err := r.run.End(liveness.End{Status: result.Status, Findings: result.Findings}); err != nil {
		r.warn(fmt.Errorf("the exit status is not on record: %w", err))
	}
	r.runs.Tidy(r.id)
}
