package guard

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
)

// A jail that can write a git directory can put any name in an index, such as
// that of a neighbour's .env, for a later jail to be shown. So from the first
// such run on, a roll holds the tracked files of the repository. A name joins it
// only with the file's inode and change time in its entry, which git records and
// a jail that has not seen the file cannot know.
const rollFormat = "swarph-jail tracked 1\x00"

func rollPath(stateDir, commonDir string) string {
	return filepath.Join(stateDir, "tracked", digest([]byte(commonDir)))
}

// A listing is what an index holds, by absolute path: true if that is vouched for.
type listing map[string]bool

// vouch lists r's index, and returns the roll as it should be from now on, or
// nil if that is how it is.
func vouch(r preflight.Repository, stateDir string) (l listing, roll []byte, err error) {
	stored, err := os.ReadFile(rollPath(stateDir, r.CommonDir))
	first := errors.Is(err, fs.ErrNotExist)
	if err != nil && !first {
		return nil, nil, err
	}
	for dir := r.CommonDir; first && strings.Contains(dir, "/modules/"); { // a submodule's lies in its superproject's
		dir = filepath.Dir(dir)
		first = kindOf(rollPath(stateDir, filepath.Dir(dir))) == 0
	}
	paths, _ := strings.CutPrefix(string(stored), rollFormat) // in another format, no path will match
	roll = []byte(rollFormat)
	enrolled := map[string]bool{}
	for path := range strings.FieldsFuncSeq(paths, func(c rune) bool { return c == 0 }) {
		if place.Within(path, r.WorkTree) {
			enrolled[path] = true
		} else if filepath.IsAbs(path) { // in another worktree
			roll = append(append(roll, path...), 0)
		}
	}
	l = listing{}
	err = r.Tracked(func(e gitindex.Entry) {
		path := filepath.Join(r.WorkTree, string(e.Path))
		if _, seen := l[path]; seen { // one guess for each name
			return
		}
		if l[path] = first || enrolled[path] || describes(e, path); l[path] {
			roll = append(append(roll, path...), 0)
		}
	})
	if bytes.Equal(roll, stored) {
		roll = nil
	}
	return l, roll, err
}

func describes(e gitindex.Entry, path string) bool {
	st := lstat(path)
	return st.Mode != 0 && e.Inode == uint32(st.Ino) && e.Changed == st.Ctim.Nano()
}

// Enroll must come before a jail that Reach has planned for is built.
func (s *Site) Enroll() error {
	if s.roll == nil {
		return nil
	}
	if err := store.Replace(rollPath(s.StateDir, s.repo.CommonDir), s.roll, 0o600); err != nil {
		return fmt.Errorf("cannot store which files are tracked: %w", err)
	}
	return nil
}
