package restore

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/patch"
)

// A Diff is what changed during a run. It must be closed.
type Diff struct {
	Run       string    `json:"run"`
	Undoes    string    `json:"undoes,omitempty"`
	Fork      string    `json:"fork,omitempty"` // in which the run took place
	Workspace string    `json:"workspace"`
	Began     time.Time `json:"began"`
	// Ended is zero if the run is live or has no end point. The Diff then reaches to now.
	Ended time.Time `json:"ended,omitzero"`
	Live  bool      `json:"live"`
	// Broken says how the run has left the repository broken, if it has.
	Broken string `json:"broken,omitempty"`
	// Branch is the one that is checked out at the end, if any.
	Branch  string       `json:"branch,omitempty"`
	Refs    []RefChange  `json:"refs"`
	Commits []Commit     `json:"commits"` // parents first
	Files   []FileChange `json:"files"`
	// Held is for the caller to fill in, with the changes that the check holds.
	Held []Held `json:"held"`
	// OnlyHeld says that the run has no restore point, so nothing else is known.
	OnlyHeld bool `json:"only_held,omitempty"`
	// Incomplete says what could not be compared.
	Incomplete []string `json:"incomplete,omitempty"`

	sides    func(*FileChange) (from, to patch.Side, err error)
	close    func()
	contents *contents
	hashSize int
}

// NewDiff returns an empty Diff, whose patches are made of what sides returns.
func NewDiff(sides func(*FileChange) (from, to patch.Side, err error), release func()) *Diff {
	return &Diff{Refs: []RefChange{}, Commits: []Commit{}, Files: []FileChange{}, Held: []Held{}, sides: sides, close: release}
}

// Held is a change that waits for approval.
type Held struct {
	Path    string `json:"path"`
	Summary string `json:"summary"`
	// Lines are those that approving it would add.
	Lines []string `json:"lines,omitempty"`
}

// A RefChange has an object's ID or a ref's name on each side, or nothing.
type RefChange struct {
	Name string `json:"name"`
	Old  string `json:"old,omitempty"`
	New  string `json:"new,omitempty"`
	In   string `json:"in,omitempty"` // as in Commit
}

// A Commit is one that no ref led to before the run.
type Commit struct {
	ID      gitdb.ID `json:"id"`
	Ref     string   `json:"ref"`
	Subject string   `json:"subject"`
	// In is the path of a submodule, or of another work tree inside the workspace.
	In string `json:"in,omitempty"`
}

// A FileChange is the change to one file.
type FileChange struct {
	Path   string `json:"path"`
	Status string `json:"status"` // added, deleted or modified
	// Ignored files have no patch, since they are where secrets lie.
	Ignored bool `json:"ignored,omitempty"`
	// Unsaved files have none either: one side was too large, or unreadable.
	Unsaved bool `json:"unsaved,omitempty"`

	// Patch fills these in.
	Added   int  `json:"added"`
	Removed int  `json:"removed"`
	Binary  bool `json:"binary,omitempty"`

	change change
}

// Diff compares the start with the end, or else with the workspace as it is.
func (p *Point) Diff() (*Diff, error) {
	unlock, err := p.store.share()
	if err != nil {
		return nil, err
	}
	// It is not held while the patches are read, perhaps at the pace of a pager.
	defer unlock()
	start, end, err := p.snapshots()
	if err != nil {
		return nil, err
	}
	d := &Diff{
		Run: p.ID, Undoes: p.Undoes, Workspace: p.Scan.Dir, Began: time.Unix(0, p.began).UTC(), Live: p.Live(),
		Refs: []RefChange{}, Commits: []Commit{}, Files: []FileChange{}, Held: []Held{},
	}
	if end != nil {
		d.Ended, d.Broken = time.Unix(0, p.ended).UTC(), p.Broken
	} else if end, err = p.retake(!d.Live, start, start); err != nil {
		return nil, err
	} else {
		d.Broken = p.damage(start, end)
	}
	d.contents, d.hashSize = p.store.contents(start, end), start.repo(p.Scan.Repo.CommonDir).hashSize
	d.sides, d.close = d.savedSides, d.contents.close
	d.addFiles(start, end)
	d.addHistory(p, start, end)
	return d, nil
}

// Close releases what Patch reads from.
func (d *Diff) Close() {
	if !d.OnlyHeld {
		d.close()
	}
}

func (d *Diff) addFiles(start, end *snapshot) {
	for _, c := range d.contents.changes(start.work.files, end.work.files, func(path string) bool { return !start.blindTo(path) }) {
		f := FileChange{Path: c.path, Status: "modified", change: c}
		switch {
		case c.old == nil:
			f.Status, f.Ignored = "added", c.new.ignored
		case c.new == nil:
			f.Status, f.Ignored = "deleted", c.old.ignored
		default:
			f.Ignored = c.old.ignored && c.new.ignored || c.old.is(unix.S_IFIFO) || c.new.is(unix.S_IFIFO)
		}
		f.Unsaved = c.old != nil && c.old.kept == unsaved || c.new != nil && c.new.kept == unsaved
		d.Files = append(d.Files, f)
	}
	for _, dir := range start.unscanned {
		if !end.blindTo(dir) && find(end.work.dirs, dir) == nil && find(end.work.files, dir) == nil {
			d.Files = append(d.Files, FileChange{Path: dir + "/", Status: "deleted", Ignored: true, Unsaved: true})
		}
	}
}

// Patch returns the patch for one of Files, if it has one, and counts its lines.
// A file that cannot be read is added to Incomplete.
func (d *Diff) Patch(f *FileChange) []byte {
	if f.Ignored || f.Unsaved {
		return nil
	}
	from, to, err := d.sides(f)
	if err != nil {
		d.Incomplete = append(d.Incomplete, fmt.Sprintf("%s: %v", f.Path, err))
		return nil
	}
	p := patch.New(f.Path, from, to)
	f.Added, f.Removed, f.Binary = p.Added, p.Removed, p.Binary
	return p.Text
}

func (d *Diff) savedSides(f *FileChange) (from, to patch.Side, err error) {
	from, errFrom := d.side(f.change.old)
	to, errTo := d.side(f.change.new)
	return from, to, errors.Join(errFrom, errTo)
}

func (d *Diff) side(f *file) (patch.Side, error) {
	if f == nil {
		return patch.Side{}, nil
	}
	data, err := d.contents.read(f)
	side := patch.Side{Mode: gitdb.ModeFile, ID: gitdb.HashBlob(max(d.hashSize, gitindex.SHA1), data).Hex(), Data: data}
	if f.is(unix.S_IFLNK) {
		side.Mode = gitdb.ModeSymlink
	} else if f.mode&0o100 != 0 {
		side.Mode = gitdb.ModeExecutable
	}
	return side, err
}
