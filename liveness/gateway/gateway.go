// Package gateway tells the swarph gateway that a run lives, for a reclaimer on
// another machine, which can neither read the run's record nor probe it.
//
//	h := gateway.Heartbeat{URL: address, Token: token, Run: record}
//	err := h.Beat(ctx)
//	go h.Repeat(ctx, gateway.Interval, gateway.Interval, warn)
//	...
//	err = h.End(ctx, time.Now())
//
// It knows no address of its own, and follows no redirect.
package gateway

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

// The variables that the Python swarph tools use too.
const (
	URLVariable   = "MESH_GATEWAY_URL"
	TokenVariable = "MESH_GATEWAY_TOKEN"
)

// The types of our events in the gateway's table peer_health_events. Their
// source_session_id is the run's id, and their metadata a Metadata.
const (
	EventAlive = "jail_alive"
	EventEnded = "jail_ended"
)

// Metadata is what an event says about its run. Its times are by the run's clock, as the event's own is.
type Metadata struct {
	Claims []liveness.Claim `json:"claims,omitempty"`
	Name   string           `json:"name,omitempty"` // under which it makes claims
	// Machine names one boot of one host, since clones may share everything else.
	Machine string    `json:"machine"`
	Began   time.Time `json:"began"`
	Ended   time.Time `json:"ended,omitzero"` // which may be long before the gateway is told
}

// Interval is the time between beats, and Timeout the most that one may take.
const (
	Interval = time.Minute
	Timeout  = 5 * time.Second
)

const maxReply = 64 << 20

// ParseURL reads a gateway's address. Its error leaves the text out, which may hold a password.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, hint.With(errors.New("the gateway's address is not a URL"), "write it as http://HOST:PORT")
	}
	return u, nil
}

// A Heartbeat speaks for one run. Only one goroutine may use it at a time.
type Heartbeat struct {
	URL   *url.URL
	Token string
	Run   *liveness.Record
	// Peer is the claimer's name, if that is known. Beat corrects it from the claimed task.
	Peer string

	lookedUp, heard bool
}

// Beat says that the run holds its claims, and that their claimer lives.
func (h *Heartbeat) Beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	lookupErr := h.lookUpPeer(ctx)
	eventErr := h.post(ctx, EventAlive, time.Time{})
	h.heard = h.heard || eventErr == nil
	if h.Peer == "" {
		return cmp.Or(eventErr, lookupErr)
	}
	// Listing a peer's messages moves its last_seen, and marks none as read.
	return cmp.Or(eventErr, lookupErr, h.call(ctx, http.MethodGet, "messages", url.Values{"to": {h.Peer}, "limit": {"1"}}, nil, io.Discard))
}

// Heard reports whether the gateway has acknowledged a beat.
func (h *Heartbeat) Heard() bool { return h.heard }

// Repeat beats after first, and then after each interval, until ctx ends. It warns once
// of each series of failures.
func (h *Heartbeat) Repeat(ctx context.Context, first, interval time.Duration, warn func(error)) {
	failing := false
	for wait := first; ; wait = interval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		err := h.Beat(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			warn(err)
		}
		failing = err != nil
	}
}

// End says that the jail ended at that time.
func (h *Heartbeat) End(ctx context.Context, at time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return h.post(ctx, EventEnded, at.UTC())
}

// lookUpPeer asks who claimed the run's task, until the gateway has said. The
// claimers of the other queues are not peers.
func (h *Heartbeat) lookUpPeer(ctx context.Context) error {
	keys := map[string]bool{}
	for _, c := range h.Run.Claims {
		if c.Table == liveness.AgentTasks.Table {
			keys[c.Key] = true
		}
	}
	if h.lookedUp || len(keys) == 0 {
		return nil
	}
	var reply bytes.Buffer
	if err := h.call(ctx, http.MethodGet, "tasks", url.Values{"status": {"in_progress"}, "limit": {"1000"}}, nil, &reply); err != nil {
		return err
	}
	var list struct {
		Tasks []struct {
			ID        int64  `json:"id"`
			TaskID    string `json:"task_id"`
			ClaimedBy string `json:"claimed_by"`
		} `json:"tasks"`
	}
	if err := json.Unmarshal(reply.Bytes(), &list); err != nil {
		return fmt.Errorf("%s sent no list of tasks: %w", h.URL.Host, err)
	}
	for _, task := range list.Tasks {
		if keys[task.TaskID] || !h.lookedUp && keys[strconv.FormatInt(task.ID, 10)] {
			h.Peer, h.lookedUp = task.ClaimedBy, true
		}
	}
	return nil
}

func (h *Heartbeat) post(ctx context.Context, eventType string, ended time.Time) error {
	r := h.Run
	metadata := Metadata{r.Claims, cmp.Or(r.Peer, r.Name), fmt.Sprintf("%s.%.8s", r.Host.Name, r.Host.Boot), r.Began, ended}
	const source = "swarph-jail"
	event, err := json.Marshal(struct {
		Time     string   `json:"time"`
		Peer     string   `json:"peer"`
		Type     string   `json:"event_type"`
		Source   string   `json:"source"`
		Run      string   `json:"source_session_id"`
		Metadata Metadata `json:"metadata"`
	}{time.Now().UTC().Format("2006-01-02T15:04:05.000000-07:00"), cmp.Or(h.Peer, source), eventType, source, r.ID, metadata})
	if err != nil {
		return err
	}
	return h.call(ctx, http.MethodPost, "peer-health-events", nil, event, io.Discard)
}

func (h *Heartbeat) call(ctx context.Context, method, path string, query url.Values, body []byte, reply io.Writer) error {
	address := h.URL.JoinPath(path)
	address.RawQuery = query.Encode()
	req, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+h.Token)
	req.Header.Set("Content-Type", "application/json")
	req.Close = true // the gateway drops an idle connection long before the next beat
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return fmt.Errorf("%s: %w", h.URL.Host, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode/100 != 2 {
		return fmt.Errorf("%s answered %s /%s with %s", h.URL.Host, method, path, resp.Status)
	}
	_, err = io.Copy(reply, io.LimitReader(resp.Body, maxReply))
	return err
}
