package workspace

import (
	"maps"
	"path/filepath"
	"slices"
)

// Grants are the host paths that a jail sees, each with whether it can write
// there. The longest that a path lies in decides.
type Grants map[string]bool

func (g Grants) lookup(path string) (writable, visible bool) {
	for ; len(path) > 1; path = filepath.Dir(path) {
		if writable, visible = g[path]; visible {
			break
		}
	}
	return writable, visible
}

func (g Grants) visible(path string) bool  { _, ok := g.lookup(path); return ok }
func (g Grants) writable(path string) bool { ok, _ := g.lookup(path); return ok }

func (g Grants) anyWritable() bool { return slices.Contains(slices.Collect(maps.Values(g)), true) }
