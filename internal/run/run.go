// Package run is the supervisor. It turns a Config into a plan, and sees the
// plan's jail through:
//
//	cfg, err := run.Configure(parseFlags)
//	status, err := run.Run(cfg)
//
// Each concern of a run (its record, its login, its network) is a part in a file
// of its own, which composes a package that knows nothing of the others. A
// run takes the process's signals for good, so the process should end soon after.
package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// The exit statuses that are ours rather than the command's.
const (
	StatusDisarmed      = 123
	StatusTimedOut      = 124
	StatusRefused       = 125
	StatusNotExecutable = 126
	StatusNotFound      = 127
)

// idVariable holds the run's id inside a jail.
const idVariable = "SWARPH_JAIL"

// killAfter is how long a command that has timed out gets to act on TERM.
const killAfter = 5 * time.Second

// A part is one concern of a run.
type part interface {
	// plan adds to the draft, while PID 1 is starting up.
	plan(*draft) error
	// start is called once the root is built, before the command starts.
	start(*sandbox.Jail) error
	// finish is called, in reverse order, on every part whose plan was called,
	// even if that failed. No jailed process is left by then.
	finish(*Result)
}

// newParts returns a run's parts. The record is first, so that it takes the name
// before anything else is touched, and hears last how the run ended.
func newParts() []part {
	return []part{&record{}, &untrusted{}, &guarded{}, &network{}, &caches{}, &home{}, &login{}, &limits{}}
}

// A Result is how a run ended. Parts may change it as they finish.
type Result struct {
	Status int
	// Ran says that the command was started.
	Ran bool
	// Findings are what the guard disarmed.
	Findings []string
}

// Run runs cfg's command in a new jail, and returns the exit status for it. With
// an error, that status is one of ours.
func Run(cfg Config) (int, error) {
	if err := cfg.check(); err != nil {
		return StatusRefused, err
	}
	s := supervisor{cfg: &cfg, walls: cfg.walls()}
	result := Result{Status: StatusRefused}
	err := s.supervise(&result)
	if s.jail != nil {
		defer s.jail.Close()
	}
	s.finish(&result)
	return result.Status, err
}

func (c *Config) check() error {
	if id := os.Getenv(idVariable); id != "" && sandbox.Inside() {
		return hint.With(fmt.Errorf("this is already inside the jail %s, which has no login to lend and no way out but its own proxy", id),
			"run the command directly; a script can tell from $"+idVariable+" that it is jailed")
	}
	if len(c.Command) == 0 {
		return hint.With(errors.New("no command to run"), `name one, as in: swarph-jail run claude -p "fix the failing test"`)
	}
	return nil
}

func (c *Config) walls() sandbox.Walls { return sandbox.NewWalls(c.Net == "host") }

type supervisor struct {
	cfg     *Config
	walls   sandbox.Walls
	signals chan os.Signal
	planned []part
	jail    *sandbox.Jail
}

func (s *supervisor) supervise(result *Result) error {
	plan, err := s.prepare()
	if sig, ok := errors.AsType[interruption](err); ok {
		result.Status = 128 + int(sig)
		return nil
	}
	if err != nil {
		return err
	}
	streams := s.cfg.Streams
	if streams == (sandbox.Streams{}) {
		streams = sandbox.OwnStreams()
	}
	cmd, err := s.jail.Start(plan.Spec.Process, streams)
	if err != nil {
		result.Status, err = startFailure(err)
		return err
	}
	result.Ran = true
	result.Status, err = s.wait(cmd)
	return err
}

// An interruption is a signal that came before the command had started.
type interruption unix.Signal

func (i interruption) Error() string { return unix.Signal(i).String() }

// prepare plans while PID 1 starts up, then builds the jail and starts the parts.
func (s *supervisor) prepare() (plan sandbox.Plan, err error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	planned := make(chan error, 1)
	go func() {
		var err error
		plan, err = s.plan(ctx)
		planned <- err
	}()
	jail, err := sandbox.Spawn(s.walls)
	if s.jail = jail; err != nil {
		cancel(nil)
	}
	s.signals = sandbox.NotifySignals()
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		select {
		case sig := <-s.signals:
			cancel(interruption(sig.(unix.Signal)))
		case <-ctx.Done():
		}
	}()
	if planErr := <-planned; err == nil {
		err = planErr
	}
	if err == nil {
		err = s.build(plan)
	}
	cancel(nil)
	<-watched
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		err = cause
	}
	return plan, err
}

func (s *supervisor) plan(ctx context.Context) (sandbox.Plan, error) {
	d, err := s.draft(ctx, false)
	if err != nil {
		return sandbox.Plan{}, err
	}
	plan, view, err := d.complete()
	if err == nil {
		d.warnOfHiddenPaths(view)
	}
	return plan, err
}

func (s *supervisor) draft(ctx context.Context, dry bool) (*draft, error) {
	d, err := newDraft(ctx, s.cfg, s.walls, dry)
	if err != nil {
		return nil, err
	}
	for _, p := range newParts() {
		s.planned = append(s.planned, p)
		if err := p.plan(d); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (s *supervisor) build(plan sandbox.Plan) error {
	if err := s.jail.Build(plan); err != nil {
		return err
	}
	for _, p := range s.planned {
		if err := p.start(s.jail); err != nil {
			return err
		}
	}
	if s.cfg.Started != nil {
		s.cfg.Started(s.jail.PID())
	}
	return nil
}

func (s *supervisor) wait(cmd *sandbox.Command) (int, error) {
	if s.cfg.Timeout == 0 {
		return flush(cmd, cmd.Wait(s.signals), s.signals)
	}
	timer := time.AfterFunc(s.cfg.Timeout, func() {
		time.AfterFunc(killAfter, s.jail.Kill)
		_ = s.jail.Terminate() // KILL follows whatever happens
	})
	status := cmd.Wait(s.signals)
	if timer.Stop() {
		return flush(cmd, status, s.signals)
	}
	timedOut := hint.With(fmt.Errorf("timed out after %s", s.cfg.Timeout), "raise --timeout if the work needs longer")
	return StatusTimedOut, errors.Join(timedOut, cmd.Flush(s.signals))
}

func (s *supervisor) finish(result *Result) {
	if s.jail != nil && !result.Ran {
		s.jail.End()
	}
	for _, p := range slices.Backward(s.planned) {
		p.finish(result)
	}
}

// flush keeps a command whose output was lost from passing for a success.
func flush(cmd *sandbox.Command, status int, signals chan os.Signal) (int, error) {
	err := cmd.Flush(signals)
	if err != nil && status == 0 {
		status = StatusRefused
	}
	return status, err
}

func startFailure(err error) (int, error) {
	switch {
	case errors.Is(err, sandbox.ErrNotFound):
		return StatusNotFound, hint.With(err, "check that it and its interpreter are on PATH; grant what else it needs with --ro")
	case errors.Is(err, sandbox.ErrNotExecutable):
		return StatusNotExecutable, hint.With(err, "check that it is a program for this machine, and that its mode lets it run (chmod +x)")
	}
	return StatusRefused, err
}
