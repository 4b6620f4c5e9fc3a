package undo

import (
	"fmt"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/mirror"
)

const (
	// withLFS has a version of a file that only .git/lfs holds.
	withLFS    = `git lfs install >/dev/null; git lfs track '*.bin' >/dev/null; write a.bin first; commit; write a.bin second; commit; `
	lfsObjects = `find .git/lfs/objects -type f -exec cksum {} + | sort`
)

func TestUndoBringsBackLFSObjects(t *testing.T) {
	for name, script := range map[string]string{
		"no .git":     `rm -rf .git`,
		"no files":    `find .git/lfs/objects -type f -delete`,
		"overwritten": `for f in .git/lfs/objects/*/*/*; do chmod u+w $f; printf X | dd of=$f conv=notrunc; done`,
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, withLFS, func(b bench) {
				b.host(`sleep 0.1`)
				b.jailed(`true`).Want(0)
				before := b.host(`write a.bin third; commit; write a.bin fourth; commit; ` + lfsObjects) // since the last restore point
				b.wreck(script)
				b.Jail("gc").Want(0)
				b.Jail("undo").Want(0, ".git/lfs/objects/")
				b.same(before, b.host(lfsObjects))
				b.same("third\n", b.host(`git checkout -q HEAD~; cat a.bin`))
			})
		})
	}
}

func TestALargeLFSObjectIsSharedAndVerified(t *testing.T) {
	b := newBench(rig.User(t), withLFS+fmt.Sprintf(`truncate -s %d b.bin; commit; git rm -q b.bin; commit`, mirror.MaxLFSCopied+1))
	before := b.host(lfsObjects)
	b.wreck(`rm -rf .git/lfs`)
	b.Jail("undo").Want(0)
	b.same(before, b.host(lfsObjects))

	// Either its blocks are shared and it comes back, or it is a hard link and is named as lost.
	b.wreck(`f=$(find .git/lfs/objects -size +1M); chmod u+w $f; printf X | dd of=$f conv=notrunc; rm $f`)
	if o := b.Jail("undo"); b.host(lfsObjects) != before {
		o.Want(0, "gone or damaged")
		b.same("", b.host(`find .git/lfs/objects -size +1M`))
	}
}

func TestWhatWasPrunedBeforeTheRunStaysAway(t *testing.T) {
	b := newBench(rig.User(t), withLFS+`sleep 0.1`)
	b.jailed(`true`).Want(0)
	b.host(`rm $(grep -rlx first .git/lfs/objects); sleep 2.1`)
	b.jailed(`rm file`).Want(0)
	b.Jail("undo").Want(0).Without("lfs")
}
