package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/unixsock"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// A supervisor takes Additions at liveness.AllowSocket. That lies in the state folder,
// which no jail can be shown. Each connection carries one Additions and one
// allowReply, as JSON.

const (
	allowTimeout = 10 * time.Second
	maxAdditions = 1 << 20 // bytes
)

type allowReply struct{ Error, Hint string }

// Additions are values of --allow-host, --allow-port and --publish for a live
// run, by the flag's name.
type Additions map[string][]string

// Add checks one value of f, and adds it.
func (a Additions) Add(f Flag, text string) error {
	a[f.Name] = append(a[f.Name], text)
	_, err := f.parse(text)
	return err
}

// LiveFlags returns those of run's flags that Allow takes.
func LiveFlags() []Flag {
	return slices.DeleteFunc(Flags(), func(f Flag) bool { return f.Name != "allow-host" && f.Name != "allow-port" && f.Name != "publish" })
}

func (a Additions) config() (cfg Config, err error) {
	for _, f := range LiveFlags() {
		for _, text := range a[f.Name] {
			change, err := f.parse(text)
			if err != nil {
				return cfg, err
			}
			change(&cfg)
		}
	}
	return cfg, nil
}

// Allow gives the live run with this id or name all of a, or on an error none of it.
func Allow(run string, a Additions) error {
	if sandbox.Inside() {
		return hint.With(errors.New("a jail cannot allow itself more"), "ask the operator to run this command outside the jail")
	}
	conn, err := dialSupervisor(run)
	if err != nil {
		return err
	}
	defer conn.Close()
	var reply allowReply
	if err = errors.Join(conn.SetDeadline(time.Now().Add(allowTimeout)), json.NewEncoder(conn).Encode(a)); err == nil {
		err = json.NewDecoder(conn).Decode(&reply)
	}
	if err != nil {
		return fmt.Errorf("the run %s did not answer: %w", run, err)
	} else if reply.Error != "" {
		return hint.With(errors.New(reply.Error), reply.Hint)
	}
	return nil
}

// dialSupervisor waits for the socket, which a run makes after its command starts.
func dialSupervisor(run string) (net.Conn, error) {
	for deadline := time.Now().Add(allowTimeout); ; time.Sleep(10 * time.Millisecond) {
		runs, rec, err := Lookup(run)
		if err == nil {
			rec, err = runs.Built(rec)
		}
		if err != nil {
			return nil, err
		}
		if rec == nil {
			return nil, hint.With(fmt.Errorf("the run %s is dead", run), "give the same flags to swarph-jail run; swarph-jail ps lists the live runs")
		}
		conn, err := atSocket(runs.Path(rec.ID, liveness.AllowSocket), unixsock.Dial, net.FileConn)
		if err == nil {
			return conn, nil
		} else if time.Now().After(deadline) {
			return nil, hint.With(fmt.Errorf("cannot reach the run %s: %w", run, err), "if an earlier release started it, start it again with these flags")
		}
	}
}

// atSocket opens the socket at path, and hands it to package net.
func atSocket[T io.Closer](path string, open func(string) (int, error), adopt func(*os.File) (T, error)) (none T, err error) {
	fd, err := open(path)
	if err != nil {
		return none, err
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	return adopt(f)
}

// serveAllow answers Allow, one request at a time, until stop is called.
func (n *networkPart) serveAllow() (stop func()) {
	path := liveness.At(n.draft.dirs.JailState()).Path(n.draft.id, liveness.AllowSocket)
	l, err := atSocket(path, unixsock.Listen, net.FileListener)
	if err != nil {
		n.draft.warn(fmt.Errorf("swarph-jail allow will not reach this run: %w", err))
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			if conn, err := l.Accept(); err == nil {
				n.answerAllow(conn)
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else {
				time.Sleep(50 * time.Millisecond) // out of descriptors, for now
			}
		}
	}()
	return func() {
		l.Close()
		os.Remove(path)
		<-done
	}
}

func (n *networkPart) answerAllow(conn net.Conn) {
	defer conn.Close()
	var a Additions
	err := errors.Join(conn.SetDeadline(time.Now().Add(allowTimeout)), json.NewDecoder(io.LimitReader(conn, maxAdditions)).Decode(&a))
	if err == nil {
		err = n.allow(a)
	}
	var reply allowReply
	if err != nil {
		reply = allowReply{err.Error(), hint.Of(err)}
	}
	_ = json.NewEncoder(conn).Encode(reply) // the caller reports a missing answer
}

// allow opens every port that a needs before it changes anything.
func (n *networkPart) allow(a Additions) error {
	if n.policy.Mode == network.Host {
		return errors.New("the run is on the host's network (--net host), so there is nothing to add")
	}
	cfg, err := a.config()
	if err != nil {
		return err
	}
	before := n.proxy.Policy()
	policy := before
	policy.Grants, policy.Ports = slices.Concat(before.Grants, cfg.AllowHosts), slices.Concat(before.Ports, cfg.AllowPorts)
	if !policy.Closed() && n.upstreamErr != nil {
		return n.upstreamErr
	}
	if err := n.checkPublish(policy, slices.AppendSeq(cfg.Publish, maps.Keys(n.published))); err != nil {
		return err
	}
	published := publishedPorts{}
	forwards := map[uint16]*net.TCPListener{}
	err = published.listen(slices.DeleteFunc(cfg.Publish, func(m network.PortMapping) bool { return n.published[m] != nil }))
	for _, port := range policy.ForwardedPorts() {
		if err != nil || slices.Contains(before.ForwardedPorts(), port) {
			continue
		}
		if l, failure := n.jail.Listen(port); failure != nil {
			err = hint.With(fmt.Errorf("cannot take port %d in the jail: %w", port, failure), "stop the jail's own server on that port first")
		} else {
			forwards[port] = l
		}
	}
	if err != nil {
		published.close()
		for _, l := range forwards {
			l.Close()
		}
		return err
	}
	n.proxy.SetPolicy(policy)
	for port, l := range forwards {
		n.proxy.ForwardPort(l, port)
	}
	published.serve(n.proxy)
	maps.Copy(n.published, published)
	return nil
}
