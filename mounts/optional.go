package mounts

import (
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
)

// optionalAround returns the destination of the nearest Optional mount that the last
// of list is, or lies in, or "".
func optionalAround(list []specs.Mount) string {
	for _, m := range slices.Backward(list) {
		if has(m, Optional) && place.Within(list[len(list)-1].Destination, m.Destination) {
			return m.Destination
		}
	}
	return ""
}

// takeBack unmounts top, which must not be seen without the missing mount below it.
func (r *Root) takeBack(top string, missing specs.Mount) error {
	if top == missing.Destination {
		return nil
	}
	dir, name, err := r.paths.parent(top, false)
	if err != nil {
		return err
	}
	if err := unix.Fchdir(dir); err != nil {
		return failed("chdir", top, err)
	}
	return failed("umount", top, unix.Unmount(name, unix.MNT_DETACH|unix.UMOUNT_NOFOLLOW))
}

// skip keeps in step a source that answers in the order of the list.
func skip(m specs.Mount, source Source) {
	if !FromHost(m) {
		return
	}
	if detached, err := source(m); err == nil {
		unix.Close(detached)
	}
}
