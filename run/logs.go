package run

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/creds/history"
	"github.com/BrainSurfing-tech/swarph-jail/creds/transcript"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// followEvery is how often a followed log is read.
const followEvery = 200 * time.Millisecond

// Transcript calls each for every line that a run's CLI has written, and with
// follow for those to come. The lines and file names are hostile.
func Transcript(run string, follow bool, each func(p *creds.Provider, file string, line []byte) error) error {
	runs, rec, err := Lookup(run)
	if errors.Is(err, liveness.ErrNoRun) && liveness.CheckName(run) == nil {
		if _, statErr := os.Stat(KeptHomePath(runs.dirs, run)); statErr == nil { // a kept HOME outlasts the run's record
			rec, follow, err = &liveness.Record{Name: run, Kept: true}, false, nil
		}
	}
	if err != nil {
		return err
	}
	if log, p, err := runs.storedLog(rec); err != nil {
		return err
	} else if log != nil {
		return repeat(rec, follow, func() error {
			return log.Read(func(file string, line []byte) error { return each(p, file, line) })
		})
	}
	home, err := runs.openHome(rec)
	if err != nil {
		return err
	}
	defer home.Close()
	providers := slices.DeleteFunc(creds.All(), func(p *creds.Provider) bool {
		return p.Transcripts == "" || rec.Provider != "" && rec.Provider != p.Name
	})
	readers := make([]*transcript.Reader, len(providers))
	for i, p := range providers {
		readers[i] = transcript.NewReader(home, p.Transcripts)
	}
	return repeat(rec, follow, func() error {
		for i, r := range readers {
			if err := r.Read(func(file string, line []byte) error { return each(providers[i], file, line) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// storedLog returns nil for a run whose conversations, if any, are in its HOME.
func (runs Records) storedLog(rec *liveness.Record) (*history.Log, *creds.Provider, error) {
	if rec.Kept || rec.Provider == "" {
		return nil, nil, nil
	}
	p, err := creds.Find(rec.Provider)
	if err == nil && rec.Probe().State == liveness.Alive {
		_, err = runs.Built(rec) // until then, it may not have begun to use its store
	}
	return history.FindLog(runs.dirs.JailState(), rec.ID), p, err
}

// openHome opens a run's HOME. One in memory stays readable after its jail ends.
func (runs Records) openHome(rec *liveness.Record) (*os.Root, error) {
	if rec.ID != "" {
		home, err := runs.openLiveHome(rec)
		if home != nil || err != nil {
			return home, err
		}
	}
	if !rec.Kept {
		return nil, hint.With(fmt.Errorf("run %s has ended, and left no conversation", rec.Label()),
			"only --detach keeps a run's output; one with --no-history, --untrusted or no provider keeps a conversation only with --name and --keep")
	}
	home, err := os.OpenRoot(KeptHomePath(runs.dirs, rec.Name))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the HOME of run %s has been removed", rec.Name)
	}
	return home, err
}

// openLiveHome returns nil if the run is over, or can be read where it is kept.
func (runs Records) openLiveHome(rec *liveness.Record) (*os.Root, error) {
	if rec.Kept && rec.Probe().State == liveness.Unknown {
		return nil, nil
	}
	if rec, err := runs.Built(rec); rec == nil {
		return nil, err
	}
	dir, err := sandbox.OpenDir(runs.Path(rec.ID, liveness.Socket), rootfs.HomeFor(runs.dirs.Home))
	if err != nil {
		if rec.Probe().State == liveness.Dead {
			err = nil
		}
		return nil, err
	}
	defer dir.Close()
	return os.OpenRoot(proc.FD(int(dir.Fd())))
}

// NetLog prints where a run connected: the totals, or with follow each
// connection as it is logged.
func NetLog(w io.Writer, run string, follow bool) error {
	runs, rec, err := Lookup(run)
	if err != nil {
		return err
	}
	var offset int64
	return repeat(rec, follow, func() error {
		log, err := os.Open(runs.Path(rec.ID, liveness.NetLog))
		if errors.Is(err, fs.ErrNotExist) { // it is made by the first connection
			return nil
		} else if err != nil {
			return err
		}
		defer log.Close()
		if !follow {
			return network.PrintTotals(w, log)
		}
		n, err := transcript.Lines(io.NewSectionReader(log, offset, math.MaxInt64-offset), func(line []byte) error {
			entry, err := network.ParseRecord(line)
			if err == nil {
				_, err = fmt.Fprintln(w, entry)
			}
			return err
		})
		offset += n
		return err
	})
}

// repeat calls read, and with follow again until it has run after rec's end.
func repeat(rec *liveness.Record, follow bool, read func() error) error {
	for {
		last := !follow || rec.Probe().State != liveness.Alive && !rec.Finishing
		if err := read(); err != nil || last {
			return err
		}
		time.Sleep(followEvery)
	}
}
