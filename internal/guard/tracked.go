package guard

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

const maxTrackedMounts = 2000

// trackedFiles shows, read-only, the tracked files of r that lie outside the
// zones. Without them git would take them for deleted. Their history is in
// sight anyway, but untracked files, such as a neighbour's .env, are not.
func trackedFiles(r preflight.Repository, zones Zones) ([]rootfs.Entry, error) {
	t := tree{zones: zones, tracked: map[string]bool{filepath.Join(r.WorkTree, ".git"): false}}
	err := r.Tracked(func(name []byte) {
		path := filepath.Join(r.WorkTree, string(name))
		t.tracked[path] = false
		for dir := filepath.Dir(path); len(dir) > len(r.WorkTree) && !t.tracked[dir]; dir = filepath.Dir(dir) {
			t.tracked[dir] = true
		}
	})
	var entries []rootfs.Entry
	if err == nil {
		entries, _, err = t.show(r.WorkTree)
	}
	if err == nil && len(entries) > maxTrackedMounts {
		err = errors.New("tracked and untracked files are too finely mixed")
	}
	return entries, hint.With(wrap("cannot show git the rest of "+r.WorkTree, err),
		"start at the top of the repository, or show all of it, untracked files too: --ro "+hostile.Quote(r.WorkTree))
}

func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}

type tree struct {
	zones   Zones
	tracked map[string]bool // true for a directory with tracked files in it
}

// show returns the entries for what is in dir. If whole, they go on top of a
// bind of dir, which holds no untracked file; otherwise in an empty directory.
func (t tree) show(dir string) (entries []rootfs.Entry, whole bool, err error) {
	const why = "a tracked part of the workspace's repository"
	children, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) {
		return nil, false, nil
	}
	var singly, masks []rootfs.Entry
	whole = !t.leadsToZone(dir)
	for _, child := range children {
		path := filepath.Join(dir, child.Name())
		bind := rootfs.Entry{Kind: rootfs.Bind, Path: path, Source: path, Owned: true, Why: why}
		mask := rootfs.Entry{Kind: rootfs.Tmpfs, Path: path, Why: "empty, but for tracked files"}
		holdsTracked, tracked := t.tracked[path]
		switch _, isZone := t.zones[path]; {
		case isZone:
		case child.IsDir() && holdsTracked:
			below, wholeBelow, errBelow := t.show(path)
			if entries, err = append(entries, below...), cmp.Or(err, errBelow); wholeBelow {
				singly = append(singly, bind)
			} else {
				masks = append(masks, mask)
			}
		case child.IsDir():
			if masks = append(masks, mask); tracked { // a submodule, which looks as if not checked out
				singly = append(singly, rootfs.Entry{Kind: rootfs.Dir, Path: path, Why: why})
			}
		case tracked && child.Type().IsRegular():
			singly = append(singly, bind)
		case tracked && child.Type() == fs.ModeSymlink:
			if target, err := os.Readlink(path); err == nil {
				singly = append(singly, rootfs.Entry{Kind: rootfs.Link, Path: path, Source: target, Why: why})
			}
		default:
			whole = false
		}
	}
	if whole {
		return append(entries, masks...), true, err
	}
	return append(entries, singly...), false, err
}

func (t tree) leadsToZone(dir string) bool {
	for zone := range t.zones {
		if place.Within(zone, dir) {
			return true
		}
	}
	return false
}
