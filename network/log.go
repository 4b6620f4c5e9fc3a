package network

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// maxDetail is the size past which a log takes only totals.
	maxDetail = 1 << 20
	// maxNamed is how many refused destinations the closing line spells out.
	maxNamed = 5
	maxRule  = 500
)

// A Log records a run's connections in a file that it creates on the first.
// A nil Log records nothing.
type Log struct {
	path  string
	quiet []string

	mu       sync.Mutex
	file     *os.File
	size     int
	err      error
	closed   bool
	overflow totals // the records that came after maxDetail
	refused  []*Refusal
	unnamed  bool // more were refused than are kept
}

// NewLog returns a log to be written at path. Refusals of the names in quiet,
// which may be *.suffix, are logged, but left out of the summary.
func NewLog(path string, quiet ...string) *Log { return &Log{path: path, quiet: quiet} }

// Summary names what was refused and the flags that would allow it, or is "".
func (l *Log) Summary() string {
	if l == nil {
		return ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.refused) == 0 {
		return ""
	}
	var targets, flags []string
	for _, r := range l.refused {
		targets = append(targets, r.Target.String())
		if !slices.Contains(flags, r.Flag) {
			flags = append(flags, r.Flag)
		}
	}
	list := strings.Join(targets, ", ")
	if l.unnamed {
		list += " and more"
	}
	return fmt.Sprintf("%s (allow with %s)", list, strings.Join(flags, " "))
}

// omitFromSummary takes back the refusals of t so far. They stay in the file.
func (l *Log) omitFromSummary(t Target) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refused = slices.DeleteFunc(l.refused, func(r *Refusal) bool { return r.Target == t })
}

// RefuseRequest records a request to t that an Interceptor refused. It stays out
// of the summary, as CLIs try optional endpoints on every start.
func (l *Log) RefuseRequest(t Target, rule, flag string) {
	l.add(Record{Destination: t.String(), Outcome: Refused, Rule: rule, Flag: flag, Connections: 1})
}

func (l *Log) refuse(r *Refusal) {
	if l == nil {
		return
	}
	l.add(Record{Destination: r.Target.String(), Outcome: Refused, Rule: r.Rule, Flag: r.Flag, Connections: 1})
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case slices.ContainsFunc(l.quiet, r.Target.matches):
	case slices.ContainsFunc(l.refused, func(seen *Refusal) bool { return seen.Target == r.Target }):
	case len(l.refused) < maxNamed:
		l.refused = append(l.refused, r)
	default:
		l.unnamed = true
	}
}

func (l *Log) add(r Record) {
	if l == nil {
		return
	}
	r.Version, r.Time, r.Rule = logVersion, time.Now().UTC().Truncate(time.Millisecond), r.Rule[:min(len(r.Rule), maxRule)]
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.closed:
	case l.size < maxDetail:
		l.write(r)
	default:
		l.overflow.add(r)
	}
}

// write saves its first error for close to return, so that a full disk does not
// cost the jail its network.
func (l *Log) write(r Record) {
	if l.file == nil && l.err == nil {
		if l.err = os.MkdirAll(filepath.Dir(l.path), 0o700); l.err == nil {
			l.file, l.err = os.OpenFile(l.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		}
	}
	if l.err != nil {
		return
	}
	line, _ := json.Marshal(r) // a Record always encodes
	l.size += len(line) + 1
	_, l.err = l.file.Write(append(line, '\n'))
}

func (l *Log) close() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	for _, r := range l.overflow.rows {
		l.write(r)
	}
	if l.file != nil {
		l.err = cmp.Or(l.err, l.file.Close())
	}
	if l.err != nil {
		return fmt.Errorf("the network log is incomplete: %w", l.err)
	}
	return nil
}
