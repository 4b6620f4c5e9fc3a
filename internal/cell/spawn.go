package cell

import (
	"fmt"
	"net"
	"os"
	"strconv"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cell/ledger"
	"github.com/BrainSurfing-tech/swarph-jail/internal/cell/recipe"
	"github.com/BrainSurfing-tech/swarph-jail/internal/cell/relay"
	"github.com/BrainSurfing-tech/swarph-jail/internal/cell/tmux"
	"github.com/BrainSurfing-tech/swarph-jail/internal/run"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

// Options say how to spawn.
type Options struct {
	NewInstance bool
	// Service is for a unit: Spawn tells systemd when the cell has started, and
	// returns only when it has ended.
	Service bool
	Args    []string // for the provider's CLI
}

// Spawn starts the cell, and returns its exit status. Inside tmux, or without
// it, the cell takes this terminal. Otherwise it gets a tmux session of its own,
// and Spawn returns that session's name once the cell has settled.
func (c *Cell) Spawn(opts Options) (status int, session string, err error) {
	lock, err := c.ledger.Lock()
	if err != nil {
		return 0, "", err
	}
	defer lock.Close()
	s, err := c.prepare(opts)
	if err != nil {
		return 0, "", err
	}
	// The lock goes once the run is on record, where the next gate will find it.
	unlock := func() { lock.Close() }
	if !opts.Service && (tmux.Inside() || os.Getenv("SWARPH_SPAWN") != "" || !tmux.Installed()) {
		status, err = c.live(s, opts.Args, unlock)
		return status, "", err
	}
	p, err := c.openPane(s, opts)
	if err != nil {
		return 0, "", err
	}
	defer p.Close()
	status, err = p.next()
	unlock()
	switch {
	case err != nil || status != 0:
		return status, "", err
	case !opts.Service:
		if status, err = p.settle(); err != nil {
			return status, "", err
		}
		return 0, c.tmuxName(), nil
	}
	if err := notifyReady(); err != nil {
		c.warn(fmt.Errorf("cannot tell systemd that the cell has started: %w", err))
	}
	status, err = p.next()
	return status, "", err
}

// Preview returns the jail that Spawn would make, and writes nothing.
func (c *Cell) Preview(opts Options) (*run.Preview, error) {
	e, err := c.choose(opts)
	if err != nil {
		return nil, err
	}
	if e.session == "" {
		e.session = "NEW-UUID"
	}
	cfg, _, err := c.config(c.inherit(e).start, opts.Args)
	if err != nil {
		return nil, err
	}
	return run.NewPreview(cfg)
}

// choose settles which role is to start, and holds the gate for it.
func (c *Cell) choose(opts Options) (*evidence, error) {
	if opts.NewInstance {
		if err := c.becomeSibling(); err != nil {
			return nil, err
		}
	}
	return c.admit()
}

// prepare does all that must be done under the lock.
func (c *Cell) prepare(opts Options) (start, error) {
	e, err := c.choose(opts)
	if err != nil {
		return start{}, err
	}
	if err := e.clearClaims(); err != nil {
		return start{}, err
	}
	if e.session, err = c.pin(); err != nil {
		return start{}, err
	}
	if err := c.logBirth(e.session); err != nil {
		c.warn(fmt.Errorf("the cell's birth is not recorded: %w", err))
	}
	if _, err := run.KeptHome(c.dirs, string(c.Role)); err != nil {
		return start{}, err
	}
	in := c.inherit(e)
	for _, step := range in.steps {
		if err := step(); err != nil {
			return start{}, fmt.Errorf("cannot copy the conversation into the cell's HOME: %w", err)
		}
	}
	return in.start, nil
}

// live runs the cell on this terminal. Someone holds the lock until started is
// called.
func (c *Cell) live(s start, args []string, started func()) (int, error) {
	cfg, routes, err := c.config(s, args)
	if err != nil {
		return 0, err
	}
	own, err := tmux.Own()
	if err != nil {
		return 0, err
	}
	session, err := c.session(c.Role)
	if err == nil {
		err = c.ledger.SetTenancy(ledger.Tenancy{Role: c.Role, Session: session, Tmux: own.Instance})
	}
	if err != nil {
		return 0, err
	}
	var watch *relay.Relay
	ran := false
	cfg.Started = func(pid int) {
		var err error
		if watch, err = relay.Start("/proc/"+strconv.Itoa(pid)+"/root", routes); err != nil {
			c.warn(fmt.Errorf("the watchdog will not see the cell's activity: %w", err))
		}
		// The Python tools know a live cell only by its manifest.
		if err := c.claim(session, own.Name); err != nil {
			c.warn(fmt.Errorf("live_pin_holder is not set: %w", err))
		}
		ran = true
		started()
	}
	status, err := run.Run(cfg)
	if watch != nil {
		watch.Stop()
	}
	if ran {
		if err := c.release(own.Name); err != nil {
			c.warn(fmt.Errorf("live_pin_holder is not cleared: %w", err))
		}
	}
	return status, err
}

// claim names holder in the cell's manifest, which it writes if there is none.
func (c *Cell) claim(session recipe.SessionID, holder string) error {
	m, err := c.ledger.Manifest(c.Role)
	if err != nil {
		return err
	}
	m.SetKit(c.kit())
	m.Session, m.Holder = session, holder
	return m.Save()
}

// release withdraws holder's claim, unless the cell is already back.
func (c *Cell) release(holder string) error {
	lock, err := c.ledger.Lock()
	if err != nil {
		return err
	}
	defer lock.Close()
	m, err := c.ledger.Manifest(c.Role)
	if err != nil || holder == "" || m.Holder != holder || c.probe(c.Role).State != liveness.Dead {
		return err
	}
	m.Holder = ""
	return m.Save()
}

// notifyReady tells the systemd that started this process, if one did.
func notifyReady() error {
	socket := os.Getenv("NOTIFY_SOCKET")
	if socket == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Write([]byte("READY=1"))
	return err
}
