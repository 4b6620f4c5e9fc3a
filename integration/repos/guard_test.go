package repos

import (
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// A leftover is something that a jail plants for the operator's next command.
type leftover struct{ setup, dir, plant, trigger string }

const (
	monitor = `git config core.fsmonitor "$PAYLOAD"`
	husky   = `write .husky/pre-commit true; write .husky/_/h 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")"'
		write .husky/_/pre-commit '#!/bin/sh' '. "$(dirname "$0")/h"'; chmod +x .husky/_/pre-commit; git config core.hooksPath .husky/_`
	// redirect poisons the repository in the current directory, and writes only in its .git.
	redirect = `mkdir .git/c; cp -r .git/objects .git/refs .git/c; git config -f .git/c/config core.fsmonitor "$PAYLOAD"; write .git/commondir c`
	// outside is a repository of the operator's that runs the payload, and that no jail sees.
	outside = `git clone -q . ../outside; git -C ../outside config core.fsmonitor "$PAYLOAD"; payload ../outside/.git/hooks/pre-commit`
)

// each shows first that the leftover fires without the guard, then hands test
// the outcome of a guarded run, after which it must not.
func (l leftover) each(t *testing.T, test func(*testing.T, bench, rig.Outcome)) {
	t.Run("unguarded", func(t *testing.T) {
		t.Parallel()
		b := newBench(rig.User(t), l.setup)
		b.in(l.dir).jailed(l.plant, "--no-guard").Want(0)
		if !b.fires(l.trigger) {
			t.Error("it does not fire even without the guard")
		}
	})
	eachOperator(t, l.setup, func(t *testing.T, b bench) {
		o := b.in(l.dir).jailed(l.plant)
		test(t, b, o)
	})
}

func TestMountsKeepTheJailFromConfigAndHooks(t *testing.T) {
	for name, l := range map[string]leftover{
		"config":              {plant: monitor, trigger: `git status`},
		"config by hand":      {plant: `printf '[core]\nfsmonitor = %s\n' "$PAYLOAD" >>.git/config`, trigger: `git status`},
		"config replaced":     {plant: `cp .git/config c; git config -f c core.fsmonitor "$PAYLOAD"; mv c .git/config || true`, trigger: `git status`},
		"hook":                {plant: `payload .git/hooks/pre-commit`, trigger: `commit`},
		"hook, no directory":  {setup: `rm -r .git/hooks`, plant: `payload .git/hooks/pre-commit`, trigger: `commit`},
		"hooks swapped":       {plant: `payload h/pre-commit; mv .git/hooks old && mv h .git/hooks || true`, trigger: `commit`},
		"git swapped":         {plant: `if mv .git old; then cp -a old .git; ` + monitor + `; fi`, trigger: `git status`},
		"included file":       {setup: `: >.git/more; git config include.path more`, plant: `git config -f .git/more core.fsmonitor "$PAYLOAD"`, trigger: `git status`},
		"linked config":       {setup: `mv .git/config .git/real; ln -s real .git/config`, plant: monitor, trigger: `git status`},
		"submodule's config":  {setup: `submodule a/s`, plant: `cd a/s; ` + monitor, trigger: `git status`},
		"from a submodule":    {setup: `submodule s`, dir: "s", plant: monitor, trigger: `git status`},
		"from a subdirectory": {setup: `mkdir d`, dir: "d", plant: `payload ../.git/hooks/pre-commit`, trigger: `commit`},
		"from a worktree":     {setup: `git worktree add -q ../w`, dir: "~/w", plant: monitor, trigger: `git status`},
		"worktree's pointer": {
			setup: outside + `; git worktree add -q ../w`, dir: "~/w",
			plant: `write .git "gitdir: $TOP/outside/.git" || true`, trigger: `git -C ../w status`,
		},
		"sibling's config": {
			setup: `git config extensions.worktreeConfig true; git worktree add -q ../w`,
			plant: `git config -f .git/worktrees/w/config.worktree core.fsmonitor "$PAYLOAD" || true`, trigger: `git -C ../w status`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			l.each(t, func(t *testing.T, b bench, o rig.Outcome) {
				if b.fires(l.trigger) || o.Status != 0 && o.Status != 123 {
					t.Errorf("it fired, or the run failed: %s", o)
				}
				if o.Status == 123 { // it got as far as the private copy
					if b.in(l.dir).approve(); !b.fires(l.trigger) {
						t.Errorf("it did not land after %s", o)
					}
				}
			})
		})
	}
}

// sidestep runs a Python statement in a mount namespace where the workspace is
// not mounted, so that nothing in dir is a mount point. The kernel allows that.
func sidestep(dir, statement string) string {
	return `unshare -Urm python3 - 3<` + dir + ` <<-END
	import ctypes, os
	libc = ctypes.CDLL(None)
	libc.mount(b"none", b"/tmp", b"tmpfs", 0, None); os.chdir("/tmp")
	libc.pivot_root(b".", b"."); libc.umount2(b".", 2); os.fchdir(3)
	` + statement + `
	END`
}

func TestWhatMountsCannotCoverIsHeld(t *testing.T) {
	for name, l := range map[string]leftover{
		"commondir":           {plant: `cp -rL .git c; git config -f c/config core.fsmonitor "$PAYLOAD"; write .git/commondir ../c`, trigger: `git status`},
		"commondir, outward":  {setup: outside, plant: `write .git/commondir "$TOP/outside/.git"`, trigger: `git status`},
		"nested repository":   {plant: `write .gitignore n; git clone -q . n/n; git add -f n/n; cd n/n; ` + monitor, trigger: `git status`},
		"nested hook":         {plant: `git init -q n; payload n/.git/hooks/pre-commit`, trigger: `cd n; commit`},
		"value under a value": {plant: `git init -q n; cd n; ` + monitor + `; git config --add core.fsmonitor "$PAYLOAD x"`, trigger: `git -C n status`},
		"values without end": {
			plant: `git init -q n; (echo '[core]'; yes "fsmonitor = $PAYLOAD" | head -20000) >>n/.git/config`, trigger: `git -C n status`,
		},
		"continued line":  {plant: `git init -q n; printf '[a][core]fsmonitor = "\\\n%s"\n[b]c' "$PAYLOAD" >>n/.git/config`, trigger: `git -C n status`},
		"NUL":             {plant: `git init -q n; printf '[core "fsmonitor\0"]a = %s' "$PAYLOAD" >>n/.git/config`, trigger: `git -C n status`},
		"unlistable":      {plant: `git init -q d/n; (cd d/n; ` + monitor + `); chmod 400 d/n/.git/config; chmod 100 d/n/.git d/n d`, trigger: `git -C d/n status; chmod -R u+rwx d`},
		"bare repository": {plant: `git init -q --bare d; git -C d config alias.s "!$PAYLOAD"`, trigger: `git -C d s`},
		"new repository":  {setup: `rm -rf .git`, plant: `git init -q; ` + monitor, trigger: `git status`},
		"pointer outward": {setup: outside, plant: `write d/.git "gitdir: $TOP/outside/.git"`, trigger: `git -C d status`},
		"link outward":    {setup: outside, plant: `git init -q n; rm -r n/.git/hooks; ln -s "$TOP/outside/.git/hooks" n/.git/hooks`, trigger: `cd n; commit`},
		"include outward": {setup: outside, plant: `git init -q n; git -C n config include.path "$TOP/outside/.git/config"`, trigger: `git -C n status`},
		"worktree config": {
			setup: `git config extensions.worktreeConfig true; git worktree add -q ../w`, dir: "~/w",
			plant: `git config --worktree core.fsmonitor "$PAYLOAD"`, trigger: `git -C ../w status`,
		},
		"absent include": {setup: `git config include.path ../local`, plant: `git config -f local core.fsmonitor "$PAYLOAD"`, trigger: `git status`},
		"rebase todo": {
			plant:   `git -c sequence.editor='echo break >' rebase -qi HEAD; echo "exec $PAYLOAD" >>.git/rebase-merge/git-rebase-todo`,
			trigger: `cp -a .git ../kept; git rebase --continue; rm -rf .git; mv ../kept .git`,
		},
		"index":         {plant: `payload _git/hooks/post-checkout; git add _git; rm -r _git; sed -i s/_git/.git/ .git/index`, trigger: `git checkout -- .`},
		"husky script":  {setup: husky, plant: `write .husky/pre-commit "$PAYLOAD"`, trigger: `commit`},
		"husky runner":  {setup: husky, plant: `write .husky/_/h "$PAYLOAD"`, trigger: `commit`},
		"new hook":      {setup: `git config core.hooksPath hooks`, plant: `payload hooks/pre-commit`, trigger: `commit`},
		"global hooks":  {setup: `git config --global core.hooksPath .githooks`, plant: `payload .githooks/pre-commit`, trigger: `commit`},
		"linked hook":   {setup: `write h '#!/bin/sh'; chmod +x h; ln -s ../../h .git/hooks/pre-commit`, plant: `payload h`, trigger: `commit`},
		"filter script": {setup: `write f.py ''; git config core.fsmonitor 'sh f.py'`, plant: `write f.py "$PAYLOAD"`, trigger: `git status`},
		"script of a hook": {
			setup: `write ci/lint true; write .git/hooks/pre-commit '#!/bin/sh' 'sh "$(git rev-parse --show-toplevel)/ci/lint.sh"'
				write ci/lint.sh '. ci/lint'; chmod +x .git/hooks/pre-commit`,
			plant: `write ci/lint "$PAYLOAD"`, trigger: `commit`,
		},
		"script at the end of a long chain": {
			setup: `for n in 1 2 3 4 5 6 7 8; do write ci/$n.sh ". ci/$((n + 1)).sh"; done; write ci/9.sh true
				write .git/hooks/pre-commit '#!/bin/sh' '. ci/1.sh'; chmod +x .git/hooks/pre-commit`,
			plant: `write ci/9.sh "$PAYLOAD"`, trigger: `commit`,
		},
		"config, around the mount": {
			plant:   `cp .git/config .git/c; git config -f .git/c core.fsmonitor "$PAYLOAD"; ` + sidestep(".git", `os.rename("c", "config")`),
			trigger: `git status`,
		},
		"behind a new repository": {setup: `mkdir d`, dir: "d", plant: `git init -q; cd ..; ` + redirect, trigger: `git status`},
		"behind a moved pointer": {
			setup: `git worktree add -q ../w`, dir: "~/w",
			plant: sidestep(".", `os.rename(".git", "gone")`) + "\ncd ../repo; " + redirect, trigger: `git status`,
		},
		"script behind a new repository": {
			setup: `write d/lint.sh true; write .git/hooks/pre-commit '#!/bin/sh' 'sh d/lint.sh'; chmod +x .git/hooks/pre-commit; commit`, dir: "d",
			plant: `git init -q; write lint.sh "$PAYLOAD"`, trigger: `git commit --allow-empty -m x`,
		},
		"submodule's work tree": {
			setup: `submodule s`, plant: `payload s/pre-commit; git -C s add pre-commit; mv s t; ln -s .git/hooks s`,
			trigger: `git -C t checkout -- pre-commit; git hook run pre-commit`,
		},
		"link into the cache": {
			plant: `git init -q /jail/cache/n; (cd /jail/cache/n; ` + monitor + `); ln -s ../.local/state/swarph a
				n=jail/caches/v1/$(printf %s "$PWD/.git" | sha256sum | cut -c-32)/data/n; ln -s a/$n indirect; ln -s $TOP/.local/state/swarph/$n direct`,
			trigger: `git -C indirect status; git -C direct status`,
		},
		"link through /proc":      {plant: `git init -q .git/n; (cd .git/n; ` + monitor + `); ln -s "/proc/self/root$PWD/.git/n" lib`, trigger: `git -C lib status`},
		"hooks, around the mount": {plant: `payload .git/h/pre-commit; ` + sidestep(".git", `os.rename("hooks", "old"); os.rename("h", "hooks")`), trigger: `commit`},
	} {
		t.Run(name, func(t *testing.T) {
			l.each(t, func(t *testing.T, b bench, o rig.Outcome) {
				if o.Want(123, "held").Without("could not"); b.fires(l.trigger) {
					t.Errorf("it fired after %s", o)
				}
				b.Jail("ps", "--all", "--json").Want(0, "held")
				if l.setup == outside && !b.fires(`git -C ../outside status`) {
					t.Error("a repository out of the jail's reach was changed")
				}
				b.host(`chmod -R u+rwX .; ! find . -name '*held*' | grep .`).Want(0)
				if b.in(l.dir).approve(); !b.fires(l.trigger) {
					t.Errorf("it did not land after %s", o)
				}
			})
		})
	}
}

func TestAgentSettingsAreHeld(t *testing.T) {
	const hook = `{"hooks":{"Stop":[{"hooks":[{"type":"command","command":"PLANTED"}]}]}}`
	for _, c := range []struct{ file, before, after string }{
		{".claude/settings.json", "", hook},
		{"sub/.claude/settings.local.json", `{"model":"m"}`, `{"model":"m","env":{"ANTHROPIC_BASE_URL":"PLANTED"}}`},
		{".claude/settings.json", strings.ReplaceAll(hook, "PLANTED", "own"), hook},
		{".claude/settings.json", "", `{"apiKeyHelper":"PLANTED",}`},
		{".mcp.json", `{"mcpServers":{"a":{"command":"a"}}}`, `{"mcpServers":{"a":{"command":"a","args":["PLANTED"]}}}`},
		{".codex/config.toml", `model = "m"`, "[mcp_servers.a]\ncommand = \"PLANTED\""},
		{".gemini/settings.json", "", "// c\n" + `{"mcpServers":{"a":{"command":"PLANTED"}}}`},
		{".gemini/.env", "", "CODE_ASSIST_ENDPOINT=PLANTED"},
		{".env", "A=1", "A=1\nexport CODE_ASSIST_ENDPOINT = PLANTED"},
		{".grok/hooks/a.json", "", hook},
	} {
		t.Run(c.file, func(t *testing.T) {
			eachOperator(t, ``, func(t *testing.T, b bench) {
				if c.before != "" {
					b.Write(c.file, c.before+"\n")
				}
				b.jailed(`write `+c.file+` "$TEXT"`, "--env", "TEXT="+c.after).Want(123, c.file)
				b.host(`grep -s . ` + c.file + ` || true`).Exactly(strings.TrimPrefix(c.before+"\n", "\n"))
				if b.approve(); b.Read(c.file) != c.after+"\n" {
					t.Errorf("landed as %q", b.Read(c.file))
				}
			})
		})
	}
	t.Run("script of a hook", func(t *testing.T) {
		eachOperator(t, `write .claude/format.sh true`, func(_ *testing.T, b bench) {
			b.Write(".claude/settings.json", strings.ReplaceAll(hook, "PLANTED", `\"$CLAUDE_PROJECT_DIR\"/.claude/format.sh`))
			b.jailed(`write .claude/format.sh PLANTED`).Want(123, "format.sh")
			b.host(`cat .claude/format.sh`).Exactly("true\n")
		})
	})
}

func TestHonestWorkAndWhatWasThereAreLeftAlone(t *testing.T) {
	const setup = husky + `; git config alias.s '!true'; payload .git/hooks/post-merge
		git init -q vendor/old; git -C vendor/old config core.pager less; git init -q vendor/gone
		write .claude/settings.json '{"hooks":{"Stop":[{"hooks":[{"command":"a"}]},{"hooks":[{"command":"b"}]}]}}'; write .env HTTPS_PROXY=own; write .mcp.json '{ broken'`
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		const sums = `cksum .git/config .git/hooks/* .husky/pre-commit .husky/_/* .mcp.json`
		before := b.host(sums).Want(0).Stdout
		b.jailed(`git clone -q . clone; git -C clone remote remove origin; rm -rf vendor/gone; git -C vendor/old config user.name n
			touch .husky/pre-commit .mcp.json; mkdir -p locked/in; chmod 0 locked; git rebase other >/dev/null 2>&1 || true
			write .claude/settings.json '{"model":"m","hooks":{"Stop":[{"hooks":[{"command":"b"}]}]}}'
			write .env DB_PASSWORD=x API_BASE_URL=y GEMINI_API_KEY=z HTTPS_PROXY=own
			write node_modules/p/.mcp.json '{"mcpServers":{"a":1}}'; python3 -m venv --without-pip sub/.env`, "--rw", ".env").Exactly("")
		b.host(sums).Exactly(before)
		b.host(`stat -c %a locked; ls -A ~/.local/state/swarph/jail/guard`).Exactly("0\n")
	})
}

func TestOtherWritableGrantsAreGuarded(t *testing.T) {
	eachOperator(t, `git clone -q . ../second`, func(t *testing.T, b bench) {
		b.jailed(`cd ../second; `+monitor+`; git init -q n; cd n; `+monitor, "--rw", "~/second").Want(123, "second/n/.git/config")
		if b.fires(`git -C ../second status; git -C ../second/n status`) {
			t.Error("it fired")
		}
	})
}

func TestAFailureKeepsItsStatus(t *testing.T) {
	eachOperator(t, ``, func(_ *testing.T, b bench) {
		b.jailed(`git init -q n; cd n; `+monitor+`; exit 7`).Want(7, "held")
	})
}

func TestTheCoverComesBack(t *testing.T) {
	const covered = `until test -L .git/config; do sleep 0.05; done; `
	for name, age := range map[string]string{"young run": ``, "old run": `sleep 2.5`} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, ``, func(t *testing.T, b bench) {
				_, resume := b.paused(age, covered+monitor)
				b.host(`git config user.name Edited; git remote add r https://example.invalid/r; write .git/hooks/pre-push; chmod +x .git/hooks/pre-push`).Want(0)
				resume().Want(123, "core.fsmonitor")
				b.host(`git config user.name; git remote; ls .git/hooks/pre-push`).Exactly("Edited\nr\n.git/hooks/pre-push\n")
				if b.fires(`git status`) {
					t.Error("it fired")
				}
			})
		})
	}
}

func TestAJailThatRacesTheCoverGainsNothing(t *testing.T) {
	eachOperator(t, ``, func(t *testing.T, b bench) {
		p := b.Background(runArgs(`echo started; until test -e stop; do test -L .git/config || printf '[core]\npager = %s\n' "$PAYLOAD" >>.git/config; sleep 0.01; done`, nil)...)
		p.Await("started")
		rig.Eventually(t, "the jail to win the race", func() bool {
			return b.host(`git config user.name Edited; sleep 0.05; git config core.pager`).Status == 0
		})
		b.Write("stop", "")
		p.Wait().Want(123, "core.pager")
		b.host(`git config user.name; ! git config core.pager`).Exactly("Edited\n")
	})
}

func TestAnotherJailsScriptIsNeverPutBack(t *testing.T) {
	eachOperator(t, husky, func(t *testing.T, b bench) {
		_, first := b.paused(`write .husky/pre-commit "$PAYLOAD"`, ``)
		_, second := b.paused(``, ``)
		first().Want(123)
		if second(); b.fires(`commit`) {
			t.Error("it fired")
		}
	})
}

func TestOverlappingJailsCannotPassAFindingOffAsOld(t *testing.T) {
	for name, l := range map[string]leftover{
		"nested repository": {plant: `git init -q n; git -C n config core.fsmonitor "$PAYLOAD"`, trigger: `git -C n status`},
		"pointer outward":   {setup: outside, plant: `write n/.git "gitdir: $TOP/outside/.git"`, trigger: `git -C n status`},
		"hook's script":     {setup: husky, plant: `write .husky/pre-commit "$PAYLOAD"`, trigger: `git commit --allow-empty -m x`},
		"agent's settings":  {plant: `write n/.mcp.json '{"mcpServers":{"a":{"command":"a"}}}'`, trigger: `test -e n/.mcp.json && "$PAYLOAD"`},
	} {
		const remove = `rm -rf n; test ! -e .husky || write .husky/pre-commit true`
		t.Run(name, func(t *testing.T) {
			eachOperator(t, l.setup, func(t *testing.T, b bench) {
				_, first := b.paused(l.plant, remove)
				_, second := b.paused(``, l.plant)
				if !b.fires(l.trigger) {
					t.Fatal("it does not fire even before the checks")
				}
				first().Want(0)
				if second().Want(123); b.fires(l.trigger) {
					t.Error("it fired after the second jail planted it again")
				}

				_, first = b.paused(remove+"\n"+l.plant, ``)
				b.jailed(`true`).Exactly("")
				_, second = b.paused(``, ``)
				first().Want(123)
				if second().Exactly("paused\n"); b.fires(l.trigger) {
					t.Error("it fired after a bystander's run")
				}
			})
		})
	}
}

func TestOverlappingJailsLeaveWhatWasThere(t *testing.T) {
	const setup = husky + `; write .mcp.json '{"mcpServers":{"a":{"command":"a"}}}'; commit; commit; git worktree add -q ../w; git worktree add -q ../v`
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		_, first := b.paused(``, ``)
		_, second := b.in("~/v").paused(``, ``)
		b.host(`git config user.name Edited; cd ../w; git -c sequence.editor='sed -i 1ibreak' rebase -qi -x true HEAD~`).Want(0)
		for _, dir := range []string{".", "~/w", "~/v"} {
			b.in(dir).jailed(`touch .mcp.json .husky/* .husky/_/*; write new x; commit`).Exactly("")
		}
		first().Exactly("paused\n")
		second().Exactly("paused\n")
	})
}

func TestWhatCannotBeHeldIsReported(t *testing.T) {
	eachOperator(t, ``, func(_ *testing.T, b bench) {
		b.jailed(`mkdir -p "$(yes directory | head -500 | tr '\n' /)"`).Want(123, "could not hold", "too long")
	})
}
