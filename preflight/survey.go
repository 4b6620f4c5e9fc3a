package preflight

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"strings"
)

// A Scope says what to survey. Its paths are absolute, with no symbolic link.
type Scope struct {
	Dirs []string // searched for repositories, besides the one that each lies in
	// Known holds the Repositories of an earlier survey. They are judged even if
	// nothing in Dirs leads to them any more, as after a git init in a subdirectory.
	Known []Repository
	Home  string
	// HooksPath is the user's own core.hooksPath. If it is relative, every work
	// tree supplies hooks.
	HooksPath string
	// OffLimits, if set, is a directory that no link may lead into, because what
	// it holds is hostile and is not surveyed. This path may have links in it.
	OffLimits string
	// Notice, if set, picks by name the files and directories to list in Survey.Noticed.
	Notice func(name []byte) bool
	// SkipWorktrees holds "worktrees" directories whose records are not read.
	SkipWorktrees []string
	// IndexesSince is a time in nanoseconds since 1970. Older indexes are not read.
	IndexesSince int64
	// Partial, if set, is read in place of all that lies in Dirs.
	Partial *Partial
}

// A Partial is the part of a large tree in which a survey looks for repositories.
type Partial struct {
	Dirs  []string // read, but not the directories in them
	Trees []string // of all these together, only the first few small directories are read
}

// Never is the IndexesSince with which no index is read.
const Never = math.MaxInt64

// A Survey is what lies in a Scope.
type Survey struct {
	Findings []Finding
	// Repositories has a git directory once for each work tree that uses it.
	Repositories []Repository
	Configs      []Config
	Commands     []Command
	Noticed      []string
	// Marked are the directories that hold a repository, a noticed name or a
	// suspect link, or that could not be read.
	Marked []string
	// ConfigFiles and HookDirs are where git would look, even if nothing is there.
	ConfigFiles, HookDirs []string
}

// A Command is a setting or hook among the Findings, with the directory in
// which git would start it.
type Command struct {
	Dir  string
	Line string // of a setting
	Hook string // the file of a hook
	// ByStatus says that even git status runs it.
	ByStatus bool
}

// A surveyor fills in a Survey. A method that is named for a thing of git's, such as
// hooks or remote, judges that thing. Its via is as in Finding.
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
		s.enclosingRepository(dir)
		if scope.Partial == nil {
			s.search(dir)
		}
	}
	if p := scope.Partial; p != nil {
		s.markedDirs(append(walk(p.Dirs, &s.scope, noDeeper), walk(p.Trees, &s.scope, firstFew())...))
	}
	for _, r := range scope.Known {
		if s.visited[r] {
			continue
		}
		if !isDir(r.WorkTree) { // moved or removed
			r.WorkTree = ""
		}
		s.repository(r.WorkTree, r.GitDir, true, nil)
	}
	return s.Survey
}

func (s *surveyor) search(dir string) {
	if !s.searched[dir] {
		s.searched[dir] = true
		s.markedDirs(walk([]string{dir}, &s.scope, nil))
	}
}

func (s *surveyor) markedDirs(found []markedDir) {
	var links []string
	for _, d := range found {
		s.Marked = append(s.Marked, d.path)
		if d.err != nil {
			s.unreadable(d.path, d.err, nil)
		}
		if d.checkout {
			s.checkout(d.path, nil)
		}
		if d.bare && validHead(d.path) {
			s.gitDirAlone(d.path, false, nil)
		}
		s.Noticed, links = append(s.Noticed, d.noticed...), append(links, d.links...)
	}
	for _, link := range links {
		s.link(link)
	}
}

// link judges a symbolic link that could make a hidden repository look like part of the work tree.
func (s *surveyor) link(path string) {
	route, err := Follow("/", path)
	if errors.Is(err, errProc) {
		s.unreadable(path, err, nil)
	}
	if err != nil { // git cannot follow it either
		return
	}
	if dir := s.scope.OffLimits; dir != "" {
		if there, _ := Follow("/", dir); slices.Contains(route.Steps, there.End) {
			s.add(Finding{Place: Place{File: path}, Kind: Redirect, Value: route.End, Reason: "leads into " + dir + ", where a jail can hide a repository"})
			return
		}
	}
	// Only now is a git directory, with all its objects, worth a walk.
	if end := strings.Index(route.End+"/", ".git/"); end >= 0 && isDir(route.End) {
		s.search(route.End[:end+len(".git")])
	}
}

// enclosingRepository judges the repository that dir lies in.
func (s *surveyor) enclosingRepository(dir string) {
	switch r, err := Discover(dir); {
	case r.WorkTree != "":
		s.checkout(r.WorkTree, nil)
	case r.GitDir != "":
		s.gitDirAlone(r.GitDir, false, nil)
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
