package run

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// besideWorkspace saves what a jail wrote next to a workspace that lies directly in HOME,
// or in a hidden directory there. That parent cannot be read-only as others are, and is
// gone after the run.
type besideWorkspace struct {
	idle
	parent  string   // "" if nothing can vanish
	dir     *os.Root // the jail's own, which stays readable after the jail has ended
	before  []string
	archive string
	warn    func(error)
}

func (b *besideWorkspace) plan(d *draft) error {
	parent := path.Dir(d.workspace)
	if !d.cfg.Keep && !d.cfg.Untrusted && holdsWork(parent, d.root.Home()) && !place.WithinAny(parent, slices.Collect(maps.Keys(d.grants()))) {
		b.parent, b.warn = parent, d.warn
		b.archive = liveness.At(d.dirs.JailState()).Path(d.id, liveness.Beside)
	}
	return nil
}

// holdsWork reports whether dir is a writable part of the jail's HOME that programs do not
// fill with their own files.
func holdsWork(dir, home string) bool {
	name, hidden := strings.CutPrefix(dir, home+"/.")
	return dir == home || hidden && !slices.Contains([]string{"cache", "config", "local", "local/share", "local/state"}, name)
}

func (b *besideWorkspace) beforeStart(jail *sandbox.Jail) (err error) {
	if b.parent == "" {
		return nil
	}
	if err := jail.Built(); err != nil {
		return err
	}
	if b.dir, err = os.OpenRoot(proc.Path(jail.PID(), "root") + b.parent); err != nil {
		return fmt.Errorf("cannot open the jail's HOME: %w", err)
	}
	b.before = b.names()
	return nil
}

// names leaves out what programs keep for themselves: hidden names, and GOPATH.
func (b *besideWorkspace) names() []string {
	const most = 10000
	dir, err := b.dir.Open(".")
	if err != nil { // the jail has made it unreadable
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(most) // the error is the end
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name[0] == '.' || name == "go" })
}

func (b *besideWorkspace) finish(*Result) {
	if b.dir == nil {
		return
	}
	defer b.dir.Close()
	names := slices.DeleteFunc(b.names(), func(name string) bool { return slices.Contains(b.before, name) })
	if len(names) == 0 {
		return
	}
	written := fmt.Errorf("written beside the workspace, in the jail's own %s: %s", b.parent, firstOf(names))
	const next = "have the command write inside the workspace, or make the directory first and pass it to --rw"
	if err := saveArchive(b.archive, b.dir, names); err != nil {
		b.warn(hint.With(fmt.Errorf("%w; it is lost: %w", written, err), next))
	} else {
		b.warn(hint.With(written, "to have it, unchecked: tar -xf "+hostile.Quote(b.archive)+"; next time, "+next))
	}
}
