package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
)

// A Report is a change that the check has held or, with an error, has failed to.
type Report struct {
	Held
	Err error
}

// reportError reports h if there is an error.
func (c *checker) reportError(h Held, err error) {
	if err != nil {
		c.reports = append(c.reports, Report{h, err})
	}
}

// hold stores a change that is not in force.
func (c *checker) hold(h Held) {
	err := c.save(&h)
	c.unfinished = c.unfinished || err != nil
	c.reports = append(c.reports, Report{h, err})
}

func (c *checker) save(h *Held) error {
	h.Run, h.Workspace = c.run, c.scope.Dirs[0]
	return h.save(c.stateDir)
}

// revertFile holds what is at h.Path, and leaves stays there.
func (c *checker) revertFile(h Held, stays content) {
	if lock, err := store.Lock(heldDir(c.stateDir) + "/lock"); err == nil { // without it, a change may be held twice
		defer lock.Close()
	}
	is := readNode(h.Path)
	if len(h.Path) >= unix.PathMax {
		c.reportError(h, unix.ENAMETOOLONG)
		return
	}
	if is.digest == stays.digest && (is.mode == stays.mode || is.mode == 0) { // another run's check came first
		return
	}
	if is.isDir() && c.grants[h.Path] {
		c.reportError(h, errors.New("it is the jail's whole directory"))
		return
	}
	h.Mode, h.Data, h.Left, h.Moved = is.mode, is.data, stays.digest, is.mode != 0 && !is.exists()
	err := c.save(&h)
	if err == nil && h.Moved {
		err = c.w.Rename(h.Path, h.movedPath(c.stateDir))
	}
	if err == nil && (stays.exists() || !h.Moved) {
		err = c.w.put(h.Path, stays)
	}
	if err != nil {
		os.Remove(h.file(c.stateDir))
		err = c.renameAside(h.Path, err)
	}
	c.reports = append(c.reports, Report{h, err})
}

func (c *checker) asidePath(path string) string { return path + ".held-" + c.run }

// renameAside takes a file out of force when it cannot be held, as on a full disk.
func (c *checker) renameAside(path string, cause error) error {
	c.unfinished = c.unfinished || c.files[path].restorable()
	if err := c.w.Rename(path, c.asidePath(path)); errors.Is(err, fs.ErrNotExist) {
		return cause
	} else if err != nil {
		return fmt.Errorf("%w; it is still in force: %w", cause, err)
	}
	return fmt.Errorf("%w; it is now %s", cause, filepath.Base(c.asidePath(path)))
}

// finishEarlierTry puts back the files that an earlier try could only rename aside.
func (c *checker) finishEarlierTry() {
	for path, was := range c.files {
		if was.restorable() && kindOf(path) == 0 && c.w.Rename(c.asidePath(path), path) == nil {
			c.revertFile(Held{Path: path, Reason: "it could not be held when the run ended"}, was)
		}
	}
}

// revertSettings holds changes that are in a configuration file.
func (c *checker) revertSettings(path string, changes []configedit.Change, reason string) {
	var reverse []configedit.Change
	for _, change := range changes {
		reverse = append(reverse, change.Reverse())
	}
	h := heldSettings(path, changes, reason)
	err := c.w.editConfig(path, func(is []byte) ([]byte, error) {
		out, _, err := configedit.Apply(is, reverse) // the next round sees a key that has changed again
		if err == nil && !bytes.Equal(out, is) {     // or another run's check came first
			c.hold(h)
		}
		return out, err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		c.reportError(h, c.renameAside(path, err))
	}
}

// heldSettings keeps the keys' old and new values as two small configuration files.
func heldSettings(path string, changes []configedit.Change, reason string) Held {
	const mostKeys = 5
	h := Held{Kind: Settings, Path: path, Reason: reason}
	var keys []string
	var was, is []configedit.Change
	for _, change := range changes {
		keys, h.Digests = append(keys, change.Key()), append(h.Digests, settingDigest(path, change))
		old := change.Reverse()
		old.Was, change.Was = nil, nil
		was, is = append(was, old), append(is, change)
	}
	h.Was, _, _ = configedit.Apply(nil, was) // an empty file has no conflict
	h.Data, _, _ = configedit.Apply(nil, is)
	if len(keys) > mostKeys {
		keys = append(keys[:mostKeys], fmt.Sprint("and ", len(keys)-mostKeys, " more"))
	}
	h.Key = strings.Join(keys, ", ")
	return h
}

func settingsReason(changes []configedit.Change) string {
	for _, change := range changes {
		for _, value := range slices.Backward(change.Is) {
			e := gitconfig.Entry{Section: change.Section, Subsection: change.Subsection, Scoped: change.Scoped, Name: change.Name, Value: value}
			if reason := preflight.Judge(e); reason != "" {
				return reason
			}
		}
	}
	return "not known to be harmless"
}
