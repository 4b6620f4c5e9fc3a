package liveness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// version is the format of the records that this release writes.
const version = 1

// A Record describes one run. It never holds a token, nor the command's
// arguments, which may be a prompt.
//
// On disk it is lines of JSON, each adding fields to those before it, so that
// a run never rewrites a file that others may be reading.
type Record struct {
	Version   int     `json:"version,omitempty"`
	ID        string  `json:"id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Peer      string  `json:"peer,omitempty"` // under which it makes claims, if not under Name
	Provider  string  `json:"provider,omitempty"`
	Workspace string  `json:"workspace,omitempty"`
	Kept      bool    `json:"kept,omitempty"`     // its HOME outlasts it, under its name
	Detached  bool    `json:"detached,omitempty"` // its output is kept
	Claims    []Claim `json:"claims,omitempty"`

	// Begin fills these in.
	Began      time.Time `json:"began,omitzero"`
	Host       Host      `json:"host,omitzero"`
	Supervisor Process   `json:"supervisor,omitzero"`
	// Launcher is zero if it could not be seen, or the run can hold no claim.
	Launcher Process `json:"launcher,omitzero"`

	// Jail is the jail's PID 1. It is zero until the jail has been built.
	Jail Process `json:"jail,omitzero"`
	// End is nil while the run lasts, and for ever if its supervisor is killed.
	End *End `json:"end,omitempty"`
	// Seen is the last moment at which a run with no End may have lived.
	Seen time.Time `json:"seen,omitzero"`
	// LateFindings are what the check of the workspace found after the supervisor had died.
	LateFindings []string `json:"late_findings,omitempty"`

	// Finishing says that Probe found the jail dead and its supervisor not: that
	// is still checking the workspace, or is stopped.
	Finishing bool `json:"-"`
	// Unreadable says why nothing but the ID is known, if that is so.
	Unreadable error `json:"-"`

	registry Registry // where it was read
}

// End is how a run ended.
type End struct {
	At       time.Time `json:"at"`
	Status   int       `json:"status"`
	Findings []string  `json:"findings,omitempty"` // what the check of the workspace found
}

// Label is the run's name, or else its id.
func (r *Record) Label() string {
	if r.Name != "" {
		return r.Name
	}
	return r.ID
}

// CanHoldClaim reports whether the run may be working on a task of the gateway:
// it was given a claim, or has a name under which one may have been made.
func (r *Record) CanHoldClaim() bool { return r.Name != "" || len(r.Claims) > 0 }

// errBlank marks a file without one whole line. Its run has not started, never
// did, or ended in the power cut that emptied the file.
var errBlank = errors.New("blank record")

// decode reads a record's lines. An unfinished last line is still being written.
func decode(data []byte) (Record, error) {
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	if len(data) == 0 {
		return Record{}, errBlank
	}
	var r Record
	for line := range bytes.Lines(data) {
		err := json.Unmarshal(line, &r)
		if r.Version > version {
			return Record{}, fmt.Errorf("format %d is from a later release", r.Version)
		}
		if err != nil {
			return Record{}, err
		}
	}
	if r.Version < 1 || r.Supervisor.PID <= 0 || r.Jail.PID < 0 || r.Host.Boot == "" {
		return Record{}, errors.New("it does not say which process ran where")
	}
	if r.Name != "" {
		if err := CheckName(r.Name); err != nil {
			return Record{}, err
		}
	}
	return r, nil
}

func encode(r *Record) ([]byte, error) {
	line, err := json.Marshal(r)
	return append(line, '\n'), err
}

const idLength = 16

// NewID returns an id for a run: sixteen hexadecimal digits. The first eight
// are the time, so that old records can be picked out without opening them.
func NewID() string { return idAt(time.Now()) }

func idAt(t time.Time) string {
	return fmt.Sprintf("%08x%08x", uint32(t.Unix()), rand.Uint32())
}

func isID(s string) bool {
	return len(s) == idLength && strings.Trim(s, "0123456789abcdef") == ""
}

func timeOf(id string) time.Time {
	seconds, _ := strconv.ParseInt(id[:8], 16, 64)
	return time.Unix(seconds, 0)
}
