package run

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/creds/renew"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// A lender is one mode of --creds: it decides what of a login the jail holds.
type lender interface {
	// lend returns the jail's auth file for a login. It is called while planning,
	// and then, from another goroutine, whenever the login changes. After a
	// logout the login is zero, and no file is a fitting answer.
	lend(creds.Login) ([]byte, error)
}

// leased hands over the access token itself.
type leased struct{}

func (leased) lend(l creds.Login) ([]byte, error) { return l.Lease, nil }

// newLender returns nil if the jail is to have no login.
func newLender(d *draft) (lender, error) {
	switch d.cfg.Creds {
	case "", "lease":
		if d.provider == nil {
			return nil, nil
		}
		return leased{}, nil
	case "broker":
		return newBrokered(d)
	case "none":
		return nil, nil
	}
	return nil, hint.With(fmt.Errorf("there is no --creds mode %q", d.cfg.Creds), "choose lease, broker or none")
}

// login gives the jail its provider's auth file, and keeps that current.
type login struct {
	lender   lender
	follower *renew.Follower
	path     string // of the auth file in the jail
	lent     []byte // what that file holds, if it is a lease
	warn     func(error)
}

func (l *login) plan(d *draft) (err error) {
	l.warn = d.warn
	if l.lender, err = newLender(d); err != nil {
		return err
	}
	if err := noteExposure(d); err != nil {
		return err
	}
	if l.lender == nil {
		d.note("login", "none")
	} else if err := l.planLogin(d); err != nil {
		return err
	}
	return seedProvider(d) // last, because it depends on the kind of login
}

// noteExposure is for every run, since any jail could plant a program for a later
// one's refresh to find.
func noteExposure(d *draft) error {
	if d.dry {
		return nil
	}
	for _, path := range d.root.Writable() {
		if err := renew.Expose(d.dirs.JailState(), path); err != nil {
			return fmt.Errorf("cannot note that a jail can write %s: %w", path, err)
		}
	}
	return nil
}

func (l *login) planLogin(d *draft) error {
	p := d.provider
	l.path = path.Join(rootfs.Home, p.Dir, p.AuthFile)
	if key, ok := p.Key(d.env); ok {
		return l.planKey(d, key)
	}
	current, err := l.open(d)
	if errors.Is(err, creds.ErrLoggedOut) {
		if key, ok := p.SpareKey(d.operator, d.env); ok {
			return l.planKey(d, key)
		}
	}
	if err != nil {
		return err
	}
	file, err := l.lender.lend(current)
	if err != nil {
		return err
	}
	from := p.Locate(d.operator).Login
	if p.Refresh == nil {
		d.note("login", "a private copy of "+from)
		d.root.Add(rootfs.Entry{Kind: rootfs.File, Path: l.path, Data: file, Mode: 0o600, Why: "a private copy of " + p.Name + "'s login"})
		return nil
	}
	d.note("login", "lent from "+from+", without its refresh token")
	l.mount(d, file)
	return nil
}

func (l *login) open(d *draft) (creds.Login, error) {
	source := renew.Source{Provider: d.provider, Operator: d.operator, State: d.dirs.JailState(), CLI: d.cli, Warn: d.warn}
	if d.dry || d.provider.Refresh == nil {
		return source.Check()
	}
	var err error
	if l.follower, err = source.Open(d.ctx); err != nil {
		return creds.Login{}, err
	}
	return l.follower.Login(), nil
}

// planKey leaves the operator's login out, since the CLI has no use for it.
func (l *login) planKey(d *draft, key creds.Key) error {
	if _, ok := l.lender.(leased); !ok {
		return hint.With(fmt.Errorf("--creds %s cannot hide %s, which %s takes from its environment", d.cfg.Creds, key.Variable, d.provider.Name),
			"use a login instead of that key, or --creds lease")
	}
	d.note("login", "the key in "+key.Variable)
	d.setenv(key.Variable, key.Value)
	if key.File != nil {
		l.mount(d, key.File)
	}
	return nil
}

func (l *login) mount(d *draft, file []byte) {
	l.lent = padded(file, 0)
	d.root.Add(rootfs.Entry{Kind: rootfs.Lease, Path: l.path, Data: l.lent, Why: "the lease on " + d.provider.Name + "'s login"})
}

func (l *login) start(jail *sandbox.Jail) error {
	if l.follower == nil {
		return nil
	}
	lease := jail.Lease(l.path)
	l.follower.Follow(func(current creds.Login) {
		if err := l.rewrite(lease, current); err != nil {
			l.warn(fmt.Errorf("cannot update the jail's login: %w", err))
		}
	})
	return nil
}

// rewrite writes only on a change, because a reader can see half of a write.
func (l *login) rewrite(lease *os.File, current creds.Login) error {
	file, err := l.lender.lend(current)
	if err != nil {
		return err
	}
	if file = padded(file, len(l.lent)); bytes.Equal(file, l.lent) {
		return nil
	}
	l.lent = file
	_, err = lease.WriteAt(file, 0)
	return err
}

// padded fills a JSON file with spaces to whole pages, and to at least size, so
// that one write replaces it and a reader's idea of its length stays true.
func padded(file []byte, size int) []byte {
	const page = 4096
	if len(file) == 0 {
		file = []byte("{}")
	}
	out := bytes.Repeat([]byte(" "), max(size, (len(file)/page+1)*page))
	copy(out, file)
	out[len(out)-1] = '\n'
	return out
}

func (l *login) finish(*Result) {
	if l.follower != nil {
		l.follower.Close()
	}
}

// DescribeLogin says in a phrase what a jail would get of op's login to p, or why
// it would be refused. It changes nothing. For an operator who never signed in,
// the error is creds.ErrLoggedOut.
func DescribeLogin(p *creds.Provider, op creds.Operator) (string, error) {
	l, err := renew.Source{Provider: p, Operator: op}.Check()
	if errors.Is(err, creds.ErrLoggedOut) {
		if _, ok := p.SpareKey(op, nil); ok {
			return "an API key", nil
		}
	}
	switch {
	case err != nil:
		return "", err
	case l.IsKey:
		return "an API key", nil
	case l.Expiry.IsZero():
		return "a token with no known expiry", nil
	case l.Expired(time.Now()):
		return "an expired token, to be renewed at the next launch", nil
	}
	return "a token that works until " + l.Expiry.Local().Format("2006-01-02 15:04"), nil
}
