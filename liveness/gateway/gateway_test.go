package gateway

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

func TestBeatsOutlastAnOutageWithOneWarning(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	beats, lookups := 0, 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.RequestURI() {
		case "/mesh/tasks?limit=1000&status=in_progress":
			lookups++
			_, _ = io.WriteString(w, `{"tasks": [{"id": 7, "task_id": "a", "claimed_by": "other"}, {"id": 8, "task_id": "7", "claimed_by": "a&b"}]}`)
		case "/mesh/peer-health-events":
			if beats++; beats == 2 || beats == 3 {
				http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
			} else if beats == 5 {
				cancel()
			}
		case "/mesh/messages?limit=1&to=a%26b":
		default:
			t.Errorf("asked for %s", r.URL)
		}
	}))
	address, _ := ParseURL(server.URL + "/mesh/")
	h := Heartbeat{URL: address, Run: &liveness.Record{Claims: []liveness.Claim{{Table: "claude_tasks", Key: "7"}}}}
	var warnings []error
	h.Repeat(ctx, 0, time.Millisecond, func(err error) { warnings = append(warnings, err) })
	server.Close()
	if len(warnings) != 1 || lookups != 1 {
		t.Errorf("%d lookups, and the warnings %v", lookups, warnings)
	}
}
