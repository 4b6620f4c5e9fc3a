package workspace

import (
	"path/filepath"
	"slices"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
)

// The host's git may be in the middle of a pull while we look: it empties FETCH_HEAD
// for as long as it fetches, and writes files before it moves HEAD. So a verdict
// against a file counts only once both have been still for a moment.
const (
	stillFor  = 100 * time.Millisecond
	maxSettle = 3 * time.Second // for a whole check, which another jail could keep waiting
)

// settled returns what judge finds untrusted at path when the host's git is at rest.
func (c *checker) settled(path string, judge func() []autorun.Item) []autorun.Item {
	for len(judge()) > 0 {
		c.closeRepositories()
		if !c.hostIsBusy(path) || c.waited >= maxSettle {
			return judge()
		}
		time.Sleep(stillFor / 4)
		c.waited += stillFor / 4
	}
	return nil
}

func (c *checker) hostIsBusy(path string) bool {
	age := func(path string) time.Duration { return time.Since(time.Unix(0, changedAt(path))) }
	for kindOf(path) == 0 && c.grants.writable(path) {
		path = filepath.Dir(path)
	}
	return age(path) < stillFor || slices.ContainsFunc(c.fetchLogs, func(log string) bool {
		written := changedAt(log)-identify(log).born > int64(stillFor) // since a launch made it
		return written && (age(log) < stillFor || lstat(log).Size == 0 && age(log) < maxSettle)
	})
}

// judge returns what f holds, and what in that is untrusted.
func (c *checker) judge(f judgedFile) (is content, items []autorun.Item) {
	items = c.settled(f.path, func() []autorun.Item {
		is = c.grants.contentOf(f)
		if was := c.files[f.path]; is.digest != was.digest && !c.notThisRuns(f.path, is) {
			return c.untrusted(f, is, was)
		}
		return nil
	})
	return is, items
}
