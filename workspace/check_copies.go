package workspace

import (
	"bytes"
	"cmp"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// landCopies sorts the changes to the private copies, all of which are the jail's.
func (c *checker) landCopies() {
	for i, private := range c.copies {
		if !c.grants.writable(private.of) {
			continue
		}
		switch path := filepath.Join(c.copiesDir(), strconv.Itoa(i)); private.kind {
		case copyOfConfig:
			c.landConfig(path, private)
		case copyOfHooks:
			c.landHooks(path, private)
		case copyOfWorktrees:
			c.landWorktrees(path, private)
		case copyOfFetchLog:
		}
	}
}

func (c *checker) landConfig(path string, private privateCopy) {
	was, is := []byte(strings.Join(private.had, "")), readNode(path)
	if len(is.data) == 0 || is.isLink() || bytes.Equal(is.data, was) { // no git leaves it so
		return
	}
	if !bytes.Contains(is.data, []byte(keepReflogs)) { // git rewrote the copy from the host's file, while that was uncovered
		was = bytes.TrimSuffix(was, []byte(keepReflogs))
	}
	changes, _ := configedit.Diff(was, is.data) // what git could not parse has nothing to keep
	var lands, held []configedit.Change
	for _, change := range changes {
		if c.onlyRespells(private.of, change) {
			continue
		}
		if change.Lands() || c.movesCheckout(private.of, change) || c.approved.has(settingDigest(private.of, change)) {
			lands = append(lands, change)
		} else {
			held = append(held, change)
		}
	}
	if c.noteRemotes(private.of, lands); len(lands) > 0 && !c.unfinished {
		var conflicts []configedit.Change
		err := c.w.editConfig(private.of, func(data []byte) (out []byte, err error) {
			out, conflicts, err = configedit.Apply(data, lands)
			return out, err
		})
		if err != nil {
			conflicts = lands
		}
		if len(conflicts) > 0 {
			c.hold(heldSettings(private.of, conflicts, "it could not be merged with the host's file"))
		}
	}
	if len(held) > 0 {
		c.hold(heldSettings(private.of, held, settingsReason(held)))
	}
}

// onlyRespells reports whether a change gives another path to the same hooks, as an
// agent does when it adds a worktree.
func (c *checker) onlyRespells(config string, change configedit.Change) bool {
	if change.Key() != "core.hookspath" || len(change.Was) != 1 || len(change.Is) != 1 {
		return false
	}
	return slices.ContainsFunc(c.scope.Known, func(r preflight.Repository) bool {
		return r.CommonDir == filepath.Dir(config) && filepath.Join(r.WorkTree, change.Was[0]) == change.Is[0]
	})
}

// movesCheckout reports whether a change to core.worktree is that of git mv or git
// submodule deinit.
func (c *checker) movesCheckout(config string, change configedit.Change) bool {
	if change.Key() != worktreeKey || len(change.Is) > 1 {
		return false
	}
	if len(change.Is) == 0 {
		return true
	}
	route, err := preflight.Follow(filepath.Dir(config), change.Is[0])
	if err != nil || !c.grants.writable(route.End) {
		return false
	}
	r, err := preflight.Discover(route.End)
	return err == nil && r.WorkTree == route.End && r.GitDir == filepath.Dir(config)
}

func (c *checker) landHooks(dir string, private privateCopy) {
	for _, name := range listNames(dir) {
		is, path := readNode(filepath.Join(dir, name)), filepath.Join(private.of, name)
		if !is.exists() || strings.HasSuffix(name, ".sample") || slices.Contains(private.had, name+"/"+is.digest) || slices.Contains(private.had, name+"/") {
			continue
		}
		host := readNode(path)
		h := Held{Path: path, Mode: is.mode, Data: is.data, Left: host.digest, Digests: c.approvals(path, []autorun.Item{{Value: is.digest}})}
		h.Reason = "run by " + cmp.Or(preflight.HookTrigger(name), "a hook")
		switch {
		case host.digest == is.digest:
		case host.mode == 0 && !is.isLink() && (preflight.IsLFSHook(name, is.data) || c.approved.has(h.Digests[0])):
			c.reportError(h, c.w.put(path, is))
		default:
			c.hold(h)
		}
	}
}

// landWorktrees copies the records of the worktrees that the jail added in the
// workspace. The survey then judges them.
func (c *checker) landWorktrees(dir string, private privateCopy) {
	for _, name := range listNames(dir) {
		from, to := filepath.Join(dir, name), filepath.Join(private.of, name)
		if slices.Contains(private.had, name) && kindOf(from) != unix.S_IFDIR || c.grants[to] {
			continue
		}
		back := readNode(from + "/gitdir")
		route, err := preflight.Follow(to, strings.TrimSpace(string(back.data)))
		pointer := route.End
		if err != nil || !back.exists() || filepath.Base(pointer) != ".git" || kindOf(pointer) != unix.S_IFREG || !c.reach.writable(pointer) {
			continue // it went with the jail's /tmp
		}
		if kindOf(to) != 0 && readNode(to+"/gitdir").digest != back.digest { // the host has taken the name
			to += "-" + c.run
			err = c.w.put(pointer, newContent([]byte("gitdir: "+to+"\n"), 0o644))
		}
		c.reach[to] = true
		if err = cmp.Or(err, c.copyTree(from, to)); err != nil {
			c.unfinished = true
			c.reportError(Held{Path: to, Reason: "the record of a new worktree cannot be kept"}, err)
		}
	}
}

func listNames(dir string) (names []string) {
	_ = nolink.List(dir, func(name string) bool { names = append(names, name); return false }, nil) // as many as can be read
	slices.Sort(names)
	return names
}

// copyTree copies the directories and regular files that are not at to already.
func (c *checker) copyTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch target := to + path[len(from):]; {
		case err != nil || kindOf(target) != 0:
			return nil //nolint:nilerr // git could not read it either
		case entry.IsDir():
			return c.w.Mkdir(target, lstat(path).Mode)
		default:
			data, err := readRegular(path, gitindex.MaxSize)
			if err != nil {
				return nil //nolint:nilerr // git writes no such file
			}
			return c.w.Write(target, lstat(path).Mode, bytes.NewReader(data), 0)
		}
	})
}
