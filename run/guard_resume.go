package run

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/poll"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/workspace"
)

// Resume does the guard's check for runs whose supervisor was killed. Every
// command calls it first.
func Resume(warn func(error)) {
	runs, err := OpenRecords()
	if err != nil {
		return // the command says so, if it needs a home
	}
	runs.finishApplies(warn)
	checks, err := workspace.Resume(runs.dirs.JailState(), runs.endTime)
	if err != nil {
		warn(fmt.Errorf("cannot check the workspace of a killed run: %w", err))
	}
	for _, check := range checks {
		if lines := findings(check.Reports); len(lines) > 0 {
			if err := runs.AddFindings(check.Run, lines); err != nil {
				warn(fmt.Errorf("what follows is not on record: %w", err))
			}
		}
		runs.endRestorePoint(check.Run)
		warnOfHeld(check.Run, "after the run "+check.Run+": ", check.Reports, warn)
	}
}

// endTime gives a jail the moment that it takes to follow its supervisor.
func (runs Records) endTime(id string) (at time.Time, ended bool) {
	const patience = 5 * time.Second
	poll.Until(patience, func() bool {
		at, ended = runs.hasEnded(id)
		return ended
	})
	return at, ended
}

func (runs Records) hasEnded(id string) (by time.Time, ended bool) {
	rec, err := runs.Find(id)
	if err != nil {
		return time.Now(), true
	}
	switch state := rec.Probe().State; {
	case rec.End != nil:
		return rec.End.At, true
	case state == liveness.Dead:
		return latestEnd(rec), true
	case state == liveness.Unknown:
		return time.Now(), true
	}
	return time.Time{}, false
}

// latestEnd returns now or, for a run from before this machine's boot, that.
func latestEnd(rec *liveness.Record) time.Time {
	var up unix.Timespec
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || strings.TrimSpace(string(boot)) == rec.Host.Boot || unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) != nil {
		return time.Now()
	}
	return time.Now().Add(-time.Duration(up.Nano()))
}
