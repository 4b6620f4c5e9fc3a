// Package node carries out a fleet's tasks on this machine, by calling git and
// swarph-jail. It knows nothing of the queue.
//
// An attempt starts at most once. Its ticket is valid only in the memory of the worker
// that offered it, and is exchanged for a directory on disk before anything runs. So an
// order is either in time, or known from that directory, or can never start.
package node

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/fleet/task"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/run"
)

const (
	// offerLife is how long an offer waits for its order.
	offerLife = 30 * time.Second
	// rest follows a failed start, so that a broken node does not take every task.
	rest = 3 * time.Second
	// retention is how long an attempt's directory is kept.
	retention = 30 * 24 * time.Hour
)

// Config is all that the operator of a worker decides.
type Config struct {
	Dir     string // for this node alone
	Jail    string // the path of swarph-jail
	Profile string
	Repos   []string
	Slots   int
	Log     func(string)
	Warn    func(error)
}

// A Node is this machine's part in one fleet.
type Node struct {
	// Name is the host's name, a dot, and an id that lasts as long as Config.Dir.
	Name string

	cfg    Config
	ctx    context.Context // ends with the worker
	lock   *os.File
	clones []*clone
	freed  chan struct{}

	mu        sync.Mutex
	offers    map[string]bool
	running   map[string]chan struct{} // by ticket; closed at the attempt's end
	restUntil time.Time
}

// Open takes over cfg.Dir, and watches the jails that an earlier worker left, until ctx ends.
func Open(ctx context.Context, cfg Config) (*Node, error) {
	n := &Node{cfg: cfg, ctx: ctx, freed: make(chan struct{}, 1), offers: map[string]bool{}, running: map[string]chan struct{}{}}
	if cfg.Profile != "" { // with a mistyped one, it would take tasks only to fail them
		if _, err := run.LoadSettings(cfg.Profile); err != nil {
			return nil, err
		}
	}
	var err error
	if n.lock, err = store.TryLock(cfg.Dir + "/lock"); errors.Is(err, store.ErrLocked) {
		return nil, hint.With(errors.New("you have a worker for this fleet on this machine already"), "stop that one, or give it more --slots")
	} else if err != nil {
		return nil, err
	}
	if n.Name, err = name(cfg.Dir + "/id"); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	for _, url := range cfg.Repos {
		n.clones = append(n.clones, &clone{url: url, dir: filepath.Join(cfg.Dir, "clones", digest(url)), checkouts: filepath.Join(cfg.Dir, "checkouts", digest(url))})
	}
	attempts, err := n.attempts()
	if err != nil {
		return nil, errors.Join(err, n.Close())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, a := range attempts {
		if !a.has(endedFile) {
			n.follow(a, a.resume)
		}
	}
	go n.sweep()
	return n, nil
}

// Close lets another worker take over. Jails go on.
func (n *Node) Close() error { return n.lock.Close() }

// name depends on the machine's id too, so that a copy of a disk is another node.
func name(idFile string) (string, error) {
	id, err := os.ReadFile(idFile)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text())
		err = store.ReplaceDurably(idFile, id, 0o600)
	}
	machine, _ := os.ReadFile("/etc/machine-id") // a container may have none
	host, _ := os.Hostname()                     // it is only for people
	return host + "." + digest(string(id)+string(machine)), err
}

// ID returns the part of a node's name that stays when its host is renamed.
func ID(name string) string { return name[strings.LastIndex(name, ".")+1:] }

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// AwaitRoom returns once a slot is free. It and Offer are for one goroutine.
func (n *Node) AwaitRoom(ctx context.Context) error {
	for {
		n.mu.Lock()
		free, pause := len(n.offers)+len(n.running) < n.cfg.Slots, time.Until(n.restUntil)
		n.mu.Unlock()
		if free {
			return sleep(ctx, pause)
		}
		select {
		case <-n.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Offer keeps a slot for a while.
func (n *Node) Offer(attempt int) task.Offer {
	offer := task.Offer{Attempt: attempt, Node: n.Name, Ticket: strings.ToLower(rand.Text()), At: time.Now().UTC()}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.offers[offer.Ticket] = true
	time.AfterFunc(offerLife, func() { n.Withdraw(offer) })
	return offer
}

// Withdraw makes sure that an attempt which has not begun never does.
func (n *Node) Withdraw(offer task.Offer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.offers, offer.Ticket)
	n.announceRoom()
}

func (n *Node) announceRoom() {
	select {
	case n.freed <- struct{}{}:
	default:
	}
}

// Carry starts an order if it is new and in time, waits for its end, and pushes its
// work if wanted then returns nil. It may be called any number of times, also after a
// restart. An error says nothing about the attempt.
func (n *Node) Carry(ctx context.Context, order task.Order, wanted func() error) (task.Outcome, error) {
	a := n.attempt(order)
	ended, err := n.begin(a)
	if err != nil {
		return task.Outcome{}, err
	}
	if ended != nil {
		select {
		case <-ended:
		case <-ctx.Done():
			return task.Outcome{}, ctx.Err()
		}
	}
	switch _, err := os.Stat(a.path(orderFile)); {
	case err == nil:
		return a.result(n.ctx, wanted)
	case !errors.Is(err, fs.ErrNotExist):
		return task.Outcome{}, err
	case time.Since(order.Offer.At) > retention:
		return order.Offer.Ends(task.Failed, "the node no longer knows whether it ran"), nil
	}
	return order.Offer.Ends(task.Late, "the order came after the offer had lapsed"), nil
}

// begin returns a channel that closes at the attempt's end, or nil if it is not running.
func (n *Node) begin(a *attempt) (<-chan struct{}, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if ticket := a.Offer.Ticket; n.offers[ticket] {
		if err := save(a.path(orderFile), a.Order); err != nil {
			return nil, err
		}
		delete(n.offers, ticket)
		n.follow(a, a.start)
	}
	return n.running[a.Offer.Ticket], nil
}

// follow holds a slot until the attempt's end is on disk. The caller holds n.mu.
func (n *Node) follow(a *attempt, run func(context.Context) task.Outcome) {
	ended := make(chan struct{})
	n.running[a.Offer.Ticket] = ended
	go func() {
		outcome := run(n.ctx)
		if a.persist(n.ctx, func() error { return save(a.path(endedFile), outcome) }) != nil {
			return // the next worker goes on
		}
		n.mu.Lock()
		defer n.mu.Unlock()
		if outcome.Verdict == task.NotStarted {
			n.restUntil = time.Now().Add(rest)
		}
		delete(n.running, a.Offer.Ticket)
		close(ended)
		n.announceRoom()
	}()
}

// Stop ends an order's jail, or keeps it from starting. Its work is not pushed.
func (n *Node) Stop(ctx context.Context, order task.Order) error {
	n.Withdraw(order.Offer)
	a := n.attempt(order)
	if !a.has(orderFile) {
		return nil
	}
	if err := store.ReplaceDurably(a.path(cancelledFile), nil, 0o600); err != nil {
		return err
	}
	for !a.has(endedFile) {
		_, _ = a.jail(ctx, "stop", a.name()) // a launch may not have got as far as its record
		if err := sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) attempt(order task.Order) *attempt {
	a := &attempt{Order: order, cfg: &n.cfg, dir: filepath.Join(n.cfg.Dir, "attempts", filepath.Base(order.Offer.Ticket))}
	if i := slices.IndexFunc(n.clones, func(c *clone) bool { return task.SameRepo(c.url, order.Task.Repo) }); i >= 0 {
		a.clone = n.clones[i]
	}
	return a
}

func (n *Node) attempts() (list []*attempt, err error) {
	dir := n.cfg.Dir + "/attempts"
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if order, err := load[task.Order](filepath.Join(dir, entry.Name(), orderFile)); err == nil {
			list = append(list, n.attempt(order))
		} else if !errors.Is(err, fs.ErrNotExist) {
			n.cfg.Warn(fmt.Errorf("cannot go on with an attempt: %w", err))
		}
	}
	return list, nil
}

// sweep finishes any tidying that a restart cut short, and removes old attempts.
func (n *Node) sweep() {
	for err := error(nil); err == nil; err = sleep(n.ctx, 24*time.Hour) {
		attempts, _ := n.attempts() // Open has read them
		for _, a := range attempts {
			if a.has(checkoutLink) {
				a.tidy(n.ctx)
			} else if time.Since(a.Offer.At) > retention && a.has(endedFile) {
				_ = store.RemoveTree(a.dir) // or tomorrow
			}
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
