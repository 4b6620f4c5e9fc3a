// Package run is the supervisor. It turns a Config into a plan, starts a jail from
// the plan, and stays until the jail has ended:
//
//	cfg, err := run.Configure(&flags, warn)
//	status, err := run.Run(cfg)
//
// Each concern of a run (its record, its login, its network) is a part in a file
// of its own; newParts lists them. A run catches the process's signals and never
// releases them, so the process should end soon after.
package run

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// The exit statuses that are ours rather than the command's.
const (
	StatusHeld          = 123
	StatusTimedOut      = 124
	StatusRefused       = 125
	StatusNotExecutable = 126
	StatusNotFound      = 127
)

// idVariable holds the run's id inside a jail.
const idVariable = "SWARPH_JAIL"

// A part is one concern of a run.
type part interface {
	// plan adds to the draft, while PID 1 is starting up.
	plan(*draft) error
	// beforeStart runs while PID 1 is building the root. An error keeps the
	// command from starting.
	beforeStart(*sandbox.Jail) error
	// serve starts what runs beside the command, once that has started.
	serve(*sandbox.Jail)
	// finish is called, in reverse order, on every part whose plan was called,
	// even if that failed. No jailed process is left by then.
	finish(*Result)
}

// idle is embedded in a part, which then defines only the stages that it needs.
type idle struct{}

func (idle) beforeStart(*sandbox.Jail) error { return nil }
func (idle) serve(*sandbox.Jail)             {}
func (idle) finish(*Result)                  {}

// newParts returns a run's parts, in the order in which they are called. A part
// that needs another is given it here, and comes after it. The record is first, so
// that it takes the name before anything else is touched, and is finished last.
func newParts() []part {
	mirrors, trust := &mirrors{}, &trust{}
	net := &networkPart{mirrors: mirrors, trust: trust}
	broker := &brokerPart{net: net, trust: trust}
	masks := &masks{}
	return []part{
		&record{}, &heartbeat{}, &hardLinks{}, &untrusted{}, &setupPart{},
		&restorePoints{}, // before the guard, so that its end point comes after the check
		&guarded{},
		mirrors, trust, net, // the last needs the first two
		&caches{mirrors: mirrors, serveToJail: net.serveToJail},
		&remotesPart{brokers: broker}, // before home, which writes git's settings
		&registriesPart{brokers: broker, mirrors: mirrors},
		masks, // before home, which writes the ignore file
		&forkPart{masks: masks},
		&home{}, &registryFiles{mirrors: mirrors}, &conversations{},
		&login{broker: broker},
		broker, // after every part that adds a route
		&limits{}, &detached{},
		&besideWorkspace{}, // last, because it waits for the root to be built
	}
}

// A Result is how a run ended. Parts may change it as they finish.
type Result struct {
	Status int
	// Ran says that the command may have run.
	Ran bool
	// Err is why the run was refused or cut short, if it was.
	Err error
	// Findings are what the guard has held.
	Findings []string

	// cleanUps go on while the other parts finish. The record waits for them.
	cleanUps sync.WaitGroup
}

// Run runs cfg's command in a new jail, and returns the exit status for it. With
// an error, that status is one of ours.
func Run(cfg Config) (int, error) {
	if err := cfg.check(); err != nil {
		return StatusRefused, err
	}
	s := supervisor{cfg: &cfg, isolation: cfg.isolation()}
	result := Result{Status: StatusRefused}
	result.Err = s.supervise(&result)
	if s.jail != nil {
		defer s.jail.Close()
	}
	s.finish(&result)
	return result.Status, result.Err
}

func (c *Config) check() error {
	if id := os.Getenv(idVariable); id != "" && sandbox.Inside() {
		return hint.With(fmt.Errorf("this is already inside the jail %s, which has no login to lend and no way out but its own proxy", id),
			"run the command directly; a script can tell from $"+idVariable+" that it is jailed")
	}
	if len(c.Command) == 0 {
		return hint.With(errors.New("no command to run"), "name one, as in: swarph-jail run "+creds.Names()[0]+` -p "fix the failing test"`)
	}
	return nil
}

func (c *Config) isolation() sandbox.Isolation {
	iso := sandbox.NewIsolation(c.Net == network.Host)
	iso.Overlays = c.Fork || c.Untrusted || c.onlyReadsCaches()
	return iso
}

// flush delivers the rest of cmd's output. If some is lost, a status of 0 becomes a failure.
func flush(cmd *sandbox.Command, status int) (int, error) {
	err := cmd.Flush()
	if err != nil && status == 0 {
		status = StatusRefused
	}
	return status, err
}

// startFailure returns the status and the fix for a command that did not start.
func startFailure(name string, err error) (int, error) {
	notFound := errors.Is(err, sandbox.ErrNotFound)
	firstWord, _, hasSpace := strings.Cut(name, " ")
	switch {
	case notFound && strings.Contains(firstWord, "=") && !strings.Contains(environ.Name(name), "/"):
		return StatusNotFound, hint.With(err, "to set a variable, put env before it")
	case notFound && hasSpace && !strings.Contains(firstWord, "/"):
		return StatusNotFound, hint.With(err, "leave out the quotes around the command, or put sh -c before them")
	case notFound:
		return StatusNotFound, hint.With(err, "check that it and its interpreter are on PATH; grant what else it needs with --ro")
	case errors.Is(err, sandbox.ErrNotExecutable):
		return StatusNotExecutable, hint.With(err, "check that it is a program for this machine, and that its mode lets it run (chmod +x)")
	}
	return StatusRefused, err
}
