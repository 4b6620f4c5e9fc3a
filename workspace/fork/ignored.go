package fork

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// IgnoredWrites names the ignored files and directories that the fork's newest run has
// written. A directory ends with a slash.
func (w *Work) IgnoredWrites() (written []string) {
	f := w.fork
	for _, c := range w.ignored {
		if f.writtenByLastRun(f.private(f.real(c.Path))) {
			written = append(written, string(c.Path))
		}
	}
	for _, tree := range w.trees {
		for _, dir := range tree.IgnoredDirs {
			if f.writtenByLastRun(tree.Dir + "/" + dir) {
				written = append(written, string(w.prefix(tree))+dir+"/")
			}
		}
	}
	slices.Sort(written)
	return written
}

// writtenByLastRun looks at path and below it. It goes by mtimes, which a copy keeps,
// though a mask does not.
func (f *Fork) writtenByLastRun(path string) (written bool) {
	var below []string
	look := func(path string, st *unix.Stat_t) {
		if st.Mode&unix.S_IFMT == unix.S_IFDIR {
			below = append(below, path)
		}
		written = written || st.Mtim.Nano() > f.LastBegan.UnixNano() && f.mayLand(Path(path[len(f.path(treeDir))+1:]))
	}
	if st, err := nolink.Lstat(path); err == nil {
		look(path, &st)
	}
	for i := 0; i < len(below) && !written; i++ {
		dir := below[i]
		_ = nolink.List(dir, func(string) bool { return true }, func(name string, st *unix.Stat_t) { look(dir+"/"+name, st) }) // what cannot be read is not named
	}
	return written
}
