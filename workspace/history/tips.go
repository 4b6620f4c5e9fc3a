// Package history answers questions about a repository's commits: which are
// new, what one changes, and which versions a file has had.
//
//	now, err := history.Tips(gitDir, commonDir)
//	commits, err := history.NewCommits(objects, before, now)
//	changes, err := history.Changes(objects, commits[0].Commit)
//
// A jail may have made the history, so every walk is iterative and capped. A
// cap that is reached is an error that wraps hostile.ErrTooLarge. History ends
// where an object is missing, as it does in a shallow or a partial clone.
package history

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

const maxWorktrees = 10_000

// Tips returns what every ref points to, by a name that git accepts: HEAD,
// refs/heads/main, refs/stash@{1}, and for the other work trees main-worktree/HEAD
// and worktrees/NAME/HEAD. With an error it returns what it could read.
func Tips(gitDir, commonDir string) (map[string]gitdb.ID, error) {
	refs, failure := gitdb.ReadRefs(gitDir, commonDir)
	tips := make(map[string]gitdb.ID, len(refs))
	add := func(name string, id gitdb.ID) {
		if id != "" {
			tips[name] = id
		}
	}
	for name, ref := range refs {
		add(name, ref.ID)
	}
	if tips["refs/stash"] != "" { // the older stashes are only in its log
		log, err := gitdb.ReadLog(gitDir, commonDir, "refs/stash")
		for age := 1; age < len(log); age++ {
			add(fmt.Sprintf("refs/stash@{%d}", age), log[len(log)-1-age].New)
		}
		failure = cmp.Or(failure, err)
	}
	worktrees, err := listWorktrees(commonDir)
	failure = cmp.Or(failure, err)
	for dir, prefix := range worktrees {
		if dir == gitDir {
			continue
		}
		own, err := gitdb.ReadWorktreeRefs(dir, commonDir)
		for name, ref := range own {
			add(prefix+name, cmp.Or(ref.ID, refs[ref.Target].ID))
		}
		failure = cmp.Or(failure, err)
	}
	return tips, failure
}

// listWorktrees maps each work tree's git directory to the prefix of its refs' names.
func listWorktrees(commonDir string) (map[string]string, error) {
	worktrees := map[string]string{commonDir: "main-worktree/"}
	entries, err := os.ReadDir(commonDir + "/worktrees")
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return worktrees, nil
	}
	if len(entries) > maxWorktrees {
		return worktrees, tooMany(maxWorktrees, "work trees")
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), nolink.OwnPrefix) { // each running jail has one
			worktrees[commonDir+"/worktrees/"+e.Name()] = "worktrees/" + e.Name() + "/"
		}
	}
	return worktrees, err
}

// ParseFetchHead returns the distinct objects that the text of a FETCH_HEAD names.
func ParseFetchHead(data []byte) (ids []gitdb.ID) {
	for line := range bytes.Lines(data) {
		digits, _, _ := bytes.Cut(line, []byte("\t"))
		if id, _ := gitdb.ParseID(string(bytes.TrimSpace(digits))); id != "" {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
