package secrets

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// considerIgnored searches the ignored directories that are named for secrets, and those
// directly in one that is, which is what a line like certs/* ignores. Most others hold
// builds and packages, which are too large to walk at each launch.
func (f *finder) considerIgnored(t *scan.Tree) error {
	for _, dir := range t.IgnoredDirs {
		if !namedForSecrets(dir) && !namedForSecrets(path.Dir(dir)) {
			continue
		}
		if err := f.considerBelow(t, dir); err != nil {
			return err
		}
	}
	return nil
}

func namedForSecrets(dir string) bool {
	name := strings.ToLower(strings.TrimPrefix(path.Base(dir), "."))
	return oneOf(name, "secret", "secrets", "credentials", "creds", "private", "keys", "cert", "certs", "certificates", "ssl", "tls", "ssh")
}

// considerBelow passes over packages, virtual environments and build caches, for their
// size, and over a repository, since no scan says what that tracks.
func (f *finder) considerBelow(t *scan.Tree, dir string) error {
	full := t.Dir + "/" + dir
	if full == f.StateDir || f.masked(full) || path.Base(dir) == "node_modules" {
		return nil
	}
	entries, err := list(full)
	if err != nil || slices.ContainsFunc(entries, func(e os.DirEntry) bool { return oneOf(e.Name(), ".git", "pyvenv.cfg", "CACHEDIR.TAG") }) {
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
