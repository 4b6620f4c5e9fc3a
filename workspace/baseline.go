package workspace

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
)

// A baseline is all that the check needs to know of the time before the run.
type baseline struct {
	run      string
	began    int64
	stateDir string
	scope    preflight.Scope // its first directory is the workspace, if there is one
	top      identity        // of that directory
	oldTop   string          // its path at launch, if it has been renamed since
	grants   Grants
	// untimed says that change times cannot be relied on here, so the launch has
	// looked at everything.
	untimed bool

	mounted   map[string]identity // the host's files that mounts keep the jail from
	copies    []privateCopy
	locks     []string
	fetchLogs []string // the FETCH_HEAD files among those mounted on

	known     map[string]bool    // the fingerprints of preflight's findings
	files     map[string]content // configs, settings and scripts
	staged    map[string]stagedFile
	protected map[string]protectedFile
	commits   map[string]commits // by git directory

	// disputed are the fingerprints and files that the launch found, but that an
	// older run may have made. A file is given by its path and digest.
	disputed map[string]bool
	older    []pendingName // those runs; not stored

	resolvedStateDir string // see realStateDir
}

// A stagedFile is an entry of an index. The zero value is that of none.
type stagedFile struct {
	id   gitdb.ID
	mode uint32
}

// commits are the tips of one work tree's repository.
type commits struct {
	head    gitdb.ID
	tips    []gitdb.ID // at launch
	trusted []gitdb.ID // at an older run's launch, if there is one
}

func emptyBaseline(stateDir string) *baseline {
	return &baseline{
		stateDir: stateDir,
		scope:    preflight.Scope{Notice: isAutorunName, OffLimits: stateDir}, // it holds the caches and the kept homes
		grants:   Grants{}, mounted: map[string]identity{}, known: map[string]bool{}, disputed: map[string]bool{},
		files: map[string]content{}, staged: map[string]stagedFile{}, protected: map[string]protectedFile{}, commits: map[string]commits{},
	}
}

func newBaseline(site *Site, run string) *baseline {
	b := emptyBaseline(site.StateDir)
	b.run, b.began, b.scope.Home, b.scope.HooksPath = run, now(), site.Home, site.HooksPath
	maps.Copy(b.grants, site.Grants)
	if site.Workspace != "" {
		b.scope.Dirs, b.top = []string{site.Workspace}, identify(site.Workspace)
	}
	for _, path := range slices.Sorted(maps.Keys(site.Grants)) {
		if site.Grants[path] && path != site.Repo.CommonDir && !place.WithinAny(path, b.scope.Dirs) && kindOf(path) == unix.S_IFDIR {
			b.scope.Dirs = append(b.scope.Dirs, path)
		}
	}
	if common := site.Repo.CommonDir; common != "" && !site.Grants[common+"/worktrees"] {
		b.scope.SkipWorktrees = []string{common + "/worktrees"}
	}
	b.untimed = slices.ContainsFunc(b.scope.Dirs, func(dir string) bool { return !keepsChangeTimes(dir) })
	return b
}

// record notes what is there before the run.
func (b *baseline) record(site *Site, survey preflight.Survey) {
	if !b.grants.anyWritable() {
		return
	}
	b.scope.Known = survey.Repositories
	for _, f := range survey.Findings {
		b.known[b.fingerprint(f)] = true
	}
	for _, config := range survey.Configs {
		if path := config.Route.End; b.grants.writable(path) {
			b.files[path] = newContent(config.Data, lstat(path).Mode)
		}
	}
	b.grants.eachFile(survey, func(f judgedFile) []byte {
		c := b.grants.contentOf(f)
		if b.files[f.path] = c; !c.restorable() {
			b.files[f.path] = content{digest: c.digest}
		}
		return c.data
	})
	for _, r := range survey.Repositories {
		if b.grants.writable(r.WorkTree) {
			tips, _ := history.Tips(r.GitDir, r.CommonDir) // with none, no commit is trusted
			ids := slices.Compact(slices.Sorted(maps.Values(tips)))
			b.commits[r.GitDir] = commits{head: tips["HEAD"], tips: ids, trusted: ids}
		}
	}
	b.recordStaged(site)
	for _, f := range site.Protected {
		if b.grants.writable(filepath.Dir(f.Path)) {
			b.protected[f.Path] = protectedFile{f.Why, identify(f.Path), readNode(f.Path)}
		}
	}
}

func (b *baseline) recordStaged(site *Site) {
	if site.Tree == nil {
		return
	}
	for tree := range site.Tree.All() {
		for path := range b.files {
			if name, ok := strings.CutPrefix(path, tree.Dir+"/"); ok && tree.Index != nil {
				if e := tree.Index.Find(name); e != nil {
					b.staged[path] = stagedFile{gitdb.ID(e.ID), e.Mode}
				}
			}
		}
	}
}

// reach returns where the jail could have written: the grants, less the mounts that
// have held. A jail can get around a mount point from a namespace of its own, but
// only by replacing the file.
func (b *baseline) reach() Grants {
	reach := maps.Clone(b.grants)
	for path, was := range b.mounted {
		if is := identify(path); is == was && is != (identity{}) {
			reach[path] = false
		}
	}
	return reach
}

// changedSince reports whether path, or a link or directory on the way to it that
// a jail could have swapped, may have changed since a time.
func (b *baseline) changedSince(path string, since int64) bool {
	if b.untimed {
		return true
	}
	route, _ := follow(path) // as far as it can be followed
	return slices.ContainsFunc(route.Steps, func(step string) bool {
		return (b.grants.writable(filepath.Dir(step)) || step == route.End) && changedAt(step) >= since
	})
}

// fingerprint stands for a finding. It leaves out the line, which moves, and hides
// the value, which may hold a password.
func (b *baseline) fingerprint(f preflight.Finding) string {
	if b.oldTop != "" {
		f.File, f.Value = place.Moved(f.File, b.scope.Dirs[0], b.oldTop), place.Moved(f.Value, b.scope.Dirs[0], b.oldTop)
	}
	parts := []string{string(f.Kind), f.File, f.Key, f.Value}
	// What could not be judged may have changed unseen, if a jail could change it.
	if f.Kind == preflight.Unreadable {
		if st := lstat(f.File); ownedByUs(st) {
			parts = append(parts, strconv.FormatInt(st.Ctim.Nano(), 10))
		}
	}
	return digestOf(parts...)
}

// movedTo returns b with the workspace at dir, if that is where it has been renamed
// to, and otherwise b itself.
func (b *baseline) movedTo(dir string) *baseline {
	if b.top == (identity{}) || dir == b.scope.Dirs[0] || identify(dir) != b.top {
		return b
	}
	from := b.scope.Dirs[0]
	moved, err := decodeBaseline(b.encode(), b.stateDir, func(path string) string { return place.Moved(path, from, dir) })
	if err != nil {
		return b
	}
	moved.oldTop, moved.older = from, b.older
	return moved
}
