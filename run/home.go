package run

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

// home fills the jail's HOME with what every command needs, and with --keep puts
// it on disk.
type home struct {
	idle
	kept     *keptHome // nil unless this run may change one
	provider *creds.Provider
	warn     func(error)
}

func (h *home) plan(d *draft) error {
	h.provider, h.warn = d.provider, d.warn
	if d.cfg.Keep {
		if err := h.keep(d); err != nil {
			return err
		}
	}
	seedGit(d)
	return nil
}

func (h *home) keep(d *draft) error {
	if d.cfg.Name == "" {
		return hint.With(errors.New("--keep needs a name to keep HOME under"), "add --name NAME")
	}
	dir := KeptHomePath(d.dirs, d.cfg.Name)
	if !d.dry {
		var err error
		if h.kept, err = openKeptHome(d.dirs, d.cfg.Name); err != nil {
			return err
		}
		dir, d.kept = h.kept.dir, h.kept
		d.withView = append(d.withView, func(view *rootfs.View) error {
			return h.kept.unusable(h.kept.makeRoom(d.root.Home(), view.MadeInHome(), d.warn))
		})
	}
	d.note("home", "kept in "+dir)
	d.root.KeepHome(dir)
	h.keepSpareHome(d, dir)
	if d.provider == nil {
		return nil
	}
	for _, name := range d.provider.CredentialDirs {
		d.root.Seed(rootfs.Entry{Kind: rootfs.Tmpfs, Path: name, Writable: true, Why: "where a credential may be left, and so not kept"})
	}
	for _, name := range d.provider.ConversationDirs {
		if h.kept != nil {
			if err := h.kept.root.MkdirAll(name, 0o700); err != nil {
				return h.kept.unusable(err)
			}
		}
		d.root.Seed(keptEntry(name, filepath.Join(dir, name)))
	}
	return nil
}

func keptEntry(path, source string) rootfs.Entry {
	return rootfs.Entry{Kind: rootfs.Bind, Path: path, Source: source, Writable: true, Ours: true, Why: "the kept HOME"}
}

// keepSpareHome keeps the paths true that were stored in the HOME at dir while it lay at
// rootfs.SpareHome: in a script's #! line, say, or a CLI's index of its conversations.
func (h *home) keepSpareHome(d *draft, dir string) {
	switch {
	case d.root.Home() == rootfs.SpareHome:
	case d.workspace == "" && h.kept != nil && h.kept.wasAtSpareHome:
		// A CLI knows its conversations by the real path of the directory that they began in.
		d.root.Add(keptEntry(rootfs.SpareHome, dir))
		d.dir = rootfs.SpareHome
		d.setenv("PWD", d.dir)
	default:
		d.root.Add(rootfs.Entry{Kind: rootfs.Link, Path: rootfs.SpareHome, Source: d.root.Home(), Why: "another name for the kept HOME"})
	}
}

// seed puts e at its Path, which is relative to HOME, unless a grant is there. In a kept
// HOME, a file of settings keeps the choices that earlier jails made in it.
func (d *draft) seed(e rootfs.Entry) {
	if _, isSettings := settingsFormat(e.Path); isSettings && e.Kind == rootfs.File {
		d.seedMerged(e, mergeSettings)
	} else {
		d.root.Seed(e)
	}
}

// seedMerged is seed for a file that combine knows how to merge.
func (d *draft) seedMerged(e rootfs.Entry, combine mergeFunc) {
	if d.kept != nil && !d.root.GrantedInHome(e.Path) {
		e.Data = d.kept.merge(e.Path, e.Data, combine, d.warn)
	}
	d.root.Seed(e)
}

func (h *home) finish(result *Result) {
	if h.kept == nil {
		return
	}
	defer h.kept.root.Close()
	if errors.Is(result.Err, unix.EISDIR) && hint.Of(result.Err) == "" {
		result.Err = hint.With(result.Err, "an earlier run left that directory in the kept HOME: move it out of "+h.kept.dir+", or start anew with: swarph-jail gc "+h.kept.name)
	}
	if err := h.kept.tidy(); err != nil {
		h.warn(fmt.Errorf("cannot tidy the kept HOME: %w", err))
	}
	if result.Ran {
		h.kept.saveSeeds(h.warn)
	}
	if h.provider != nil { // someone may have signed in, inside a jail that had no login
		_ = h.kept.root.Remove(path.Join(h.provider.Dir, h.provider.AuthFile))
	}
}
