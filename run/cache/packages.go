package cache

import (
	"path"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// Packages is a directory that a package manager fills with hard links into its store on
// the host. A write to one of those would reach every project that has the same package.
type Packages struct {
	Dir string
	// marks are the paths that every install changes.
	marks []string
}

// FindPackages returns those of every project in a workspace.
func FindPackages(workspace *scan.Tree) (found []Packages) {
	for tree := range workspace.All() {
		dirs := slices.Clone(tree.IgnoredDirs)
		for _, d := range tree.Dirs {
			if name := path.Base(d.Path); name == "node_modules" || name == "site-packages" {
				dirs = append(dirs, d.Path)
			}
		}
		for _, dir := range dirs {
			found = append(found, packagesIn(tree.Dir+"/"+dir)...)
		}
	}
	return found
}

// packagesIn looks no deeper into dir than the package managers' own layouts go.
func packagesIn(dir string) (found []Packages) {
	switch path.Base(dir) {
	case "node_modules":
		return nodePackages(dir)
	case "__pycache__": // there may be thousands
		return nil
	case "site-packages":
		return []Packages{{dir, []string{dir}}}
	case "lib": // of an environment that ignores its own contents, as uv's do
		return pythonPackages(path.Dir(dir))
	case ".tox", ".nox", ".pixi", "envs":
		for _, sub := range subdirectories(dir) {
			found = append(found, packagesIn(sub)...)
		}
		return found
	}
	return pythonPackages(dir)
}

func nodePackages(dir string) []Packages {
	if pnpm := dir + "/.pnpm"; exists(pnpm) {
		return []Packages{{pnpm, []string{pnpm, dir + "/.modules.yaml"}}}
	}
	// These tell of bun, Deno, Yarn and a hoisting pnpm. npm copies.
	marks := []string{path.Dir(dir) + "/bun.lock", path.Dir(dir) + "/bun.lockb", dir + "/.deno", dir + "/.yarn-state.yml", dir + "/.modules.yaml"}
	if !slices.ContainsFunc(marks, exists) {
		return nil
	}
	return []Packages{{dir, append(marks, dir, dir+"/.bun")}}
}

// pythonPackages returns env if it is an environment of Python's or conda's.
func pythonPackages(env string) []Packages {
	if exists(env + "/conda-meta") {
		return []Packages{{env, []string{env + "/conda-meta"}}}
	}
	if !exists(env + "/pyvenv.cfg") {
		return nil
	}
	var marks []string
	for _, python := range subdirectories(env + "/lib") {
		marks = append(marks, python+"/site-packages")
	}
	return []Packages{{env, marks}}
}

func subdirectories(dir string) (paths []string) {
	_ = nolink.List(dir, anyName, func(name string, st *unix.Stat_t) { // it may be gone
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			paths = append(paths, dir+"/"+name)
		}
	})
	return paths
}

func anyName(string) bool { return true }

func exists(path string) bool {
	_, err := nolink.Lstat(path)
	return err == nil
}
