package liveness

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

// A Registry is the records in one state folder:
//
//	runs/ID.json   the record
//	runs/ID.KIND   its side files
//	names/NAME     the id of the last run to take that name
type Registry struct{ runs, names string }

// At returns the registry in stateDir, which need not exist yet.
func At(stateDir string) Registry {
	return Registry{filepath.Join(stateDir, "runs"), filepath.Join(stateDir, "names")}
}

// A Kind of file belongs to one run, and is removed with its record at the
// latest. Other packages may define more.
type Kind string

// The kinds of file.
const (
	NetLog      Kind = "net"     // kept as long as the record
	Output      Kind = "out"     // likewise, of a detached run
	Figures     Kind = "figures" // likewise, a cache for ps
	Beside      Kind = "tar"     // likewise, what was written beside the workspace
	Socket      Kind = "sock"    // removed when the run ends
	AllowSocket Kind = "allow"   // likewise

	recordFile   Kind = "json"
	lastSeenFile Kind = "pulse" // see lastSeen
)

// maxRecord is far above what a run writes.
const maxRecord = 4 << 20

// ErrNoRun is wrapped by the error for an id or name that has no record.
var ErrNoRun = errors.New("no record of a run")

// Check fails unless a run was once recorded here.
func (g Registry) Check() error {
	_, err := os.Stat(g.runs)
	return err
}

// Path returns where the run with that id keeps a file. Its directory exists
// once Begin has returned. It may be too long for a socket address.
func (g Registry) Path(id string, kind Kind) string {
	return g.runs + "/" + id + "." + string(kind)
}

// RecordPath returns where the record of the run with that id is.
func (g Registry) RecordPath(id string) string { return g.Path(id, recordFile) }

// Find returns the run with that id, or the last one to take that name.
func (g Registry) Find(run string) (*Record, error) {
	id := run
	if CheckName(run) == nil {
		holder, err := readLine(g.namePath(run))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		id = holder[:min(len(holder), idLength)]
	}
	if r := g.read(id); r != nil {
		return r, nil
	}
	return nil, hint.With(fmt.Errorf("%w called %q", ErrNoRun, run), "see the runs with: swarph-jail ps --all")
}

// List returns every record, oldest first.
func (g Registry) List() ([]*Record, error) {
	return g.ListExcept(nil)
}

// ListExcept is List without the records whose ids are known.
func (g Registry) ListExcept(known map[string]bool) ([]*Record, error) {
	files, err := g.files()
	files = slices.DeleteFunc(files, func(f file) bool { return f.kind != recordFile || known[f.id] })
	records := make([]*Record, len(files))
	var readers sync.WaitGroup
	stride := min(runtime.GOMAXPROCS(0), 8)
	for first := range stride {
		readers.Go(func() {
			for i := first; i < len(files); i += stride {
				records[i] = g.read(files[i].id)
			}
		})
	}
	readers.Wait()
	records = slices.DeleteFunc(records, func(r *Record) bool { return r == nil })
	slices.SortFunc(records, func(a, b *Record) int {
		return cmp.Or(a.Began.Compare(b.Began), cmp.Compare(a.ID, b.ID))
	})
	return records, err
}

// read returns nil if there is no such record.
func (g Registry) read(id string) *Record {
	if !isID(id) {
		return nil
	}
	path := g.Path(id, recordFile)
	var r Record
	data, err := hostile.ReadFile(path, maxRecord)
	if err == nil {
		if r, err = decode(data); err != nil {
			err = &fs.PathError{Op: "read", Path: path, Err: err}
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errBlank):
		return nil
	case err != nil:
		return &Record{ID: id, Began: timeOf(id), Unreadable: err}
	}
	r.ID, r.registry = id, g
	return &r
}

type file struct {
	id   string
	kind Kind
}

// files lists the runs' files in no order, and leaves out what is not ours.
func (g Registry) files() ([]file, error) {
	names, err := readNames(g.runs)
	files := make([]file, 0, len(names))
	for _, name := range names {
		if id, kind, ok := strings.Cut(name, "."); ok && isID(id) {
			files = append(files, file{id, Kind(kind)})
		}
	}
	return files, err
}

func readNames(dir string) ([]string, error) {
	f, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(0)
}
