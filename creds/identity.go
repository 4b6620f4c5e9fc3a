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

// maxConfigs bounds the files that one identity is read from.
const maxConfigs = 256

// GitConfig returns a jail's ~/.gitconfig: the name and e-mail address from the
// operator's config, git-lfs's filter if they use it, and no credential helper.
// gitDir, which is called only for an includeIf, returns the workspace's git
// directory or "".
func GitConfig(op Operator, gitDir func() string) []byte {
	id := readIdentity(op, gitDir)
	file := gitconfig.Append(nil, gitconfig.Entry{Section: "user", Name: "name", Value: cmp.Or(id.name, droneName)})
	file = gitconfig.Append(file, gitconfig.Entry{Section: "user", Name: "email", Value: cmp.Or(id.email, droneEmail)})
	if id.lfs { // without it, large files show as changed and are committed whole
		file = append(file, lfsFilter...)
	}
	return gitconfig.Append(file, gitconfig.Entry{Section: "credential", Name: "helper"})
}

// HooksPath returns core.hooksPath from the operator's own config, or "". gitDir
// is as for GitConfig.
func HooksPath(op Operator, gitDir func() string) string { return readIdentity(op, gitDir).hooksPath }

func readIdentity(op Operator, gitDir func() string) identity {
	id := identity{dirs: place.Dirs{Home: op.Home}, gitDir: gitDir}
	if op.Getenv("GIT_CONFIG_NOSYSTEM") == "" {
		id.read(cmp.Or(op.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	}
	if global := op.Getenv("GIT_CONFIG_GLOBAL"); filepath.IsAbs(global) {
		id.read(global)
	} else {
		xdg := op.Getenv("XDG_CONFIG_HOME")
		if !filepath.IsAbs(xdg) {
			xdg = op.Home + "/.config"
		}
		id.read(xdg + "/git/config")
		id.read(op.Home + "/.gitconfig")
	}
	return id
}

type identity struct {
	hooksPath   string
	name, email string
	lfs         bool
	dirs        place.Dirs
	gitDir      func() string
	files       int
	open        []string // includes can form a cycle
}

// read takes what it can from file: a missing or broken config stops no launch.
func (id *identity) read(file string) {
	if id.files++; id.files > maxConfigs || slices.Contains(id.open, file) {
		return
	}
	id.open = append(id.open, file)
	defer func() { id.open = id.open[:len(id.open)-1] }()
	data, err := hostile.ReadFile(file, gitconfig.MaxSize)
	if err != nil {
		return
	}
	entries, _ := gitconfig.Parse(data)
	for _, e := range entries {
		switch key := e.Key(); {
		case key == "user.name":
			id.name = e.Value
		case key == "user.email":
			id.email = e.Value
		case key == "core.hookspath":
			id.hooksPath = e.Value
		case e.Section == "filter" && e.Subsection == "lfs":
			id.lfs = true
		case key == "include.path", e.Section == "includeif" && e.Name == "path" && id.holds(e.Subsection, file):
			included := id.dirs.Expand(e.Value)
			if !filepath.IsAbs(included) {
				included = filepath.Join(filepath.Dir(file), included)
			}
			id.read(included)
		}
	}
}

// holds evaluates a gitdir condition, with which people keep a second address
// for work. Conditions of other kinds never hold.
func (id *identity) holds(condition, file string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if kind != "gitdir" && kind != "gitdir/i" {
		return false
	}
	switch pattern = id.dirs.Expand(pattern); {
	case strings.HasPrefix(pattern, "./"):
		pattern = filepath.Dir(file) + pattern[1:]
	case !filepath.IsAbs(pattern):
		pattern = "**/" + pattern
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += "**"
	}
	dir := id.gitDir()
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
