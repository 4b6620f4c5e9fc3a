package workspace

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/dirwatch"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// Two things show what the host's git has done, and no jail can forge them: a FETCH_HEAD
// under a mount, and the arguments of a process. Neither lasts, so the runs in a
// repository note what they see in one list, which the last of them removes.

// hostList holds the commits that the host has fetched, and the steps of its rebases.
func (b *baseline) hostList() *digestList {
	return &digestList{path: filepath.Join(b.stateDir, "host", store.Digest(b.commonDir()))}
}

func (b *baseline) commonDir() string {
	if len(b.scope.Known) == 0 {
		return ""
	}
	return b.scope.Known[0].CommonDir
}

// removeHostList is for a run that is no longer pending.
func (b *baseline) removeHostList() {
	path := b.hostList().path
	if kindOf(path) != 0 && findOlderRuns(b.stateDir, nil).writer(&baseline{untimed: true}, b.commonDir()) == nil {
		os.Remove(path)
	}
}

// watchHost looks as soon as a git directory changes, since the next fetch may start
// within milliseconds.
func (g *Guard) watchHost(quit <-chan struct{}) {
	const (
		delay = 10 * time.Millisecond // keeps it out of the way of the launch
		pace  = 500 * time.Microsecond
	)
	if !sleep(delay, quit) {
		return
	}
	var gitDirs []string
	for _, log := range g.before.fetchLogs {
		gitDirs = append(gitDirs, filepath.Dir(log))
	}
	notices := dirwatch.New()
	defer notices.Close()
	logs, rebases := make([][2]int64, len(gitDirs)), make([]identity, len(gitDirs)) // as they were last seen
	for {
		notices.Arm(dirwatch.Created|dirwatch.Modified, gitDirs...) // what is missed is held
		for i, log := range g.before.fetchLogs {
			if st := lstat(log); logs[i] != [2]int64{st.Ctim.Nano(), st.Size} {
				logs[i] = [2]int64{st.Ctim.Nano(), st.Size}
				g.before.noteFetch(log)
			}
			if id := identify(gitDirs[i] + rebaseDir); id != rebases[i] {
				rebases[i] = id
				g.before.noteRebase(gitDirs[i])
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

const maxFetchLog = 64 << 20

// noteFetch returns the commits in one of fetchLogs, if that is still the file under the mount.
func (b *baseline) noteFetch(log string) []gitdb.ID {
	f, _, err := nolink.Open(log)
	if err != nil {
		return nil
	}
	defer f.Close()
	if identifyAt(int(f.Fd()), "", unix.AT_EMPTY_PATH) != b.mounted[log] {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(f, maxFetchLog)) // what is left out is not trusted
	ids, trusted := history.ParseFetchHead(data), slices.Sorted(slices.Values(b.commits[filepath.Dir(log)].trusted))
	var news []string
	for _, id := range ids {
		if _, old := slices.BinarySearch(trusted, id); !old {
			news = append(news, id.Hex())
		}
	}
	_ = b.hostList().add(news) // or they count only until the next fetch
	return ids
}

// hostFetches returns the commits that the host has fetched.
func (c *checker) hostFetches() (ids []gitdb.ID) {
	for _, log := range c.fetchLogs {
		ids = append(ids, c.noteFetch(log)...)
	}
	var others []string
	for _, r := range c.scope.Known {
		logs, _ := filepath.Glob(escapeGlob(r.CommonDir) + "/worktrees/*/FETCH_HEAD")
		others = append(append(others, r.CommonDir+"/FETCH_HEAD"), logs...)
	}
	for _, log := range slices.Compact(slices.Sorted(slices.Values(others))) {
		if !c.reach.writable(log) && !slices.Contains(c.fetchLogs, log) {
			data, _ := readRegular(log, maxFetchLog) // then nothing in it is trusted
			ids = append(ids, history.ParseFetchHead(data)...)
		}
	}
	if noted := c.hostList(); !noted.empty() {
		for hex := range noted.set {
			if id, err := gitdb.ParseID(hex); err == nil {
				ids = append(ids, id)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func escapeGlob(path string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
}
