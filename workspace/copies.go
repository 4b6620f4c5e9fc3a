package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

// A privateCopy is what a jail has in place of a part of a git directory. It lies
// in the state folder, so that the check finds it even after a crash.
type privateCopy struct {
	kind copyKind
	of   string // the host's path
	// had is what the copy started with: a config's text, NAME/DIGEST for each
	// hook, or the name of each worktree's record.
	had []string
}

type copyKind string

const (
	copyOfConfig    copyKind = "config"
	copyOfFetchLog  copyKind = "fetch"
	copyOfHooks     copyKind = "hooks"
	copyOfWorktrees copyKind = "worktrees"
)

func (c privateCopy) isDir() bool { return c.kind == copyOfHooks || c.kind == copyOfWorktrees }

// copiesInJail is where a jail has its copies of files. Git locks and renames
// beside a link's target, so they can be written where a bind could not.
const copiesInJail = rootfs.Private + "/git"

// copiesDir holds a run's copies.
func (b *baseline) copiesDir() string { return filepath.Join(b.realStateDir(), "private", b.run) }

func (b *baseline) realStateDir() string {
	if b.resolvedStateDir == "" {
		b.resolvedStateDir = realPath(b.stateDir)
	}
	return b.resolvedStateDir
}

// mountCopy puts c in place of the host's file or directory.
func (g *Guard) mountCopy(c privateCopy, why string) {
	b, name := g.baseline, "/"+strconv.Itoa(len(g.baseline.copies))
	if c.isDir() {
		g.mount(rootfs.Entry{Kind: rootfs.Bind, Path: c.of, Source: b.copiesDir() + name, Writable: true, Ours: true, Why: why})
	} else {
		if !slices.ContainsFunc(b.copies, func(other privateCopy) bool { return !other.isDir() }) {
			g.Entries = append(g.Entries, rootfs.Entry{Kind: rootfs.Bind, Path: copiesInJail, Source: b.copiesDir(), Writable: true, Ours: true, Why: "for private copies of git's files"})
		}
		g.mount(rootfs.Entry{Kind: rootfs.Cover, Path: c.of, Source: copiesInJail + name, Why: why})
		g.Entries = append(g.Entries, rootfs.Entry{Kind: rootfs.File, Path: copiesInJail + name, Data: []byte(strings.Join(c.had, "")), Why: "the copy of " + c.of})
	}
	b.copies = append(b.copies, c)
}

// createCopies makes the directories, which the jail's PID 1 fills.
func (b *baseline) createCopies() error {
	if len(b.copies) == 0 {
		return nil
	}
	dir := b.copiesDir()
	err := os.MkdirAll(dir, 0o700)
	for i, c := range b.copies {
		if err == nil && c.isDir() {
			err = os.Mkdir(filepath.Join(dir, strconv.Itoa(i)), 0o700)
		}
	}
	return err
}

func (b *baseline) removeCopies() {
	if len(b.copies) > 0 {
		_ = store.RemoveTree(b.copiesDir()) // a jail's leftovers are no reason to fail
	}
}
