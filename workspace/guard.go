package workspace

import (
	"cmp"
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// A Guard looks after one run.
type Guard struct {
	// Entries are what the jail is to see on top of its site.
	Entries []rootfs.Entry

	site     *Site
	baseline *baseline
	missing  []func() error // each makes something that Entries are mounted on or from
	remounts []string       // the Entries to mount again if the host renames over them

	pending *pending
	top     int // a descriptor of the workspace, to find it by if it is renamed
	locks   []*os.File
	checker *checker // nil until Check

	stopWatching func()
	held         []Report // by the watch
	watching     sync.WaitGroup
}

// NewGuard looks at the site as it is before the run. It changes nothing.
func NewGuard(site *Site, run string) (*Guard, error) {
	const tries = 5
	for try := 1; ; try++ {
		names := pendingNames(site.StateDir)
		g := &Guard{site: site, baseline: newBaseline(site, run), top: -1}
		survey := g.baseline.launchScope(site).Survey()
		if err := g.planMounts(survey); err != nil {
			return nil, err
		}
		g.baseline.record(site, survey)
		// A run that ended while we looked may have taken away what we saw.
		if g.baseline.inherit(findOlderRuns(site.StateDir, names), survey.Findings) || try == tries {
			return g, nil
		}
	}
}

// Begin must come before the jail is built. From then on, if this process dies,
// Resume finishes its work.
func (g *Guard) Begin() (err error) {
	b := g.baseline
	for _, create := range g.missing {
		if err := create(); err != nil && !nolink.Missing(err) { // the mount tells whether its place may be gone
			return fmt.Errorf("cannot guard the repository: %w", err)
		}
	}
	b.identifyMounted()
	if g.pending, err = createPending(g.site.StateDir, b); err != nil {
		return cannotStore(err)
	}
	if err := b.createPlaceholders(); err != nil { // only now, so that Resume removes them
		return fmt.Errorf("cannot guard the repository: %w", err)
	}
	if b.identifyMounted() { // the host's git removed a directory meanwhile
		err = g.pending.write(b)
	}
	if err = cmp.Or(err, b.createCopies()); err != nil {
		return cannotStore(err)
	}
	if g.site.Workspace != "" {
		if g.top, err = nolink.Hold(g.site.Workspace); err != nil {
			return err
		}
	}
	for _, path := range b.locks {
		lock, err := holdLock(path)
		if err != nil {
			return err
		}
		if lock != nil {
			g.locks = append(g.locks, lock)
		}
	}
	return nil
}

// identifyMounted notes which files the mounts lie on, and reports whether one has changed.
func (b *baseline) identifyMounted() (changed bool) {
	for path, before := range b.mounted {
		b.mounted[path] = identify(path)
		changed = changed || b.mounted[path] != before
	}
	return changed
}

func cannotStore(err error) error {
	return hint.With(fmt.Errorf("cannot store the workspace's state: %w", err), "make room in the state folder, as with swarph-jail gc")
}

// Check holds what the jail has left, if its command may have run. No jailed process
// may be left. The reports include those of the watch.
func (g *Guard) Check(ran bool) []Report {
	if g.stopWatching != nil {
		g.stopWatching()
	}
	for _, lock := range g.locks {
		releaseLock(lock)
	}
	if g.pending == nil {
		return nil
	}
	g.pending.jailEnded()
	g.checker = g.newChecker()
	if ran {
		g.checker.checkAll()
	}
	return append(g.held, g.checker.reports...)
}

// Close undoes Begin, and comes after Check. It changes none of the operator's files, so
// others may read those meanwhile.
func (g *Guard) Close() {
	if g.pending != nil {
		g.checker.cleanUp(g.pending.remove)
		g.pending.close()
		unix.Close(g.top)
	}
}

// cleanUp removes what the run needed, unless a later try at the check needs it too.
func (c *checker) cleanUp(removePending func()) {
	var placeholders sync.WaitGroup // removing a directory may wait for the disk
	placeholders.Go(c.removePlaceholders)
	if !c.unfinished {
		c.removeCopies()
	}
	placeholders.Wait()
	if !c.unfinished {
		removePending()
		c.removeFetchedList()
	}
}

func (g *Guard) newChecker() *checker {
	top, _ := os.Readlink(proc.FD(g.top)) // there may be no workspace
	return newChecker(g.baseline.movedTo(top))
}
