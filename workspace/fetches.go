package workspace

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/dirwatch"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// A FETCH_HEAD that no jail can write shows what the host has fetched. The next fetch
// overwrites it, so the runs in a repository note what they see in one list, which the
// last of them removes.

// fetchedList holds the commits that the host has fetched.
func (b *baseline) fetchedList() *digestList {
	return &digestList{path: filepath.Join(b.stateDir, "host", store.Digest(b.commonDir()))}
}

func (b *baseline) commonDir() string {
	if len(b.scope.Known) == 0 {
		return ""
	}
	return b.scope.Known[0].CommonDir
}

// removeFetchedList is for a run that is no longer pending.
func (b *baseline) removeFetchedList() {
	if path := b.fetchedList().path; kindOf(path) != 0 && !b.someRunWrites(b.commonDir()) {
		os.Remove(path)
	}
}

// someRunWrites reports whether a jail whose check is still to come can write path.
func (b *baseline) someRunWrites(path string) bool {
	_, other := findOlderRuns(b.stateDir, nil).firstWriter(anyTime, path)
	return other != nil
}

// watchFetches looks as soon as a git directory changes, since the next fetch may start
// within milliseconds.
func (g *Guard) watchFetches(quit <-chan struct{}) {
	const (
		delay = 10 * time.Millisecond // keeps it out of the way of the launch
		pace  = 500 * time.Microsecond
	)
	if !sleep(delay, quit) {
		return
	}
	var gitDirs []string
	for _, log := range g.baseline.fetchLogs {
		gitDirs = append(gitDirs, filepath.Dir(log))
	}
	notices := dirwatch.New()
	defer notices.Close()
	seen := make([][2]int64, len(gitDirs))
	for {
		notices.Arm(dirwatch.Modified, gitDirs...) // what is missed is held
		for i, log := range g.baseline.fetchLogs {
			if st := lstat(log); seen[i] != [2]int64{st.Ctim.Nano(), st.Size} {
				seen[i] = [2]int64{st.Ctim.Nano(), st.Size}
				g.baseline.noteFetch(log)
			}
		}
		select {
		case <-quit:
		case <-notices.C:
		}
		if !sleep(pace, quit) {
			return
		}
	}
}

// readFetchLog returns the commits in a FETCH_HEAD, and which file that was.
func readFetchLog(path string) ([]gitdb.ID, identity) {
	const limit = 64 << 20
	f, _, err := nolink.Open(path)
	if err != nil {
		return nil, identity{}
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, limit)) // what is left out is not trusted
	return history.ParseFetchHead(data), identifyAt(int(f.Fd()), "", unix.AT_EMPTY_PATH)
}

// noteFetch returns the commits in one of fetchLogs, if that is still the file under the mount.
func (b *baseline) noteFetch(log string) []gitdb.ID {
	ids, file := readFetchLog(log)
	if len(ids) == 0 || file != b.mounted[log] {
		return nil
	}
	list, trusted := b.fetchedList(), slices.Sorted(slices.Values(b.commits[filepath.Dir(log)].trusted))
	var news []string
	for _, id := range ids {
		if _, old := slices.BinarySearch(trusted, id); !old && !list.has(id.Hex()) {
			news = append(news, id.Hex())
		}
	}
	// A jail with no mount there, as on a directory above, could have written them.
	if len(news) > 0 && !b.someRunWrites(log) {
		_ = list.add(news) // or they count only until the next fetch
	}
	return ids
}

// fetchLogsIn returns the path of each FETCH_HEAD that a repository can have.
func fetchLogsIn(commonDir string) []string {
	logs := []string{commonDir + "/FETCH_HEAD"}
	for _, record := range listNames(commonDir + "/worktrees") {
		logs = append(logs, commonDir+"/worktrees/"+record+"/FETCH_HEAD")
	}
	return logs
}

// hostFetches returns the commits that the host has fetched.
func (c *checker) hostFetches() (ids []gitdb.ID) {
	for _, log := range c.fetchLogs {
		ids = append(ids, c.noteFetch(log)...)
	}
	done := map[string]bool{}
	for _, r := range c.scope.Known {
		if done[r.CommonDir] {
			continue
		}
		done[r.CommonDir] = true
		for _, log := range fetchLogsIn(r.CommonDir) {
			if !c.reach.writable(log) && !slices.Contains(c.fetchLogs, log) {
				fetched, _ := readFetchLog(log)
				ids = append(ids, fetched...)
			}
		}
	}
	if noted := c.fetchedList(); !noted.empty() {
		for hex := range noted.set {
			if id, err := gitdb.ParseID(hex); err == nil {
				ids = append(ids, id)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// addJailsFetches adds to tips what is in each FETCH_HEAD that the jail may have written,
// since a later run takes that for the host's.
func (c *checker) addJailsFetches(tips map[string]gitdb.ID, commonDir string) {
	for _, log := range fetchLogsIn(commonDir) {
		if c.reach.writable(log) && c.changed(log) {
			ids, _ := readFetchLog(log)
			for _, id := range ids {
				tips[id.Hex()] = id
			}
		}
	}
}
