package run

import (
	"encoding/json"
	"errors"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/creds/transcript"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
)

// A Summary is what ps adds to a run's status. What is not known is left out.
type Summary struct {
	liveness.Status
	Seconds float64 `json:"seconds"`
	// Fork names the fork that the run was the last to use, while that may hold unapplied work.
	Fork string `json:"fork,omitempty"`
	Work
}

// Work is what a run has done, in figures.
type Work struct {
	Branch    string             `json:"branch,omitempty"`
	FileCount *int               `json:"file_count,omitempty"`
	Tokens    *transcript.Tokens `json:"tokens,omitempty"`
}

// A Report is the story of one run. Its JSON gains fields, but loses none and changes
// none.
type Report struct {
	Summary
	Commits       []restore.Commit     `json:"commits"`
	Files         []restore.FileChange `json:"files"`
	Held          []restore.Held       `json:"held"`
	Commands      []string             `json:"commands"`
	CommandCount  int                  `json:"command_count"`
	Reached       []string             `json:"reached"`
	Refused       []string             `json:"refused"`
	Conversations []string             `json:"conversations"`
}

// Show reports on the run with this id or name or, for "", on the newest in the
// current workspace. It says whatever can still be known.
func (runs Records) Show(run string) (*Report, error) {
	rec, err := runs.FindOrNewest(run)
	if err != nil {
		return nil, err
	}
	r := runs.report(rec.Status(), true)
	r.Fork = runs.waitingFork(rec.ID)
	if log, err := os.Open(runs.Path(rec.ID, liveness.NetLog)); err == nil { // it is made by the first connection
		defer log.Close()
		totals, _ := network.Totals(log) // as many as can be read
		for _, t := range totals {
			switch t.Outcome {
			case network.Allowed:
				r.Reached = append(r.Reached, t.Destination)
			case network.Refused:
				r.Refused = append(r.Refused, t.Destination)
			}
		}
	}
	return r, nil
}

// FindOrNewest returns the record of the run with this id or name or, for "", of the
// newest in the current workspace.
func (runs Records) FindOrNewest(run string) (newest *liveness.Record, err error) {
	if run != "" {
		return runs.Find(run)
	}
	cwd, err := realCwd()
	if err != nil {
		return nil, err
	}
	records, err := runs.List()
	for _, rec := range records {
		if rec.Workspace != "" && place.Within(cwd, rec.Workspace) && (newest == nil || rec.Began.After(newest.Began)) {
			newest = rec
		}
	}
	if newest == nil && err == nil {
		err = hint.With(errors.New("no run has had this workspace"), "change to the run's workspace, or name the run; swarph-jail ps --all lists them")
	}
	return newest, err
}

// report counts each file's lines only if asked to, since that reads them.
func (runs Records) report(s liveness.Status, countLines bool) *Report {
	r := &Report{
		Summary: newSummary(s), Commits: []restore.Commit{}, Files: []restore.FileChange{}, Held: []restore.Held{},
		Commands: []string{}, Reached: []string{}, Refused: []string{}, Conversations: []string{},
	}
	if s.Workspace != "" {
		r.addDiff(runs, countLines)
	}
	tally, counted := transcript.Tally{From: s.Began}, false
	if s.Exit != nil { // without it, the end that we know may be too early
		tally.To = s.Ended
	}
	if s.Provider != "" {
		_ = Transcript(s.ID, false, func(p *creds.Provider, file string, line []byte) error { // it may have kept none
			if counted = p.Event != nil; counted {
				tally.Add(file, p.Event(line))
			}
			return nil
		})
	}
	if counted {
		r.Tokens, r.CommandCount = new(tally.Tokens()), tally.CommandCount
		r.Commands, r.Conversations = append(r.Commands, tally.Commands...), append(r.Conversations, tally.Conversations...)
	}
	return r
}

func (r *Report) addDiff(runs Records, countLines bool) {
	d, err := runs.wholeDiff(r.ID)
	if err != nil { // it saved no restore point, or that has expired
		return
	}
	defer d.Close()
	r.Held = append(r.Held, d.Held...)
	if d.OnlyHeld {
		return
	}
	for i := range d.Files {
		if countLines {
			d.Patch(&d.Files[i])
		}
	}
	r.Branch, r.FileCount, r.Commits, r.Files = d.Branch, new(len(d.Files)), d.Commits, d.Files
}

func newSummary(s liveness.Status) Summary {
	end := s.Ended
	if end.IsZero() {
		end = time.Now()
	}
	return Summary{Status: s, Seconds: max(0, end.Sub(s.Began).Round(time.Millisecond).Seconds())}
}

// Summaries returns the runs that are not dead or, with all, every run.
func (runs Records) Summaries(all bool) ([]Summary, error) {
	statuses, err := runs.Statuses(all)
	list, next := make([]Summary, len(statuses)), make(chan int)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := range next {
				list[i] = runs.summarize(statuses[i])
			}
		})
	}
	for i := range statuses {
		next <- i
	}
	close(next)
	workers.Wait()
	return list, err
}

// summarize keeps the figures of a run that has ended, since they no longer change.
func (runs Records) summarize(s liveness.Status) Summary {
	summary, path := newSummary(s), runs.Path(s.ID, liveness.Figures)
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &summary.Work) == nil || s.State == liveness.Unknown {
		return summary
	}
	summary.Work = runs.report(s, false).Work
	if data, err := json.Marshal(summary.Work); err == nil && s.Exit != nil {
		_ = store.Replace(path, data, 0o600) // or they are worked out again
	}
	return summary
}
