// Package reclaim gives the tasks of dead workers back to the gateway's queue.
//
//	report, err := reclaim.Run(reclaim.Config{
//		DB:     "mesh.db",
//		State:  stateDir,
//		Policy: reclaim.Policy{OlderThan: 30 * time.Minute, HealthWindow: 10 * time.Minute},
//	})
//
// It works on the gateway's SQLite file while the gateway uses it. It probes the
// jails whose records it is given, and knows others by their heartbeats, whose silence
// frees nothing. Any other worker is judged by its claim's age and by its peer's last
// sign of life.
package reclaim

import (
	"cmp"
	"slices"
)

// Config says what to reclaim.
type Config struct {
	DB string
	// State is this user's folder of run records, and OtherStates are others'.
	State       string
	OtherStates []string
	DryRun      bool
	Policy
}

// A Report is what one pass found and did.
type Report struct {
	DryRun   bool       `json:"dry_run"`
	Claims   []Decision `json:"claims"`
	Warnings []string   `json:"warnings,omitempty"`
}

// A Decision is the verdict on one claim.
type Decision struct {
	*Claim
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
}

// A Verdict says what becomes of a claim.
type Verdict string

// The verdicts.
const (
	Keep    Verdict = "keep"    // its worker lives, or has time left
	Unknown Verdict = "unknown" // it stays, for want of evidence
	Reclaim Verdict = "reclaim" // it goes back to pending
	Fail    Verdict = "fail"    // its worker is dead, and it has no attempt left
)

// Frees reports whether the row loses its claim.
func (r Decision) Frees() bool { return r.Verdict == Reclaim || r.Verdict == Fail }

// Run decides on every claim, and frees those of dead workers.
func Run(cfg Config) (Report, error) {
	runs, err := newRunIndex(cfg.State, cfg.OtherStates)
	if err != nil {
		return Report{}, err
	}
	db, err := open(cfg.DB, cfg.DryRun)
	if err != nil {
		return Report{}, err
	}
	defer db.close()

	// Most records are read at the same time as the claims. Those of later runs are read after
	// them, so that every jail which holds one is seen.
	indexed := make(chan error)
	go func() { indexed <- runs.update() }()
	claims, err := db.claims()
	if err := cmp.Or(<-indexed, err); err != nil {
		return Report{}, err
	}

	// Most passes change nothing, and never make the gateway wait.
	s, err := newSurvey(cfg.Policy, db, runs, claims)
	if err == nil && !cfg.DryRun && s.changesRows() {
		err = db.transact(func() (err error) {
			// The wait for the lock may have been long enough for a jail to start.
			if s, err = newSurvey(cfg.Policy, db, runs, claims); err != nil {
				return err
			}
			return s.apply(db)
		})
	}
	if err != nil {
		return Report{}, err
	}
	return Report{cfg.DryRun, s.decisions, slices.Concat(db.skipped, runs.warnings(), s.warnings(db.path))}, nil
}
