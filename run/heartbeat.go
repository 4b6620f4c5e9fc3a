package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/liveness/gateway"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// untoldFile lies beside a run's record until the gateway has heard of the run's end. It
// holds the name of the peer whose token the run used.
const untoldFile liveness.Kind = "untold"

// heartbeat keeps the operator's gateway informed of a run that may hold a claim.
// A run that has only a name may have nothing to do with the gateway, so its launch
// does not wait for a beat, and it gives no warning.
type heartbeat struct {
	idle
	beats   *gateway.Heartbeat // nil if nobody is to be told
	runs    liveness.Registry
	id      string
	warn    func(error)
	stop    context.CancelFunc // nil until the first beat
	beating sync.WaitGroup
}

func (h *heartbeat) plan(d *draft) error {
	if len(d.cfg.Claims) == 0 && d.cfg.Name == "" {
		return nil
	}
	h.warn = func(err error) {
		if len(d.cfg.Claims) > 0 {
			fix := cmp.Or(hint.Of(err), "check the gateway's address, and $"+gateway.TokenVariable)
			d.warn(hint.With(fmt.Errorf("a reclaimer on another machine may free this run's claim: %w", err), fix))
		}
	}
	h.runs, h.id = liveness.At(d.dirs.JailState()), d.id
	var err error
	if h.beats, err = newHeartbeat(d); err != nil {
		h.warn(err)
	} else {
		d.note("gateway", h.beats.URL.Redacted())
	}
	return nil
}

func newHeartbeat(d *draft) (_ *gateway.Heartbeat, err error) {
	h := &gateway.Heartbeat{URL: d.cfg.Gateway, Peer: cmp.Or(d.cfg.Peer, d.cfg.Name)}
	if h.URL == nil {
		address := strings.TrimSpace(os.Getenv(gateway.URLVariable))
		if address == "" {
			return nil, hint.With(errors.New("there is no gateway to tell that it lives"), "pass --gateway, or set $"+gateway.URLVariable)
		}
		if h.URL, err = gateway.ParseURL(address); err != nil {
			return nil, err
		}
	}
	if len(d.cfg.Claims) > 0 && d.cfg.Peer == "" {
		h.Peer = cmp.Or(os.Getenv("SWARPH_SELF"), h.Peer)
	}
	if h.Token, err = gatewayToken(d.dirs.Home, h.Peer); err != nil {
		return nil, err
	}
	return h, nil
}

func gatewayToken(home, peer string) (string, error) {
	if token := strings.TrimSpace(os.Getenv(gateway.TokenVariable)); token != "" {
		return token, nil
	}
	_, text, _ := PeerToken(home, peer) // one that cannot be read is none
	if token := strings.TrimSpace(string(text)); token != "" {
		return token, nil
	}
	return "", hint.With(errors.New("there is no token for the gateway"), "set $"+gateway.TokenVariable)
}

// PeerToken reads the gateway's token for peer, where the Python tools keep it.
// name is the file's, relative to home, and is empty if there is none.
func PeerToken(home, peer string) (name string, token []byte, err error) {
	const limit = 64 << 10
	for _, dir := range []string{".config/swarph", ".swarph"} { // they ignore XDG here
		name = filepath.Join(dir, peer+".peer_token")
		if token, err = hostile.ReadFile(filepath.Join(home, name), limit); !errors.Is(err, os.ErrNotExist) {
			return name, token, err
		}
	}
	return "", nil, nil
}

// beforeStart waits for a claim's first beat, so that the work never begins unannounced.
func (h *heartbeat) beforeStart(*sandbox.Jail) (err error) {
	if h.beats == nil {
		return nil
	}
	if h.beats.Run, err = h.runs.Find(h.id); err != nil {
		return err
	}
	if err := os.WriteFile(h.runs.Path(h.id, untoldFile), []byte(h.beats.Peer), 0o600); err != nil {
		return err
	}
	var ctx context.Context
	ctx, h.stop = context.WithCancel(context.Background())
	next := 2 * time.Second // the shortest runs say nothing
	if len(h.beats.Run.Claims) > 0 {
		if err := h.beats.Beat(ctx); err != nil {
			h.warn(err)
		} else {
			next = gateway.Interval
		}
	}
	h.beating.Go(func() { h.beats.Repeat(ctx, next, gateway.Interval, h.warn) })
	return nil
}

func (h *heartbeat) finish(*Result) {
	if h.stop == nil {
		return
	}
	h.stop()
	h.beating.Wait()
	if len(h.beats.Run.Claims) > 0 || h.beats.Heard() {
		_ = tellEnd(h.runs, h.beats, time.Now()) // TellEnds tries again
	}
}

func tellEnd(runs liveness.Registry, h *gateway.Heartbeat, at time.Time) error {
	if err := h.End(context.Background(), at); err != nil {
		return err
	}
	return os.RemoveAll(runs.Path(h.Run.ID, untoldFile))
}

// TellEnds tells the gateway at address of this user's dead runs whose supervisors could
// not: they were killed, the machine went down, or the gateway was out of reach. It
// returns those that it has told of, also with an error.
func TellEnds(dirs place.Dirs, address *url.URL) (told []*liveness.Record, err error) {
	runs := liveness.At(dirs.JailState())
	records, err := runs.List()
	for _, r := range records {
		peer, unread := os.ReadFile(runs.Path(r.ID, untoldFile))
		if unread != nil || r.Probe().State != liveness.Dead || r.Finishing {
			continue
		}
		token, failure := gatewayToken(dirs.Home, string(peer))
		if failure == nil {
			failure = tellEnd(runs, &gateway.Heartbeat{URL: address, Token: token, Run: r, Peer: string(peer)}, r.Ended())
		}
		if failure == nil {
			told = append(told, r)
			continue
		}
		err = cmp.Or(err, fmt.Errorf("the gateway was not told that run %s has ended: %w", r.Label(), failure))
		if _, unreachable := errors.AsType[net.Error](failure); unreachable { // a refusal may concern only this peer
			break
		}
	}
	return told, err
}
