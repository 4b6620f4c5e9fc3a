// Package doctor says whether this machine can run jails, by running one and
// examining it from inside. It also reports on each provider's login.
package doctor

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/run"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/cgroup"
)

// A Report is all that was checked.
type Report struct {
	// OK says that every check in Walls passed. The rest matter only to some runs.
	OK       bool    `json:"ok"`
	Walls    []Check `json:"walls"`
	Features []Check `json:"features"`
	Logins   []Check `json:"logins"`
}

// A Check is one finding.
type Check struct {
	Name   string `json:"name"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// LoggedOut says that nobody has signed in, which is no fault of a provider that is not used.
	LoggedOut bool `json:"-"`
}

func check(name, detail string, err error) Check {
	if err != nil {
		return Check{Name: name, Detail: err.Error(), Fix: hint.Of(err), LoggedOut: errors.Is(err, creds.ErrLoggedOut)}
	}
	return Check{Name: name, OK: true, Detail: detail}
}

// AddFailures adds to Walls what the caller has found wrong.
func (r *Report) AddFailures(name string, failures []error) {
	for _, err := range failures {
		r.OK, r.Walls = false, append(r.Walls, check(name, "", err))
	}
}

// Examine launches a jail as cfg says. In it, this program is run with
// insideArgs, on which it must print what Observe returns, as JSON.
func Examine(cfg run.Config, insideArgs ...string) (Report, error) {
	dirs, err := place.Find()
	if err != nil {
		return Report{}, err
	}
	self, err := os.Executable()
	if err != nil {
		return Report{}, err
	}
	var r Report
	inside, err := launch(cfg, slices.Concat([]string{self}, insideArgs, []string{dirs.JailState()}))
	r.Walls = []Check{check("launch", "a jail starts, and its command runs", err)}
	if err == nil {
		r.Walls = append(r.Walls, checkWalls(Observe(dirs.JailState()), inside)...)
		r.Features = append(r.Features, checkNesting(inside), checkCapture(inside), checkLimits(self))
	}
	r.OK = !slices.ContainsFunc(r.Walls, func(c Check) bool { return !c.OK })
	for _, p := range creds.All() {
		state, err := run.DescribeLogin(p, creds.Operator{Home: dirs.Home, Environ: os.Environ()})
		r.Logins = append(r.Logins, check(p.Name, state, err))
	}
	return r, nil
}

func launch(cfg run.Config, command []string) (inside Observation, err error) {
	cfg = run.Config{Command: command, Grants: cfg.Grants, Limits: cfg.Limits}
	// The current directory's file system is tried too, if it can be a workspace. A jail
	// that could write there would count as a run, and get in the way of undo.
	if p, err := run.NewPreview(cfg); err != nil {
		cfg.NoWorkspace = true
	} else {
		cfg.Grants = append(slices.Clip(cfg.Grants), run.Grant{Path: p.Workspace()})
	}
	out, err := output(cfg)
	if err == nil && json.Unmarshal([]byte(out), &inside) != nil {
		err = fmt.Errorf("the jailed check printed: %s", out)
	}
	return inside, err
}

// checkLimits starts a jail with all three limits, since only trying shows what is missing:
// a user's systemd, its bus, and the controllers that it was given.
func checkLimits(self string) Check {
	_, err := output(run.Config{
		Command: []string{self, "--version"}, NoWorkspace: true,
		Limits: cgroup.Limits{Memory: 1 << 30, CPUs: cgroup.Core, Pids: 500},
	})
	return check("limits", "--memory, --cpus and --pids can be enforced", err)
}

// output returns what cfg's command prints, if it succeeds.
func output(cfg run.Config) (string, error) {
	cfg.Timeout = time.Minute
	status, out, err := run.Capture(cfg, 1<<20)
	if err == nil && status != 0 {
		err = fmt.Errorf("the jailed check ended with status %d: %s", status, out)
	}
	return out, err
}
