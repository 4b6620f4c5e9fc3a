package renew

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
)

const (
	// patience is how long a launch waits for a refresh when the old token works.
	patience = 10 * time.Second
	// watchAfter keeps the watch out of the way of the launch.
	watchAfter = 200 * time.Millisecond
)

// A Follower holds the login that one jail is to use.
type Follower struct {
	source Source
	login  creds.Login
	retry  time.Time
	warned string
	// pending delivers the outcome of the settle that is under way, if one is.
	pending chan outcome

	mu     sync.Mutex
	closed chan struct{}
	busy   sync.WaitGroup // Follow, and a refresh that has begun
}

// Open reads the login, and first renews it if it is about to expire. If ctx ends
// meanwhile, Open still waits for a refresh that it has begun.
func (s Source) Open(ctx context.Context) (*Follower, error) {
	login, err := s.Check()
	f := &Follower{source: s, login: login, closed: make(chan struct{})}
	if err == nil && !s.due(login) {
		return f, nil
	}
	var impatient <-chan time.Time
	if err == nil && !login.Expired(time.Now().Add(2*patience)) {
		impatient = time.After(patience)
	}
	f.settle()
	select {
	case <-ctx.Done():
		f.Close()
		return nil, context.Cause(ctx)
	case <-impatient:
	case o := <-f.pending:
		if o.fault != nil && (o.login.Token == "" || o.login.Expired(time.Now())) {
			return nil, o.fault
		}
		f.accept(o)
	}
	return f, nil
}

// Login returns the login that Open found. Call it before Follow.
func (f *Follower) Login() creds.Login { return f.login }

// Follow renews the login until Close, and calls changed, on another goroutine,
// whenever it changes. After a logout the login is zero.
func (f *Follower) Follow(changed func(creds.Login)) {
	f.busy.Go(func() {
		select {
		case <-f.closed:
		case <-time.After(watchAfter):
			f.follow(changed)
		}
	})
}

// Close stops following. It waits for a refresh that f has begun, because when
// the supervisor exits, systemd may kill all that it started.
func (f *Follower) Close() {
	f.mu.Lock()
	close(f.closed)
	f.mu.Unlock()
	f.busy.Wait()
	select {
	case o := <-f.pending: // it outlasted the command, and its fault is still news
		f.accept(o)
	default:
	}
}

func (f *Follower) follow(changed func(creds.Login)) {
	changes := make(chan struct{}, 1)
	go watch(f.source.path(), changes, f.closed)
	lent := f.login.Lease
	for judged := false; ; {
		pause := recheck
		login, err := f.source.Check()
		if err == nil {
			if !login.Expiry.Equal(f.login.Expiry) {
				f.retry = time.Time{}
			}
			f.login = login
		}
		if !bytes.Equal(lent, f.login.Lease) {
			lent = f.login.Lease
			changed(f.login)
		}

		due := f.source.dueAt(login)
		if f.retry.After(due) && !due.IsZero() {
			due = f.retry
		}
		switch {
		case f.pending != nil:
		case err != nil && !judged, err == nil && !due.IsZero() && !time.Now().Before(due):
			f.settle()
			judged = true
		case err == nil && !due.IsZero():
			pause = min(pause, time.Until(due))
		}

		select {
		case <-f.closed:
			return
		case o := <-f.pending:
			f.accept(o)
		case <-changes:
			judged = false
		case <-time.After(pause):
			judged = false
		}
	}
}

// settle starts Source.settle, which may wait long for the lock.
func (f *Follower) settle() {
	done, last := make(chan outcome, 1), f.login
	f.pending = done
	go func() {
		begun := false
		done <- f.source.settle(last, func() bool {
			f.mu.Lock()
			defer f.mu.Unlock()
			select {
			case <-f.closed:
			default:
				begun = true
				f.busy.Add(1)
			}
			return begun
		})
		if begun {
			f.busy.Done()
		}
	}()
}

// accept takes o's login, and reports its fault unless that is old news.
func (f *Follower) accept(o outcome) {
	f.pending, f.login, f.retry = nil, o.login, o.retry
	if o.fault == nil {
		f.warned = ""
		return
	}
	if o.fault.Error() == f.warned {
		return
	}
	f.warned = o.fault.Error()
	if !errors.Is(o.fault, creds.ErrLoggedOut) && !o.login.Expiry.IsZero() && !o.login.Expired(time.Now()) {
		o.fault = fmt.Errorf("%w; the jail's token works until %s", o.fault, o.login.Expiry.Local().Format(time.TimeOnly))
	}
	f.source.Warn(o.fault)
}
