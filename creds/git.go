package creds

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
)

// Commits are made under this identity when the operator has none.
const (
	droneName  = "swarph drone"
	droneEmail = "drone@swarph.invalid"
)

const lfsFilter = `[filter "lfs"]
	clean = git-lfs clean -- %f
	smudge = git-lfs smudge -- %f
	process = git-lfs filter-process
	required = true
`

// maxConfigs bounds the files that are read in all.
const maxConfigs = 256

// Git is what a run needs of the operator's own git configuration.
type Git struct {
	// HooksPath is core.hooksPath, or "".
	HooksPath string

	name, email string
	lfs         bool
}

// Config returns a jail's ~/.gitconfig: the operator's name and e-mail address,
// git-lfs's filter if they use it, and no credential helper.
func (g Git) Config() []byte {
	file := gitconfig.Append(nil, gitconfig.Entry{Section: "user", Name: "name", Value: cmp.Or(g.name, droneName)})
	file = gitconfig.Append(file, gitconfig.Entry{Section: "user", Name: "email", Value: cmp.Or(g.email, droneEmail)})
	if g.lfs { // without it, large files show as changed and are committed whole
		file = append(file, lfsFilter...)
	}
	return gitconfig.Append(file, gitconfig.Entry{Section: "credential", Name: "helper"})
}

// ReadGit reads the system's and the operator's configuration. gitDir, which is
// called only for an includeIf, returns the workspace's git directory or "".
func ReadGit(op Operator, gitDir func() string) Git {
	r := gitReader{dirs: place.Dirs{Home: op.Home}, gitDir: gitDir}
	if op.Getenv("GIT_CONFIG_NOSYSTEM") == "" {
		r.read(cmp.Or(op.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if global := op.Getenv("GIT_CONFIG_GLOBAL"); filepath.IsAbs(global) {
		r.read(global)
	} else {
		xdg := op.Getenv("XDG_CONFIG_HOME")
		if !filepath.IsAbs(xdg) {
			xdg = op.Home + "/.config"
		}
		r.read(xdg + "/git/config")
		r.read(op.Home + "/.gitconfig")
	}
	return r.Git
}

type gitReader struct {
	Git
	dirs   place.Dirs
	gitDir func() string
	files  int
	open   []string // includes can form a cycle
}

// read takes what it can from file: a missing or broken config stops no launch.
func (r *gitReader) read(file string) {
	if r.files++; r.files > maxConfigs || slices.Contains(r.open, file) {
		return
	}
	r.open = append(r.open, file)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	data, err := hostile.ReadFile(file, gitconfig.MaxSize)
	if err != nil {
		return
	}
	entries, _ := gitconfig.Parse(data)
	for _, e := range entries {
		switch key := e.Key(); {
		case key == "user.name":
			r.name = e.Value
		case key == "user.email":
			r.email = e.Value
		case key == "core.hookspath":
			r.HooksPath = e.Value
		case e.Section == "filter" && e.Subsection == "lfs":
			r.lfs = true
		case key == "include.path", e.Section == "includeif" && e.Name == "path" && r.holds(e.Subsection, file):
			included := r.dirs.Expand(e.Value)
			if !filepath.IsAbs(included) {
				included = filepath.Join(filepath.Dir(file), included)
			}
			r.read(included)
		}
	}
}

// holds evaluates a gitdir condition, with which people keep a second address
// for work. Conditions of other kinds never hold.
func (r *gitReader) holds(condition, file string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return false
	}
	switch pattern = r.dirs.Expand(pattern); {
	case strings.HasPrefix(pattern, "./"):
		pattern = filepath.Dir(file) + pattern[1:]
	case !filepath.IsAbs(pattern):
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	dir := r.gitDir()
	if kind == "gitdir/i" {
		pattern, dir = strings.ToLower(pattern), strings.ToLower(dir)
	}
	return dir != "" && matchSteps(strings.Split(pattern, "/"), strings.Split(dir, "/"))
}

// matchSteps matches a path against a glob in which ** spans directories.
func matchSteps(pattern, steps []string) bool {
	reached := make([]bool, len(steps)+1) // the prefixes of steps that match so far
	reached[0] = true
	for _, glob := range pattern {
		next := make([]bool, len(reached))
		for i := range next {
			if glob == "**" {
				next[i] = reached[i] || i > 0 && next[i-1]
			} else if i > 0 && reached[i-1] {
				next[i], _ = path.Match(glob, steps[i-1])
			}
		}
		reached = next
	}
	return reached[len(steps)]
}
