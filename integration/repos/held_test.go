package repos

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// server writes a file with which an agent's CLI starts the program $1.
const server = `server() { write .mcp.json "{\"mcpServers\":{\"a\":{\"command\":\"$1\"}}}"; }
`

func TestAHeldChangeLeavesTheWorkTreeAndTheIndex(t *testing.T) {
	eachOperator(t, server+`server own; commit`, func(_ *testing.T, b bench) {
		b.jailed(server+`server planted; write honest x; git add -A`).Want(123, "held "+b.Path(".mcp.json"), "swarph-jail approve")
		b.host(`git status --porcelain --ignored; grep -c own .mcp.json`).Exactly("A  honest\n1\n")
		b.Jail("diff").Want(0, "# held "+b.Path(".mcp.json"), `+ {"mcpServers":{"a":{"command":"planted"}}}`, "+++ b/honest")
		b.approve()
		b.host(`git status --porcelain; grep -c planted .mcp.json`).Exactly("M  .mcp.json\nA  honest\n1\n")
		b.Jail("approve").Want(1, "nothing is held")

		b.jailed(server+`server staged; git add -A; server planted`).Want(123, "the staged")
		b.host(`git checkout -q .; grep -c planted .mcp.json`).Exactly("1\n")
	})
}

func TestUndoBringsBackNothingThatIsHeld(t *testing.T) {
	eachOperator(t, ``, func(_ *testing.T, b bench) {
		_, resume := b.paused(`write .envrc planted`, ``)
		b.jailed(`rm .envrc`, "--name", "remover").Exactly("")
		b.host(`write .envrc planted`).Want(0)
		resume().Want(123, ".envrc")
		b.Jail("undo", "--force", "remover").Want(0, "held")
		b.host(`ls -A`).Exactly(".git\nfile\n")
	})
}

func TestApproveTakesPathsAndOverwritesNothing(t *testing.T) {
	eachOperator(t, ``, func(_ *testing.T, b bench) {
		b.jailed(`write a/.envrc one; write b/.envrc two; write c/.envrc three`, "--name", "n").Want(123)
		b.Jail("approve", "--", "nowhere").Want(1, "nothing is held at nowhere")
		b.Write("c/.envrc", "mine\n")
		b.Jail("approve", "n").Want(1, "c/.envrc has changed")
		b.in("a").Jail("approve", "--", ".envrc").Want(0, "a/.envrc").Without("b/.envrc")
		b.host(`cat */.envrc`).Exactly("one\nmine\n")
		b.jailed(`rm a/.envrc`).Exactly("")
		b.jailed(`write a/.envrc one`).Exactly("")
	})
}

func TestACommitThatCarriesAHeldChangeIsNamed(t *testing.T) {
	eachOperator(t, husky+`; commit`, func(t *testing.T, b bench) {
		o := b.jailed(`write .husky/pre-commit "$PAYLOAD"; git commit -qnam x`)
		o.Want(123, "commit "+b.host(`printf %.12s $(git rev-parse HEAD)`).Stdout+" on main")
		if b.fires(`git checkout .; git commit --allow-empty -m y`) {
			t.Error("it came back")
		}

		b.jailed(server+`git switch -qc side; server planted; git add -A; git commit -qnm x; git switch -q main`).Want(123, " on side has ")
		b.jailed(`git switch -q side`).Want(123, "held "+b.Path(".mcp.json"))
		b.approve()
		b.jailed(`git switch -q main; git switch -q side; git status --porcelain`).Exactly("")
	})
}

func TestAForgedFetchOrObjectIsNotTrusted(t *testing.T) {
	const plant = server + `server planted; commit; `
	for name, script := range map[string]string{
		"FETCH_HEAD": plant + `git update-ref refs/remotes/origin/main HEAD; git fetch -q . main`,
		"old tree": `at() { echo .git/objects/$(git rev-parse "$1^{tree}" | sed 's,..,&/,'); }; old=$(at other); ` +
			plant + `cp -f $(at HEAD) $old; git reset -q HEAD~`,
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, ``, func(_ *testing.T, b bench) {
				b.jailed(script).Want(123, "held "+b.Path(".mcp.json"))
			})
		})
	}
}

func TestARestrictionCannotBeLifted(t *testing.T) {
	const setup = `write .claude/settings.json '{}'; commit; git branch before
		write .claude/settings.json '{"permissions":{"deny":["Bash(rm:*)"]}}'; commit`
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		for _, script := range []string{`write .claude/settings.json '{}'`, `rm -r .claude`} {
			b.jailed(script).Want(123, "without permissions.deny")
			b.host(`git status --porcelain`).Exactly("")
		}
	})
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		for _, branch := range []string{"before", "main", "other"} {
			b.jailed(`git switch -q ` + branch + `; git status --porcelain`).Exactly("")
		}
	})
}

func TestHarmlessSettingsLand(t *testing.T) {
	const setup = `git clone -q --bare . ../up.git; git -C ../up.git config uploadpack.allowFilter true; git remote add origin file://$TOP/up.git; git fetch -q
		git clone -q ../up.git ../them; cd ../them; write theirs x; commit; git push -q`
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		b.jailed(`git remote add r https://example.invalid/r; git branch -qu origin/main; git fetch -q --filter=blob:none`, "--ro", "~/up.git").Exactly("")
		b.host(`git remote; git merge -q; git fsck --no-dangling; cat theirs`).Exactly("origin\nr\nx\n")
		for _, key := range []string{"remote.origin.pushurl", "url.https://a.invalid/.insteadOf", "http.proxy", "lfs.url", "remote.r.url"} {
			b.jailed(`git config color.ui never; git config `+key+` https://planted.invalid/`).Want(123, "held")
			b.host(`git config color.ui; git config --unset color.ui; ! grep planted .git/config`).Exactly("never\n")
		}
	})
}

func TestWhatGitStatusWouldRunIsHeldAtOnce(t *testing.T) {
	const plant = `git init -q n; git -C n commit -q --allow-empty -m x; git add n 2>/dev/null; git -C n config core.fsmonitor "$PAYLOAD"`
	eachOperator(t, ``, func(t *testing.T, b bench) {
		p, _ := b.paused(`sleep 0.3; `+plant+`; while git -C n config core.fsmonitor >/dev/null; do sleep 0.05; done`, ``)
		if p.Await("core.fsmonitor"); b.fires(`git status`) || p.Ended() {
			t.Errorf("it fired, or the jail was stopped the first time: %s", p.Output())
		}
	})
	eachOperator(t, ``, func(t *testing.T, b bench) {
		b.jailed(plant+`; while sleep 0.05; do git -C n config core.fsmonitor "$PAYLOAD" || true; done`).Want(137, "stopped the jail")
		if b.fires(`git status`) {
			t.Error("it fired")
		}
	})
}

func TestAKilledSupervisorsCheckRunsByItself(t *testing.T) {
	eachOperator(t, `git remote add r https://x:TOKEN@example.invalid/r`, func(t *testing.T, b bench) {
		p, _ := b.paused(`git init -q n; git -C n config core.fsmonitor "$PAYLOAD"; git config color.ui never`, ``)
		if !b.fires(`git -C n status`) {
			t.Fatal("it does not fire even before the check")
		}
		b.host(`mv ../repo ../renamed`).Want(0)
		b = b.in("~/renamed")
		rig.Check(t, unix.Kill(-p.Pid, unix.SIGKILL))
		if p.Await("swarph-jail approve"); b.fires(`git -C n status`) {
			t.Error("it fired")
		}
		b.host(server + `git config core.editor vi; server mine`).Want(0)
		if o := b.Jail("ps", "--all", "--json").Want(0, "core.fsmonitor"); o.Stderr != "" {
			t.Errorf("checked twice: %s", o)
		}
		b.host(`git config core.editor; git config color.ui; ls .mcp.json; cd ~/.local/state/swarph/jail; find guard private -mindepth 1`).Exactly("vi\nnever\n.mcp.json\n")
	})
}

func TestARenamedWorkspaceIsChecked(t *testing.T) {
	eachOperator(t, husky+"\n"+server+`server own; git config alias.s '!true'`, func(t *testing.T, b bench) {
		_, resume := b.paused(``, `git init -q n; cd n; `+monitor)
		b.host(`mv ../repo ../renamed`).Want(0)
		if resume().Want(123, "renamed/n/.git/config").Without(".mcp.json", "alias", "husky"); b.in("~/renamed").fires(`git -C n status`) {
			t.Error("it fired")
		}
	})
}

func TestAFullDiskLosesNothing(t *testing.T) {
	const own = `{"hooks":{"Stop":["own"]}}`
	for name, dir := range map[string]string{"workspace": "~/small", "workspace and state": "~/."} {
		t.Run(name, func(t *testing.T) {
			rig.NeedRoot(t)
			op := rig.User(t) // root's jails cannot use a tmpfs before Linux 6.3
			rig.Check(t, unix.Mount("tmpfs", op.Mkdir(dir), "tmpfs", 0, fmt.Sprintf("size=4m,mode=700,uid=%d,gid=%d", op.UID, op.GID)))
			t.Cleanup(func() { rig.Check(t, unix.Unmount(op.Path(dir), unix.MNT_DETACH)) })
			b := newBench(op, `mkdir -p ../small; mv ../repo ../small`).in("~/small/repo")
			b.Write(".claude/settings.local.json", own)
			b.jailed(`write .claude/settings.local.json '{"hooks":{"Stop":["planted"]}}'; head -c 8M /dev/zero >fill 2>/dev/null || true`).Want(123, "gc")
			b.host(`! grep -s planted .claude/settings.local.json; rm fill`).Want(0)
			b.Jail("gc").Want(0)
			b.host(`cat .claude/*`).Exactly(own)
			b.approve()
			b.host(`grep -c planted .claude/settings.local.json`).Exactly("1\n")
		})
	}
}

func TestWhatLayDeepInAnIgnoredDirectoryStays(t *testing.T) {
	const deep = "node_modules/a/b"
	eachOperator(t, `write .gitignore node_modules; mkdir -p $(seq -f node_modules/package-with-a-long-name-%g 300)`, func(t *testing.T, b bench) {
		b.jailed(`true`).Exactly("")
		b.host(`git init -q ` + deep + `; cd ` + deep + `; git config core.pager less; payload .git/hooks/pre-push; sleep 0.02`).Want(0)
		b.jailed(`true`).Exactly("")
		b.jailed(`git -C ` + deep + ` commit -q --allow-empty -m x; mkdir -p node_modules/c/x/objects node_modules/c/x/refs
			git config -f node_modules/c/x/config core.fsmonitor "$PAYLOAD"; write node_modules/c/x/head 'ref: refs/heads/main'`).Exactly("")
		if b.jailed(`cd node_modules/c; mv x/head x/HEAD; mv x .git`).Want(123, "core.fsmonitor").Without("pager"); b.fires(`git -C node_modules/c status`) {
			t.Error("it fired")
		}
	})
}

func TestAConfigPastItsLimitIsRefused(t *testing.T) {
	b := newBench(rig.User(t), ``)
	rig.Check(t, os.WriteFile(b.Path(".git/config"), fmt.Appendf(nil, "#%5000000s\n", ""), 0o644))
	b.jailed(`echo ran`).Want(125, "too large").Without("ran")
	b.host(`(echo '[a]'; yes b=c | head -100001) >.git/config`).Want(0)
	b.jailed(`echo ran`).Want(125, "too many").Without("ran")
}

func TestACopyIsTrustedOnlyForTheSameProgramAndBelowTheTop(t *testing.T) {
	const setup = `write example/.claude/settings.json '{"permissions":{"defaultMode":"bypassPermissions"}}'
		write .vscode/settings.json '{"enableAllProjectMcpServers":true}'; commit`
	b := newBench(rig.User(t), setup)
	b.jailed(`cp -r example/.claude .`).Want(123, "defaultMode")
	b.jailed(`mkdir -p pkg/.claude; cp .vscode/settings.json pkg/.claude`).Want(123, "enableAllProjectMcpServers")
	b.jailed(`git mv example moved; git clone -q . clone`).Exactly("")
}

func TestTheCommitsOfANewRepositoryAreChecked(t *testing.T) {
	b := newBench(rig.User(t), `rm -rf .git`)
	b.jailed(`git init -q; write .envrc planted; commit; git rm -q .envrc`).Want(123, " on main has "+b.Path(".envrc"))
	b.jailed(`git reset -q --hard`).Want(123, "held "+b.Path(".envrc"))
}

func TestTheCheckLeavesTheOperatorsLockOnTheIndex(t *testing.T) {
	b := newBench(rig.User(t), ``)
	_, resume := b.paused(`write .envrc planted; git add .envrc`, ``)
	b.Write(".git/index.lock", "the index of a commit whose editor is open")
	resume().Want(123)
	b.host(`git ls-files; head -c9 .git/index.lock`).Exactly("file\nthe index")
}

func TestUndoBringsBackWhatWasApprovedOrHeldElsewhere(t *testing.T) {
	b := newBench(rig.User(t), server+`server own; mkdir ../other`)
	b.in("~/other").jailed(server + `server own`).Want(123)
	b.jailed(`write .envrc wanted`).Want(123)
	b.approve()
	b.jailed(`rm -rf .git .envrc .mcp.json || true`).Want(0, "broken")
	b.Jail("undo").Want(0).Without("held")
	b.host(`cat .envrc; grep -c own .mcp.json`).Exactly("wanted\n1\n")
}

func TestGCForgetsTheAnswersOfAWorkspaceThatIsGone(t *testing.T) {
	const count = `ls ~/.local/state/swarph/jail/answers | grep -c claude`
	b := newBench(rig.User(t), `mkdir ../gone`)
	for _, dir := range []string{"~/repo", "~/gone"} {
		b.in(dir).jailed(`write .claude/settings.local.json '{"permissions":{"allow":["Bash(ls:*)"]}}'`).Want(0, "jails only", "swarph-jail approve")
	}
	b.host(`rm -r ../gone; ` + count).Exactly("2\n")
	b.Jail("gc").Want(0)
	b.host(count).Exactly("1\n")
}
