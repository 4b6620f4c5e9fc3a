package preflight

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
)

// ErrNoRepository is what Discover returns for a directory outside any repository.
var ErrNoRepository = errors.New("not in a git repository")

var errEmpty = errors.New("it is empty")

// A Repository is where git keeps one checkout. Its paths are absolute and
// have no symbolic link in them.
type Repository struct {
	WorkTree  string // the directory that holds .git; empty in a bare repository
	GitDir    string // holds HEAD and the index
	CommonDir string // holds config, hooks, objects and refs; GitDir, except in a linked worktree
}

// Discover finds the repository that git would use in dir, which must be
// absolute and have no symbolic link in it.
//
// Whoever can write to dir can make the answer any repository on the machine.
// Ask Genuine before granting anything on the strength of it.
func Discover(dir string) (Repository, error) {
	for ; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			r, err := checkoutAt(dir)
			if err != nil || r.valid() {
				return r, err
			}
		}
		if validHead(dir) {
			r, err := repositoryAt(dir)
			if err != nil || r.valid() {
				return r, err
			}
		}
		if dir == "/" {
			return Repository{}, ErrNoRepository
		}
	}
}

// Genuine reports whether the git directories belong to the work tree: they lie
// inside it, or they name it in turn, as those of a linked worktree and of a
// submodule do. A forged .git or commondir file cannot arrange that.
func (r Repository) Genuine() bool {
	switch {
	case r.GitDir != r.CommonDir:
		back, err := readPointer(r.GitDir, "gitdir", "")
		return r.linked() && err == nil && back == filepath.Join(r.WorkTree, ".git")
	case r.WorkTree == "" || r.GitDir == filepath.Join(r.WorkTree, ".git"):
		return true
	}
	// Sparse checkouts move core.worktree to the second file.
	for _, name := range []string{"config", "config.worktree"} {
		data, _ := read(filepath.Join(r.GitDir, name), gitconfig.MaxSize)
		entries, _ := gitconfig.Parse(data)
		for _, e := range entries {
			if e.Key() == "core.worktree" && r.isWorkTree(e.Value) {
				return true
			}
		}
	}
	return false
}

func (r Repository) isWorkTree(path string) bool {
	route, err := Follow(r.GitDir, path)
	return err == nil && route.End == r.WorkTree
}

// linked reports whether GitDir is where `git worktree add` puts one.
func (r Repository) linked() bool {
	return filepath.Dir(r.GitDir) == filepath.Join(r.CommonDir, "worktrees")
}

func (r Repository) valid() bool {
	return validHead(r.GitDir) &&
		unix.Access(r.CommonDir+"/objects", unix.X_OK) == nil && unix.Access(r.CommonDir+"/refs", unix.X_OK) == nil
}

func checkoutAt(dir string) (r Repository, err error) {
	gitDir, err := gitDirOf(dir)
	if err == nil {
		r, err = repositoryAt(gitDir)
	}
	r.WorkTree = dir
	return r, err
}

// gitDirOf follows dir/.git, be it a directory, a link or a file.
func gitDirOf(dir string) (string, error) {
	route, err := Follow(dir, ".git")
	if err != nil || isDir(route.End) {
		return route.End, err
	}
	return readPointer(dir, ".git", "gitdir: ")
}

func repositoryAt(gitDir string) (Repository, error) {
	common, err := readPointer(gitDir, "commondir", "")
	if leadsNowhere(err) {
		common, err = gitDir, nil
	}
	return Repository{GitDir: gitDir, CommonDir: common}, err
}

// leadsNowhere reports whether a pointer file is missing or empty. Git creates each
// before it writes it, and build tools leave an empty .git to stop git's search.
func leadsNowhere(err error) bool { return missing(err) || errors.Is(err, errEmpty) }

// readPointer resolves the path that follows prefix in the file dir/name.
func readPointer(dir, name, prefix string) (string, error) {
	file := filepath.Join(dir, name)
	data, err := read(file, 2*unix.PathMax)
	if err != nil {
		return "", err
	}
	if len(data) == 0 {
		return "", &fs.PathError{Op: "read", Path: file, Err: errEmpty}
	}
	path, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !ok || path == "" || strings.Contains(path, "\x00") {
		return "", &fs.PathError{Op: "read", Path: file, Err: errors.New("it does not name a directory")}
	}
	route, err := Follow(dir, path)
	if err != nil {
		return "", &fs.PathError{Op: "follow", Path: file, Err: err}
	}
	return route.End, nil
}

// validHead reports whether dir has a HEAD that git might accept. Git reads
// only its start, so one that we cannot read for its size counts.
func validHead(dir string) bool {
	file := filepath.Join(dir, "HEAD")
	target, err := os.Readlink(file)
	if !errors.Is(err, unix.EINVAL) {
		return strings.HasPrefix(target, "refs/")
	}
	data, err := read(file, unix.PathMax)
	if err != nil {
		return !isDir(file) && unix.Access(file, unix.R_OK) == nil
	}
	if ref, ok := strings.CutPrefix(string(data), "ref:"); ok {
		return strings.HasPrefix(strings.TrimLeft(ref, " \t\r\n"), "refs/")
	}
	const shortestID = 40
	return len(data) >= shortestID && strings.Trim(string(data[:shortestID]), "0123456789abcdefABCDEF") == ""
}
