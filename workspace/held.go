package workspace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
)

// A Kind says where a held change was.
type Kind string

// The kinds of held change.
const (
	File      Kind = ""         // a file, a link or a directory, or its removal
	Settings  Kind = "settings" // some keys of one of git's configuration files
	Staged    Kind = "staged"   // an entry of an index
	Committed Kind = "commit"   // a file in a commit, which stays where it is
)

// Held is one change that waits for the operator's approval.
type Held struct {
	Kind      Kind   `json:"kind,omitempty"`
	Run       string `json:"run"`
	Workspace string `json:"-"`
	Path      string `json:"-"`
	Key       string `json:"key,omitempty"`
	Reason    string `json:"reason"`
	// ForJails says that later jails get it anyway, so it is no cause for alarm.
	ForJails bool `json:"for_jails,omitempty"`

	Mode   uint32   `json:"mode,omitempty"`
	Data   []byte   `json:"data,omitempty"`
	Moved  bool     `json:"moved,omitempty"`  // it is beside this record, and not in Data
	Left   string   `json:"left,omitempty"`   // the digest of the File that stayed
	Was    []byte   `json:"was,omitempty"`    // the Settings that stayed
	Object gitdb.ID `json:"object,omitempty"` // the Staged blob, or the commit
	Ref    string   `json:"ref,omitempty"`    // that leads to the commit
	// Digests are what an approval tells every later check to trust.
	Digests []string `json:"digests,omitempty"`
}

// storedHeld has the paths as bytes, since they need not be UTF-8.
type storedHeld struct {
	Format int `json:"format"`
	Held
	RawWorkspace []byte `json:"workspace"`
	RawPath      []byte `json:"path"`
}

const heldFormat = 1

// maxHeldAge is how long a change waits for approval before Forget removes it.
const maxHeldAge = 90 * 24 * time.Hour

// String names the change and says why it is held. It prints no value.
func (h Held) String() string {
	text := h.Path
	if h.Key != "" {
		text += ": " + h.Key
	}
	switch h.Kind {
	case Staged:
		text = "the staged " + text
	case Committed:
		if h.Object != "" {
			text = fmt.Sprintf("commit %.12s on %s has %s", h.Object.Hex(), h.Ref, text)
		}
	case File, Settings:
	}
	return text + ": " + h.Reason
}

// NewLines returns the lines of h that are not in force. It leaves out the others,
// which in a .env are the operator's secrets.
func (h Held) NewLines() []string {
	now := h.Was
	if h.Kind != Settings {
		now = readNode(h.Path).data
	}
	old := setOf(strings.Split(string(now), "\n"))
	return slices.DeleteFunc(strings.Split(string(h.Data), "\n"), func(line string) bool { return old[line] || line == "" })
}

func heldDir(stateDir string) string { return filepath.Join(stateDir, "held") }

// file is named for the change, so that a check that is done again holds it once.
func (h Held) file(stateDir string) string {
	return filepath.Join(heldDir(stateDir), h.Run, digestOf(string(h.Kind), h.Path, string(h.Object), string(h.Was), string(h.Data))+".json")
}

func (h Held) movedPath(stateDir string) string {
	return realPath(strings.TrimSuffix(h.file(stateDir), ".json"))
}

func (h Held) save(stateDir string) error {
	data, err := json.Marshal(storedHeld{heldFormat, h, []byte(h.Workspace), []byte(h.Path)})
	if err != nil {
		return err
	}
	return store.ReplaceDurably(h.file(stateDir), data, 0o600)
}

// HeldBy returns the changes of a run that wait for approval.
func HeldBy(stateDir, run string) (list []Held, err error) {
	dir := filepath.Join(heldDir(stateDir), run)
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if !strings.HasSuffix(e.Name(), ".json") {
			continue
		}
		var stored storedHeld
		data, failure := os.ReadFile(filepath.Join(dir, e.Name()))
		if failure == nil && (json.Unmarshal(data, &stored) != nil || stored.Format != heldFormat) {
			failure = fmt.Errorf("%s is damaged, or from a later release", filepath.Join(dir, e.Name()))
		}
		if err = errors.Join(err, failure); failure == nil {
			stored.Workspace, stored.Path = string(stored.RawWorkspace), string(stored.RawPath)
			list = append(list, stored.Held)
		}
	}
	slices.SortStableFunc(list, func(a, b Held) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind)) })
	return list, err
}

// RunsWithHeld returns the runs that have held a change, newest first.
func RunsWithHeld(stateDir string) (runs []string) {
	entries, _ := os.ReadDir(heldDir(stateDir)) // there may be none
	changed := map[string]int64{}               // ids tell only the second
	for _, e := range entries {
		if e.IsDir() {
			runs, changed[e.Name()] = append(runs, e.Name()), changedAt(filepath.Join(heldDir(stateDir), e.Name()))
		}
	}
	slices.SortFunc(runs, func(a, b string) int { return cmp.Compare(changed[b], changed[a]) })
	return runs
}

// Forget removes the held changes that have waited too long, and what was kept
// of workspaces that are gone.
func Forget(stateDir string, now time.Time) error {
	err := os.RemoveAll(filepath.Join(stateDir, "tracked")) // the lists that the first release kept
	for _, run := range RunsWithHeld(stateDir) {
		dir := filepath.Join(heldDir(stateDir), run)
		if info, failure := os.Stat(dir); failure == nil && now.Sub(info.ModTime()) > maxHeldAge {
			err = errors.Join(err, store.RemoveTree(dir))
		}
	}
	// Each workspace that has been checked has such a list, which names it.
	lists, _ := os.ReadDir(markedDir(stateDir)) // there may be none
	for _, e := range lists {
		list := filepath.Join(markedDir(stateDir), e.Name())
		data, _ := os.ReadFile(list)
		if top, _, _ := strings.Cut(string(data), "\x00"); kindOf(top) == 0 {
			err = errors.Join(err, autorun.ForgetAnswers(stateDir, top), os.RemoveAll(list))
		}
	}
	return err
}
