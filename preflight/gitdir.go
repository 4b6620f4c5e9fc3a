package preflight

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// runsIn is the directory in which git starts r's programs.
func (r Repository) runsIn() string { return cmp.Or(r.WorkTree, r.GitDir) }

// pointer is the file without which git would not find r.
func (r Repository) pointer() string {
	if r.WorkTree == "" {
		return filepath.Join(r.GitDir, "HEAD")
	}
	return filepath.Join(r.WorkTree, ".git")
}

// checkout judges whatever dir/.git leads to.
func (s *surveyor) checkout(dir string, via []Place) {
	if s.visited[Repository{WorkTree: dir}] {
		return
	}
	s.visited[Repository{WorkTree: dir}] = true
	pointer := filepath.Join(dir, ".git")
	gitDir, err := gitDirOf(dir)
	if leadsNowhere(err) {
		return
	}
	if err != nil {
		s.unreadable(pointer, err, via)
		return
	}
	if gitDir != pointer {
		via = through(via, Place{File: pointer})
	}
	s.repository(dir, gitDir, false, via)
}

// gitDirAlone judges a git directory that was not reached from a work tree. It is
// dormant if it is kept for a submodule or a linked worktree.
func (s *surveyor) gitDirAlone(gitDir string, dormant bool, via []Place) {
	s.repository("", gitDir, dormant, via)
}

func (s *surveyor) repository(workTree, gitDir string, dormant bool, via []Place) {
	if len(via) > maxDistance {
		s.unreadable(gitDir, errors.New("too many repositories lead to one another"), via)
		return
	}
	r, err := repositoryAt(gitDir)
	r.WorkTree = workTree
	if s.visited[r] {
		return
	}
	s.visited[r] = true
	commondir := Place{File: filepath.Join(gitDir, "commondir")}
	if err != nil {
		if errors.Is(err, os.ErrPermission) && unix.Access(gitDir, unix.X_OK) != nil {
			commondir.File = gitDir
		}
		s.unreadable(commondir.File, err, via)
		return
	}
	s.Repositories = append(s.Repositories, r)

	names := s.list(gitDir, via)
	sharedNames, sharedVia := names, via
	if r.CommonDir != gitDir {
		if !r.linked() {
			s.add(Finding{Place: commondir, Kind: Redirect, Via: via, Value: r.CommonDir,
				Reason: "makes every git command take its config and hooks from elsewhere"})
			sharedVia = through(via, commondir)
		}
		sharedNames = s.list(r.CommonDir, sharedVia)
	}
	shared, known := s.shared[r.CommonDir]
	if !known {
		shared = &configuration{gitDir: r.CommonDir, hashSize: hashSize(nil)}
		s.shared[r.CommonDir] = shared
		s.config(shared, filepath.Join(r.CommonDir, "config"), 0, sharedVia)
	}
	s.settingsIn(shared, r, dormant)
	s.sharedFiles(r, sharedNames, sharedVia)
	s.ownFiles(r, names, shared.hashSize, dormant, via)
	if !known {
		s.otherWorktrees(r, sharedNames, sharedVia)
	}
}

// sharedFiles judges what all worktrees of a repository have in common.
func (s *surveyor) sharedFiles(r Repository, names []os.DirEntry, via []Place) {
	for _, e := range names {
		switch path := filepath.Join(r.CommonDir, e.Name()); strings.ToLower(e.Name()) {
		case "hooks":
			if route, err := Follow(r.CommonDir, e.Name()); err != nil {
				s.unreadable(path, err, via)
			} else if s.entersWorkTree(route, r) {
				s.add(Finding{Place: Place{File: path}, Kind: Redirect, Via: via, Value: route.End,
					Reason: "leads into the work tree, where any checkout can put a hook"})
			}
			s.hooks(path, r, via)
		case "remotes", "branches":
			s.legacyRemotes(r, path, via)
		}
	}
	if own := s.scope.HooksPath; own != "" && r.WorkTree != "" {
		s.hooksAt(own, r, via)
	}
}

// ownFiles judges what each worktree has for itself.
func (s *surveyor) ownFiles(r Repository, names []os.DirEntry, hashSize int, dormant bool, via []Place) {
	for _, e := range names {
		switch name, path := strings.ToLower(e.Name()), filepath.Join(r.GitDir, e.Name()); {
		case name == "config.worktree": // even if switched off: git sparse-checkout switches it on
			own := &configuration{gitDir: r.GitDir}
			s.config(own, path, 0, via)
			s.settingsIn(own, r, dormant)
		case name == "modules":
			s.modules(path, e, via)
		case name == "rebase-merge":
			s.rebase(path, via)
		case name == "sequencer":
			s.sequencer(path, via)
		case isIndex(name) && (e.Type() == os.ModeSymlink || s.scope.IndexesSince != Never && changedSince(path, s.scope.IndexesSince)):
			s.index(path, hashSize, via)
		}
	}
}

// otherWorktrees judges the checkouts that `git worktree remove` would enter.
func (s *surveyor) otherWorktrees(r Repository, names []os.DirEntry, via []Place) {
	if r.GitDir != r.CommonDir {
		if parent := filepath.Dir(r.CommonDir); filepath.Base(r.CommonDir) == ".git" {
			s.checkout(parent, via)
		} else {
			s.gitDirAlone(r.CommonDir, true, via)
		}
	}
	dir := filepath.Join(r.CommonDir, "worktrees")
	if slices.Contains(s.scope.SkipWorktrees, dir) ||
		!slices.ContainsFunc(names, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), "worktrees") }) {
		return
	}
	for _, e := range s.list(dir, via) {
		record := filepath.Join(dir, e.Name())
		route, err := Follow(r.CommonDir, "worktrees/"+e.Name())
		switch {
		case err != nil:
			s.unreadable(record, err, via)
		case route.End != record:
			s.gitDirAlone(route.End, true, through(via, Place{File: record}))
		case record != r.GitDir && e.IsDir():
			s.gitDirAlone(record, true, via)
		}
		if back, err := readPointer(route.End, "gitdir", ""); err == nil {
			s.checkout(filepath.Dir(back), through(via, Place{File: filepath.Join(record, "gitdir")}))
		}
	}
}

// modules finds the git directories of submodules, whose names may hold slashes.
func (s *surveyor) modules(path string, e os.DirEntry, via []Place) {
	if e.Type() == os.ModeSymlink {
		if route, err := Follow("/", path); err == nil && validHead(route.End) {
			s.gitDirAlone(route.End, true, through(via, Place{File: path}))
		} else {
			s.unreadable(path, errors.New("a link where submodules are kept"), via)
		}
	}
	if !e.IsDir() {
		return
	}
	if exists(path+"/HEAD") || exists(path+"/config") && !isDir(path+"/config") {
		s.gitDirAlone(path, true, via)
		// Git keeps no submodule inside the git directory of another.
		if r, err := repositoryAt(path); err == nil && r.valid() && filepath.Base(path) != "modules" {
			return
		}
	}
	for _, child := range s.list(path, via) {
		s.modules(filepath.Join(path, child.Name()), child, via)
	}
}
