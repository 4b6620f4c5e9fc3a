package secrets

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// considerIgnored searches the ignored directories that are named for secrets. Most
// others hold builds and packages, which are too large to walk at each launch.
func (f *finder) considerIgnored(t *scan.Tree) error {
	for _, dir := range t.IgnoredDirs {
		name := strings.ToLower(strings.TrimPrefix(path.Base(dir), "."))
		if !oneOf(name, "secret", "secrets", "credentials", "creds", "private", "keys", "cert", "certs", "certificates", "ssl", "tls", "ssh") {
			continue
		}
		if err := f.considerBelow(t, dir); err != nil {
			return err
		}
	}
	return nil
}

// considerBelow passes over a repository, since no scan says what that tracks.
func (f *finder) considerBelow(t *scan.Tree, dir string) error {
	full := t.Dir + "/" + dir
	if full == f.StateDir || f.masked(full) {
		return nil
	}
	entries, err := list(full)
	if err != nil || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == ".git" }) {
		return err
	}
	for _, e := range entries {
		var st unix.Stat_t
		if e.IsDir() {
			if err := f.considerBelow(t, dir+"/"+e.Name()); err != nil {
				return err
			}
		} else if unix.Lstat(full+"/"+e.Name(), &st) == nil {
			f.consider(t, &scan.File{Path: dir + "/" + e.Name(), Mode: st.Mode, Size: st.Size, State: scan.Ignored})
		}
	}
	return nil
}
