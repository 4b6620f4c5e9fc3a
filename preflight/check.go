package preflight

import (
	"bytes"
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

// Check returns every reason not to let git loose in dir or below it. Home is
// what "~" means in a path.
func Check(dir, home string) []Finding {
	abs, err := realDir(dir)
	if err != nil {
		return []Finding{cannotJudge(dir, err, nil)}
	}
	// Git acts on the whole work tree from any directory in it.
	dirs := []string{abs}
	if r, _ := Discover(abs); r.runsIn() != "" && r.runsIn() != abs {
		if dirs = []string{r.runsIn()}; inGitDir(abs) {
			dirs = append(dirs, abs)
		}
	}
	return Scope{Dirs: dirs, Home: home}.Survey().Findings
}

// realDir does not clean the path first: after a link, .. is not what it seems.
func realDir(dir string) (string, error) {
	if !filepath.IsAbs(dir) {
		cwd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		dir = cwd + "/" + dir
	}
	return filepath.EvalSymlinks(dir + "/")
}

// A Scope says what to survey. Its paths are absolute, with no symbolic link.
type Scope struct {
	Dirs []string // searched for repositories, besides the one that each lies in
	Home string
	// HooksPath is the user's own core.hooksPath. If it is relative, every work
	// tree supplies hooks.
	HooksPath string
	// Notice holds names of files and directories to look out for on the way.
	Notice []string
	// SkipWorktrees holds "worktrees" directories whose records need no look.
	SkipWorktrees []string
	// IndexesSince passes over indexes that last changed before it, in nanoseconds since 1970.
	IndexesSince int64
	// Memory, if set, is read and updated. Notice must be the same each time.
	Memory *Memory
}

// Never is the IndexesSince that passes over every index.
const Never = math.MaxInt64

// A Survey is what lies in a Scope.
type Survey struct {
	Findings []Finding
	// Repositories has a git directory once for each work tree that uses it.
	Repositories []Repository
	Configs      []Config
	Commands     []Command
	Noticed      []string
}

// A Command is a setting or hook among the Findings, with the directory in
// which git would start it.
type Command struct {
	Dir  string
	Line string // of a setting
	Hook string // the file of a hook
}

// Limits, so that no repository can keep us busy. Reaching one is a finding.
const (
	maxBytes    = 64 << 20 // of configuration in all
	costOfItem  = 32       // bytes charged for a name, or for a setting applied again
	costOfStep  = 256      // for a name to look up
	indexRebate = 64       // bytes of an index that count as one
	maxDistance = 32       // pointers, includes and remotes in a row
)

var errTooMuch = errors.New("the repositories here hold too much configuration")

type surveyor struct {
	Survey
	scope    Scope
	budget   int
	reported map[Place]bool
	searched map[string]bool
	visited  map[Repository]bool
	shared   map[string]*configuration // by common directory
}

// Survey reads everything in the scope that git might take a program from.
func (scope Scope) Survey() Survey {
	s := surveyor{
		scope: scope, budget: maxBytes, searched: map[string]bool{},
		reported: map[Place]bool{}, visited: map[Repository]bool{}, shared: map[string]*configuration{},
	}
	for _, dir := range scope.Dirs {
		s.search(dir)
	}
	return s.Survey
}

func (s *surveyor) search(dir string) {
	if s.searched[dir] {
		return
	}
	s.searched[dir] = true
	found := walk(dir, s.scope.Notice, s.scope.Memory)
	if len(found) == 0 || found[0].path != dir || !found[0].checkout {
		s.around(dir)
	}
	var links []string
	for _, d := range found {
		if d.err != nil {
			s.unreadable(d.path, d.err, nil)
		}
		if d.checkout {
			s.checkout(d.path, nil)
		}
		if d.bare && validHead(d.path) {
			s.bare(d.path, false, nil)
		}
		s.Noticed, links = append(s.Noticed, d.noticed...), append(links, d.links...)
	}
	// A link can make a repository hidden in a git directory look like part of the
	// work tree. Only then is a git directory, with all its objects, worth a walk.
	for _, link := range links {
		if route, err := Follow("/", link); err == nil && isDir(route.End) {
			if end := strings.Index(route.End+"/", ".git/"); end >= 0 {
				s.search(route.End[:end+len(".git")])
			}
		}
	}
}

// around judges the repository that dir lies in.
func (s *surveyor) around(dir string) {
	switch r, err := Discover(dir); {
	case r.WorkTree != "":
		s.checkout(r.WorkTree, nil)
	case r.GitDir != "":
		s.bare(r.GitDir, false, nil)
	case !errors.Is(err, ErrNoRepository):
		s.unreadable(dir, err, nil)
	}
}

func (s *surveyor) add(f Finding) {
	// Two entries can share a line and a key, but hardly ever do.
	id := Place{f.File, f.Line, f.Key + "\x00" + f.Value}
	if !s.reported[id] {
		s.reported[id] = true
		s.Findings = append(s.Findings, f)
	}
}

func (s *surveyor) unreadable(file string, err error, via []Place) {
	s.add(cannotJudge(file, err, via))
}

func cannotJudge(file string, err error, via []Place) Finding {
	if e, ok := errors.AsType[*fs.PathError](err); ok && e.Path == file {
		err = e.Err
	}
	return Finding{Place: Place{File: file}, Kind: Unreadable, Reason: "cannot be judged: " + err.Error(), Via: via}
}

// spend reports whether the budget covered n bytes.
func (s *surveyor) spend(n int) bool {
	covered := n <= s.budget
	s.budget = max(s.budget-n, 0)
	return covered
}

// read returns nothing for a file that is absent, and for one that it reported.
func (s *surveyor) read(file string, limit int, via []Place) ([]byte, bool) {
	data, err := read(file, int64(min(limit, s.budget)))
	if errors.Is(err, hostile.ErrTooLarge) && s.budget < limit {
		err = errTooMuch
	}
	if err != nil && !missing(err) {
		s.unreadable(file, err, via)
	}
	s.spend(len(data))
	return data, err == nil
}

// lines calls visit with each line of a small file, and its number.
func (s *surveyor) lines(file string, via []Place, visit func(n int, line string)) {
	const limit = 4 << 20
	data, _ := s.read(file, limit, via)
	if !s.spend(costOfStep * bytes.Count(data, []byte("\n"))) {
		s.unreadable(file, errTooMuch, via)
		return
	}
	n := 0
	for line := range strings.Lines(string(data)) {
		n++
		visit(n, strings.TrimSpace(line))
	}
}

// list is like read, for a directory.
func (s *surveyor) list(dir string, via []Place) []entry {
	if s.budget == 0 && exists(dir) {
		s.unreadable(dir, errTooMuch, via)
		return nil
	}
	entries, err := list(dir)
	s.spend(costOfItem * len(entries))
	if err != nil && !missing(err) {
		s.unreadable(dir, err, via)
	}
	return entries
}
