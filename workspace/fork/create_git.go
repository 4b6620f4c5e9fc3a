package fork

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

const lfsDir = "lfs/objects"

// removeTokens gives a stand-in to each file of git's settings that holds a token.
func (c *creation) removeTokens() {
	scope := preflight.Scope{
		Dirs: []string{c.Scan.Dir}, Home: c.Scan.Home, OffLimits: c.fork.store.dir, IndexesSince: preflight.Never, Partial: &preflight.Partial{},
	}
	for tree := range c.Tree.All() {
		scope.Partial.Dirs = append(scope.Partial.Dirs, tree.Dir)
	}
	for _, config := range scope.Survey().Configs {
		c.removeTokensFrom(config.Route.End, config.Data)
	}
}

func (c *creation) removeTokensFrom(path string, data []byte) {
	if clean, secret := configedit.WithoutSecrets(data); secret {
		c.standIns[path] = clean
	}
}

// copyRepositories copies the git directories, without their objects. If the host has
// committed since the scan, the index would undo that commit, so it scans again.
func (c *creation) copyRepositories() (err error) {
	const tries = 8
	for try := 1; ; try++ {
		if err := c.copyGitDirs(); err != nil || try == tries || c.indexesUnchanged() && c.tablesWhole() {
			return err
		}
		time.Sleep(time.Duration(try) * 5 * time.Millisecond)
		if c.Tree, err = scan.Walk(c.Scan); err != nil {
			return err
		}
		if err := cmp.Or(store.RemoveTree(c.fork.path(treeDir)), store.RemoveTree(c.fork.path(gitDir))); err != nil {
			return err
		}
	}
}

func (c *creation) indexesUnchanged() bool {
	for tree := range c.Tree.All() {
		if tree.Index != nil {
			_, lockErr := nolink.Lstat(tree.Repo.GitDir + "/index.lock")
			if st, _ := nolink.Lstat(tree.Repo.GitDir + "/index"); lockErr == nil || st.Mtim.Nano() != tree.Index.Modified {
				return false
			}
		}
	}
	return true
}

// tablesWhole is false if the host's git replaced a reftable's files while they were copied.
func (c *creation) tablesWhole() bool {
	return !slices.ContainsFunc(c.gitDirs, func(d *directory) bool {
		if filepath.Base(d.path) != "reftable" {
			return false
		}
		dir := c.fork.private(d.path)
		list, _ := hostile.ReadResolved(dir+"/tables.list", 1<<20) // git replaces it in one step
		return slices.ContainsFunc(strings.Fields(string(list)), func(table string) bool { return unix.Access(dir+"/"+table, unix.F_OK) != nil })
	})
}

func (c *creation) copyGitDirs() error {
	f := c.fork
	f.Checkouts, f.Borrowed, c.gitDirs = nil, nil, nil
	var repos []preflight.Repository
	for tree := range c.Tree.All() {
		r := tree.Repo
		if r.GitDir == "" || f.private(r.CommonDir) == "" || c.inSecretDir(r.CommonDir) || c.inSecretDir(tree.Dir+"/.git") || !utf8.ValidString(r.WorkTree+r.GitDir) {
			continue
		}
		if repos = append(repos, r); !slices.Contains(f.Borrowed, r.CommonDir) {
			if err := c.copyGitDir(r.CommonDir); err != nil {
				return err
			}
		}
	}
	for _, r := range repos {
		checkout := Checkout{Repository: r, HashSize: gitdb.HashSize(r.CommonDir)}
		checkout.Branch, checkout.Tips = f.readRefs(r)
		f.Checkouts = append(f.Checkouts, checkout)
	}
	return nil
}

// readRefs returns the branch and the tips of f's copy of r. What cannot be read is
// lost to git too.
func (f *Fork) readRefs(r preflight.Repository) (branch string, tips map[string]gitdb.ID) {
	own, _ := gitdb.ReadWorktreeRefs(f.private(r.GitDir), f.private(r.CommonDir))
	tips, _ = history.Tips(f.private(r.GitDir), f.private(r.CommonDir))
	return own["HEAD"].Target, tips
}

// copyGitDir also copies those of the submodules, which lie inside.
func (c *creation) copyGitDir(top string) error {
	const most = 2_000_000
	dirs := c.list(top, most, c.wantedInGitDir)
	if dirs == nil {
		return errors.New(top + " has too many files")
	}
	var common []string
	for _, d := range dirs {
		if isGitDir(d.path) {
			common = append(common, d.path)
		}
		for _, it := range d.items {
			if it.name == "config" || it.name == "config.worktree" {
				data, _ := hostile.ReadResolved(d.path+"/"+it.name, gitconfig.MaxSize)
				c.removeTokensFrom(d.path+"/"+it.name, data)
			}
		}
	}
	// Git packs a ref before it removes its file, so the packed ones come last.
	var packed []*directory
	for _, dir := range common {
		packed = append(packed, &directory{path: dir, items: []item{{name: "packed-refs", mode: unix.S_IFREG}}})
	}
	if err := cmp.Or(c.copy(dirs, c.fork.private), c.copy(packed, c.fork.private)); err != nil {
		return err
	}
	c.gitDirs, c.fork.Borrowed = append(c.gitDirs, dirs...), append(c.fork.Borrowed, common...)
	for _, dir := range common {
		objects := c.fork.private(dir) + "/objects"
		if err := cmp.Or(os.MkdirAll(objects+"/info", 0o755), os.Mkdir(objects+"/pack", 0o755), os.WriteFile(objects+"/info/alternates", alternates(dir), 0o644)); err != nil {
			return err
		}
	}
	return nil
}

// alternates returns the list of where a fork's git finds the objects of commonDir.
// What that borrows in turn can be reached only if it is granted, as in any jail.
func alternates(commonDir string) []byte {
	inherited, _ := hostile.ReadResolved(commonDir+"/objects/info/alternates", 1<<20) // there is rarely one
	return append([]byte(borrowedPath(commonDir)+"\n"), inherited...)
}

func isGitDir(dir string) bool {
	head, _ := nolink.Lstat(dir + "/HEAD")
	if head.Mode == 0 {
		return false
	}
	objects, _ := nolink.Lstat(dir + "/objects")
	config, _ := nolink.Lstat(dir + "/config")
	return objects.Mode != 0 && config.Mode&unix.S_IFMT == unix.S_IFREG && !strings.Contains(dir+"/", "/refs/heads/")
}

func (c *creation) wantedInGitDir(dir, name string) bool {
	switch name {
	case "objects", "packed-refs", "lfs", "annex", "gc.pid", "gc.log":
		return !isGitDir(dir)
	case "FETCH_HEAD": // it names URLs
		return false
	}
	if filepath.Base(dir) == "worktrees" && isGitDir(filepath.Dir(dir)) { // the others' files are not in the fork
		link, _ := hostile.ReadResolved(dir+"/"+name+"/gitdir", unix.PathMax)
		path := strings.TrimSpace(string(link))
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, name, path)
		}
		return place.Within(c.Scan.Repo.GitDir, dir+"/"+name) || place.Within(path, c.Scan.Dir)
	}
	return !strings.HasSuffix(name, ".lock") && !strings.HasSuffix(name, ".sample")
}

// borrowObjects comes after the refs and the index, so it has all that they name.
func (c *creation) borrowObjects() error {
	for _, dir := range c.fork.Borrowed {
		tooLarge, err := restore.At(c.fork.store.dir).Lend(dir, c.fork.path(""))
		if err != nil {
			return err
		}
		c.mu.Lock()
		c.unreadable = append(c.unreadable, tooLarge...)
		c.mu.Unlock()
	}
	return nil
}

// writeIndexes tells each index of the copies of its files, or git would hash them all again.
func (c *creation) writeIndexes() error {
	for _, tree := range c.trees {
		if tree.Index == nil || tree.Index.Modified == 0 || !slices.Contains(c.fork.Borrowed, tree.Repo.CommonDir) {
			continue
		}
		index := *tree.Index
		index.Entries = slices.Clone(index.Entries)
		for i, it := range tree.items {
			if it != nil && it.mode != 0 && it.intact && tree.Files[i].State == scan.Clean {
				e := index.Find(tree.Files[i].Path)
				e.Changed, e.Inode, e.UID, e.GID = it.stamp.changed, uint32(it.stamp.inode), uint32(c.UID), uint32(c.GID)
			}
		}
		path := c.fork.private(tree.Repo.GitDir) + "/index"
		_ = os.Remove(path) // it may be a link, or not be there
		if err := os.WriteFile(path, index.Encode(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
