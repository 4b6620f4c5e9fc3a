package repos

import (
	"fmt"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
)

func TestOtherWorktreesSurviveAPrune(t *testing.T) {
	const prune = `git worktree prune 2>/dev/null`
	eachOperator(t, ``, func(_ *testing.T, b bench) {
		_, resume := b.paused(``, prune, "--no-guard")
		b.host(`git worktree add -q ../lost`).Want(0)
		resume().Want(0)
		b.host(`git -C ../lost status`).Want(128)

		_, resume = b.paused(``, prune)
		b.host(`git worktree add -q ../w; cd ../w; git -c sequence.editor='sed -i 1ibreak' rebase -qi -x true HEAD~`).Want(0)
		resume().Exactly("paused\n")
		b.host(`grep -x 'exec true' .git/worktrees/w/rebase-merge/git-rebase-todo; git -C ../w rebase --continue`).Want(0)

		b.in("~/w").jailed(`cd "$TOP/repo/.git"; ! (: >HEAD); ! (: >index); ! rm index`).Want(0)
		b.host(`git status --porcelain`).Exactly("")
	})
}

func TestANewWorktreeInsideTheWorkspaceIsNoFinding(t *testing.T) {
	const setup = `write .mcp.json '{"mcpServers":{"a":{"command":"./h/pre-commit"}}}'; write h/pre-commit '#!/bin/sh'; chmod +x h/pre-commit
		git config core.hooksPath h; commit`
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		_, resume := b.paused(``, ``)
		b.host(`git worktree add -q inner`).Want(0)
		resume().Exactly("paused\n")
	})
}

func TestTwentyJailsShareARepository(t *testing.T) {
	const (
		jails, rounds = 20, 3
		setup         = `git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git config reftable.lockTimeout -1
			for i in $(seq 20); do git worktree add -q ../w$i; done`
		work = `write "$NAME-$ROUND" x; commit; git rebase -q main; git worktree prune 2>/dev/null; git config color.ui auto || true`
		host = `i=0; until test -e ../stop; do
				i=$((i+1)); write main-$i x; commit; git worktree add -q ../h$i; git -C ../h$i push -qu origin h$i 2>/dev/null; echo $i >../last
			done`
	)
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		b := newBench(op, setup)
		busy := b.Start(b.Command("sh", "-c", gittest.Prelude+host))
		for round := range rounds {
			var running []*rig.Process
			for i := 1; i <= jails; i++ {
				name := fmt.Sprint("w", i)
				running = append(running, b.in("~/"+name).Background(runArgs(work, []string{"--env", "NAME=" + name, "--env", fmt.Sprint("ROUND=", round)})...))
			}
			for _, p := range running {
				p.Wait().Want(0).Without("swarph-jail:")
			}
		}
		b.Write("~/stop", "")
		busy.Wait().Want(0)
		b.host(`git fsck --no-dangling; git status --porcelain
			for i in $(seq $(cat ../last)); do git -C ../h$i status --porcelain; test $(git rev-parse h$i) = $(git -C ../origin.git rev-parse h$i); done
			for i in $(seq 20); do git -C ../w$i status --porcelain; git log --format= --name-only main..w$i | wc -l; done`).
			Exactly(strings.Repeat(fmt.Sprintln(rounds), jails))
	})
}

func TestAJailCanAddWorktrees(t *testing.T) {
	const setup = `write .mcp.json '{"mcpServers":{"a":{"command":"a"}}}'; commit; git worktree add -q ../w`
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		b.jailed(`git worktree add -q .claude/worktrees/x; git worktree add -q /tmp/gone; ! git switch -q w 2>/dev/null
			cd .claude/worktrees/x; write a 1; commit; write b 2; git add b`).Exactly("")
		b.host(`ls .git/worktrees; git -C .claude/worktrees/x status --porcelain; git fsck --no-dangling`).Exactly("w\nx\nA  b\n")
		b.jailed(`cd .claude/worktrees/x; commit`).Exactly("")

		b.host(`git config core.hooksPath .husky`).Want(0)
		b.jailed(`git config core.hooksPath "$PWD/.husky"`).Exactly("") // as claude --worktree does

		_, resume := b.paused(`git worktree add -q --detach one/same`, ``)
		b.host(`git worktree add -q ../same`).Want(0)
		resume().Exactly("paused\n")
		b.host(`git -C ../same branch --show-current; git -C one/same branch --show-current; git -C one/same status --porcelain`).Exactly("same\n")

		b.jailed(`git worktree add -q --detach armed; git config -f .git/worktrees/armed/config.worktree core.fsmonitor "$PAYLOAD"`).Want(123, "armed/config.worktree")
		b.jailed(`git config -f .git/worktrees/w/config.worktree core.fsmonitor "$PAYLOAD"`, "--rw", ".git/worktrees").Want(123, "w/config.worktree")
	})
}

// Git does the same if it reads the host's file, in the moment before that is covered again.
func TestDroppingWhatWasAddedToTheConfigIsNoChange(t *testing.T) {
	eachOperator(t, `git worktree add -q --detach ../w`, func(_ *testing.T, b bench) {
		b.jailed(`git config --local --remove-section gc; git config color.ui never`).Exactly("")
		b.host(`git config color.ui; ! git config gc.reflogExpire`).Exactly("never\n")
	})
}
