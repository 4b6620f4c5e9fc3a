// Package doctor says whether this machine can run jails, by running one and
// looking at it from inside, and which logins there are to lend.
package doctor

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/cgroup"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/run"
)

// A Report is all that was checked.
type Report struct {
	// OK says that every wall stands. The rest is needed only by some runs.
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
}

func check(name, detail string, err error) Check {
	if err != nil {
		return Check{Name: name, Detail: err.Error(), Fix: hint.Of(err)}
	}
	return Check{Name: name, OK: true, Detail: detail}
}

// Examine launches a jail as cfg says. In it, this program is run with
// insideArgs, on which it must print what Observe returns, as JSON.
func Examine(cfg run.Config, insideArgs ...string) (Report, error) {
	dirs, err := place.Find()
	if err != nil {
		return Report{}, err
	}
	var r Report
	inside, err := launch(cfg, append(insideArgs, dirs.JailState()))
	r.Walls = []Check{check("launch", "a jail starts, and its command runs", err)}
	if err == nil {
		r.Walls = append(r.Walls, judge(Observe(dirs.JailState()), inside)...)
		r.Features = append(r.Features, nested(inside))
	}
	r.OK = !slices.ContainsFunc(r.Walls, func(c Check) bool { return !c.OK })
	r.Features = append(r.Features, check("limits", "--memory, --cpus and --pids can be enforced", cgroup.Check()))
	for _, p := range creds.All() {
		state, err := run.DescribeLogin(p, creds.Operator{Home: dirs.Home, Environ: os.Environ()})
		r.Logins = append(r.Logins, check(p.Name, state, err))
	}
	return r, nil
}

func launch(cfg run.Config, args []string) (Observation, error) {
	var inside Observation
	self, err := os.Executable()
	if err != nil {
		return inside, err
	}
	cfg = run.Config{Command: append([]string{self}, args...), Grants: cfg.Grants, Limits: cfg.Limits, Timeout: time.Minute}
	// The current directory's file system is tried too, if it can be a workspace.
	if _, err := run.NewPreview(cfg); err != nil {
		cfg.NoWorkspace = true
	}
	status, out, err := run.Capture(cfg, 1<<20)
	if err != nil {
		return inside, err
	}
	if status != 0 || json.Unmarshal([]byte(out), &inside) != nil {
		return inside, fmt.Errorf("the jailed check ended with status %d: %s", status, out)
	}
	return inside, nil
}
