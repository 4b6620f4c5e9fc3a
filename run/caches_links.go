package run

import (
	"fmt"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/run/cache"
)

// hardLinks keeps a jail's writes to installed packages out of the host's stores. It comes
// before every other part that looks at the workspace's files.
type hardLinks struct{ idle }

func (hardLinks) plan(d *draft) error {
	if d.dry || d.workspace == "" || d.cfg.Untrusted || d.cfg.Fork { // a fork writes only copies
		return nil
	}
	tree, err := d.tree()
	if err != nil {
		return err
	}
	for _, p := range cache.FindPackages(tree) {
		if !isWritableByDefault(d, p.Dir) {
			continue
		}
		err := p.Unshare(d.dirs.JailState(), func(size int64) {
			d.scanned = nil      // the copies are other files
			if size >= 100<<20 { // enough to be felt
				d.warn(fmt.Errorf("replacing the hard links in %s with copies (%d MiB), so that the jail cannot change your other projects", p.Dir, size>>20))
			}
		})
		if err != nil {
			dir := hostile.Quote(p.Dir)
			return hint.With(fmt.Errorf("%s has hard links, through which a jail could change your other projects, and they cannot be replaced: %w", p.Dir, err),
				"pass --ro "+dir+" or --fork, or --rw "+dir+" to leave them as they are")
		}
	}
	return nil
}

// isWritableByDefault reports whether dir is writable as a part of the workspace, with no
// grant of its own.
func isWritableByDefault(d *draft, dir string) bool {
	for granted, writable := range d.grants() {
		if place.Within(dir, granted) && place.Within(granted, d.workspace) && (granted != d.workspace || !writable) {
			return false
		}
	}
	return place.Within(dir, d.workspace)
}
