// Package fork keeps private copies of a workspace for jails to work in, and
// brings their work back.
//
//	f, err := fork.At(stateDir).Create(request)
//	... a jail works in f.Mounts() ...
//	work, err := f.Work()
//	outcome, err := work.Apply(options)
//
// A fork is hostile input. This package runs no program, follows no link in a fork,
// and verifies each object that it takes from one. A fork's directory is under flock
// while it is in use.
package fork

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// What the state folder holds for forks.
const (
	forksDir    = "forks"    // a directory for each
	layersDir   = "layers"   // the copies of ignored directories, which they share
	sparesDir   = "spares"   // a copy of each workspace, for its next fork
	applyingDir = "applying" // a journal for each apply that has not ended
)

// What a fork's directory holds. Jails can write only to the last three.
const (
	recordFile = "fork.json"
	baseFile   = "base"  // the files that it began with
	savedDir   = "saved" // contents that git does not hold, named by hash
	mergeDir   = "merge" // the scratch repository of an apply
	treeDir    = "tree"  // the workspace, and the overlay's upper layer
	gitDir     = "git"   // the repository, if it lies outside the workspace
	workDir    = "work"  // the overlay's own
)

const format = 1

// ErrInUse is wrapped by the error of Lock for a fork that a run or an apply has.
var ErrInUse = errors.New("is in use")

// A Store is all of one user's forks.
type Store struct{ dir string }

// At returns the store in stateDir, which must have no link in it.
func At(stateDir string) Store { return Store{stateDir} }

func (s Store) path(names ...string) string { return filepath.Join(s.dir, filepath.Join(names...)) }

// A Fork is the record of one private copy.
type Fork struct {
	Format int       `json:"format"`
	ID     string    `json:"id"` // that of its first run
	Name   string    `json:"name,omitempty"`
	Runs   []string  `json:"runs"`
	Began  time.Time `json:"began"`
	// LastBegan is when its newest run did.
	LastBegan time.Time `json:"last_began"`
	// Throwaway says that it ends with its run.
	Throwaway bool `json:"throwaway,omitempty"`
	// Finished is when it was found to hold no unapplied work. It is zero if it may.
	Finished time.Time `json:"finished,omitzero"`

	Scan      scan.Options `json:"scan"` // its Dir is the workspace
	Hide      []string     `json:"hide,omitempty"`
	Protected []string     `json:"protected,omitempty"`
	Checkouts []Checkout   `json:"checkouts,omitempty"`
	Borrowed  []string     `json:"borrowed,omitempty"` // the git directories whose objects it uses
	Ignored   []Path       `json:"ignored,omitempty"`  // the ignored directories, copied or not
	Layers    []Layer      `json:"layers,omitempty"`
	Masked    []Path       `json:"masked,omitempty"`
	Applied   []Applied    `json:"applied,omitempty"`

	store Store
	lock  *os.File
	spare *spare // nil unless the fork is new
}

// A Checkout is a work tree of the real workspace, as it was at launch.
type Checkout struct {
	preflight.Repository
	HashSize int                 `json:"hash_size"`
	Branch   string              `json:"branch,omitempty"`
	Tips     map[string]gitdb.ID `json:"tips"`
}

// Applied is what one apply took from a fork.
type Applied struct {
	Point  string `json:"point"` // the restore point that takes it back
	Branch string `json:"branch,omitempty"`
	// Files are the fork's changes since its launch, and Heads its commit in each checkout.
	Files []Change   `json:"files,omitempty"`
	Heads []gitdb.ID `json:"heads,omitempty"`
	// Ignored are the ignored files that it wrote, of which a restore point saves only some.
	Ignored []Change `json:"ignored,omitempty"`
}

// A Path is relative to the workspace. It is stored quoted, since it need not be UTF-8.
type Path string

// MarshalText returns p as a Go string literal.
func (p Path) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(p)), nil }

// UnmarshalText reverses MarshalText.
func (p *Path) UnmarshalText(text []byte) error {
	path, err := strconv.Unquote(string(text))
	*p = Path(path)
	return err
}

func (p Path) within(dir Path) bool {
	return place.Within("/"+string(p), filepath.Clean("/"+string(dir)))
}

func (p Path) withinAny(dirs []Path) bool { return slices.ContainsFunc(dirs, p.within) }

// Label is the fork's name, or else its id.
func (f *Fork) Label() string { return cmp.Or(f.Name, f.ID) }

// LastRun returns the id of the newest run in f.
func (f *Fork) LastRun() string { return f.Runs[len(f.Runs)-1] }

// Workspace returns the directory that f is a copy of.
func (f *Fork) Workspace() string { return f.Scan.Dir }

func (f *Fork) path(name string) string { return f.store.path(forksDir, f.ID, name) }

func (f *Fork) real(p Path) string { return filepath.Join(f.Workspace(), string(p)) }

func (f *Fork) relative(path string) Path { return Path(path[min(len(f.Workspace())+1, len(path)):]) }

// private returns where f has its copy of a path of the workspace or its
// repository, or "" if it has none.
func (f *Fork) private(path string) string {
	switch common := f.Scan.Repo.CommonDir; {
	case place.Within(path, f.Workspace()):
		return f.path(treeDir) + path[len(f.Workspace()):]
	case common != "" && place.Within(path, common):
		return f.path(gitDir) + path[len(common):]
	}
	return ""
}

// hashSize is that of the IDs of f's files.
func (f *Fork) hashSize() int {
	if len(f.Checkouts) == 0 {
		return 20
	}
	return f.Checkouts[0].HashSize
}

func (f *Fork) mirror(commonDir string) string { return restore.At(f.store.dir).ObjectDir(commonDir) }

// save must outlast a power cut once there may be work: a fork with no record is swept.
func (f *Fork) save() error {
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	if f.Throwaway {
		return store.Replace(f.path(recordFile), data, 0o600)
	}
	return store.ReplaceDurably(f.path(recordFile), data, 0o600)
}

func (s Store) load(id string) (*Fork, error) {
	f, path := &Fork{store: s}, s.path(forksDir, id, recordFile)
	data, err := os.ReadFile(path)
	if err == nil && (json.Unmarshal(data, f) != nil || f.Format != format || f.ID != id || len(f.Runs) == 0) {
		err = fmt.Errorf("%s is damaged, or from a later release", path)
	}
	return f, err
}

// List returns the forks, oldest first. With an error, it returns those that it could read.
func (s Store) List() (forks []*Fork, err error) {
	for _, id := range names(s.path(forksDir)) {
		if f, failure := s.load(id); failure == nil {
			forks = append(forks, f)
		} else if !errors.Is(failure, fs.ErrNotExist) { // or it is being made
			err = errors.Join(err, failure)
		}
	}
	slices.SortFunc(forks, func(a, b *Fork) int { return a.Began.Compare(b.Began) })
	return forks, err
}

// Find returns the fork with this name, or in which this run took place, or nil.
func (s Store) Find(run string) *Fork {
	forks, _ := s.List() // ps names those that cannot be read
	if i := slices.IndexFunc(forks, func(f *Fork) bool { return !f.Throwaway && (f.Name == run || slices.Contains(f.Runs, run)) }); i >= 0 && run != "" {
		return forks[i]
	}
	return nil
}

// names lists a directory of ours, which may not have been made yet.
func names(dir string) (list []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		list = append(list, e.Name())
	}
	return list
}

func lockDir(dir string, how int) (*os.File, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(f.Fd()), how)
	}
	if err != nil {
		f.Close()
		return nil, &fs.PathError{Op: "lock", Path: dir, Err: err}
	}
	return f, nil
}

// Lock makes f this process's to run in or to change, until Unlock, and reads it again.
func (f *Fork) Lock() error {
	lock, err := lockDir(f.path(""), unix.LOCK_EX|unix.LOCK_NB)
	for try := 0; try < 20 && errors.Is(err, unix.EWOULDBLOCK); try++ { // a sweep holds it for a moment
		time.Sleep(5 * time.Millisecond)
		lock, err = lockDir(f.path(""), unix.LOCK_EX|unix.LOCK_NB)
	}
	if errors.Is(err, unix.EWOULDBLOCK) {
		return fmt.Errorf("the fork %s %w", f.Label(), ErrInUse)
	} else if err != nil {
		return err
	}
	return f.adopt(lock)
}

func (f *Fork) adopt(lock *os.File) error {
	now, err := f.store.load(f.ID)
	if err != nil {
		lock.Close()
		return err
	}
	*f = *now
	f.lock = lock
	return nil
}

// Unlock ends Lock, or the lock that Create takes.
func (f *Fork) Unlock() {
	f.lock.Close()
	f.lock = nil
}

// Continue records another run in a locked fork.
func (f *Fork) Continue(run string) error {
	if _, err := os.Lstat(f.journal()); err == nil {
		return fmt.Errorf("an apply of the fork %s has not ended", f.Label())
	}
	f.Runs, f.LastBegan, f.Finished = append(f.Runs, run), time.Now(), time.Time{}
	// The kernel refuses the work directory of an earlier volatile mount.
	return cmp.Or(store.RemoveTree(f.path(workDir)), os.Mkdir(f.path(workDir), 0o700), f.save())
}
