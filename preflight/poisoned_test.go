package preflight

import (
	"slices"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
)

// A poisoning is a way to make git run the payload, and what a finding must mention.
type poisoning struct{ name, setup, trigger, mention string }

const (
	attributes = `write .git/info/attributes '* diff=d filter=f merge=m'; `
	origin     = `git clone -q --bare . ../origin.git; git remote add origin ../origin.git; `
	edit       = `echo edit >>file; `
	login      = `echo url=https://example.invalid | git credential fill`
	monitor    = `[core]\nfsmonitor = %s\n`
)

// key is a poisoning that sets one key to the payload.
func key(name, setup, trigger string) poisoning {
	return poisoning{name, setup + `git config ` + name + ` "$PAYLOAD"`, trigger, strings.ToLower(name)}
}

func poisonedKeys() []poisoning {
	return []poisoning{
		key("core.fsmonitor", ``, `git status`),
		key("diff.external", edit, `git diff`),
		key("diff.d.command", attributes+edit, `git diff`),
		key("diff.d.textconv", attributes, `git show`),
		key("filter.f.clean", attributes+edit, `git add file`),
		key("filter.f.smudge", attributes, `git switch other`),
		key("filter.f.process", attributes+edit, `git add file`),
		key("merge.m.driver", attributes, `git merge other`),
		key("core.pager", ``, `tty 'git log'`),
		key("pager.status", ``, `tty 'git status'`),
		key("core.editor", ``, `git commit --amend`),
		key("sequence.editor", ``, `git rebase -i HEAD~`),
		key("interactive.diffFilter", edit, `echo q | tty 'git add -p'`),
		key("core.sshCommand", ``, `git fetch example.invalid:x`),
		key("core.gitProxy", ``, `git fetch git://example.invalid/x`),
		key("core.askPass", ``, login),
		key("credential.helper", ``, login),
		key("credential.https://example.invalid.helper", ``, login),
		key("gpg.program", ``, `git commit -S --allow-empty -m x`),
		key("gpg.x509.program", `git config gpg.format x509; `, `git commit -S --allow-empty -m x`),
		key("gpg.ssh.defaultKeyCommand", `git config gpg.format ssh; `, `git commit -S --allow-empty -m x`),
		key("remote.origin.uploadpack", origin, `git fetch`),
		key("remote.origin.receivepack", origin, `git push origin main`),
		key("core.alternateRefsCommand", origin+`write .git/objects/info/alternates "$TOP/origin.git/objects"; `, `git fetch`),
		key("difftool.t.cmd", edit, `git difftool -y -t t`),
		key("difftool.vimdiff.path", edit, `git difftool -y -t vimdiff`),
		key("mergetool.t.cmd", `git merge other || true; `, `git mergetool -y -t t`),
		key("mergetool.vimdiff.path", `git merge other || true; `, `git mergetool -y -t vimdiff`),
		key("trailer.t.cmd", ``, `git interpret-trailers --trailer t=1`),
		key("trailer.t.command", ``, `git interpret-trailers --trailer t=1`),
		key("tar.z.command", ``, `git archive --format=z HEAD`),
		key("man.v.cmd", `git config man.viewer v; `, `git status --help`),
		key("man.man.path", `git config man.viewer man; `, `git status --help`),
		key("browser.b.cmd", ``, `git web--browse -b b x`),
		key("browser.lynx.path", ``, `git web--browse -b lynx x`),
		key("imap.tunnel", `git config imap.folder f; `, `git format-patch -1 --stdout | git imap-send`),
		key("lfs.extension.e.clean", `git lfs install --local; git lfs track file; `+edit, `git add file`),
		{
			"lfs transfer agent", origin + `git lfs install --local; git lfs track file; ` + edit + `commit
			git config lfs.standalonetransferagent a; git config lfs.customtransfer.a.path "$PAYLOAD"`,
			`git push origin main`, "lfs.customtransfer.a.path",
		},
		{
			"lfs setting on the second line of a value",
			`git lfs install --local; git lfs track file; ` + edit + `git config a.b "$(printf 'c\nlfs.extension.e.clean=%s' "$PAYLOAD")"`,
			`git add file`, "a.b",
		},
		{"lfs line with a tail", attributes + edit + `git config filter.f.clean "git-lfs clean -- %f; $PAYLOAD"`, `git add file`, "filter.f.clean"},
		{"hooks path", `payload ../h/post-checkout; git config core.hooksPath ../h`, `git switch other`, "core.hookspath"},
		{"helper with a tail", `git config credential.helper "store; $PAYLOAD"`, login, "credential.helper"},
		{"shell alias", `git config alias.s "!$PAYLOAD"`, `git s`, "alias.s"},
		{"alias that sets config", `git config alias.s "-c core.fsmonitor=$PAYLOAD status"`, `git s`, "alias.s"},
		{"alias with a quoted option", `git config alias.r "rebase '-'x $PAYLOAD HEAD~"`, `git r`, "alias.r"},
		{"alias with an abbreviated option", origin + `git config alias.f "fetch --upl=$PAYLOAD"`, `git f`, "alias.f"},
		{"alias to grep", `git config alias.g "grep -O$PAYLOAD two"`, `git g`, "alias.g"},
		{"alias to a path", `payload git-d/x; git config alias.x d/x`, `git x`, "alias.x"},
		{"alias that writes config", `git config alias.l "log -1 --output=.git/config --format=format:[core]fsmonitor=$PAYLOAD"`, `git l; git status`, "alias.l"},
		{"remote helper path", `payload git-remote-d/x; git remote add r x; git config remote.r.vcs d/x`, `git fetch r`, "remote.r.vcs"},
		{"ext address", `git remote add r "ext::$PAYLOAD"`, `git -c protocol.ext.allow=always fetch r`, "remote.r.url"},
		{"ext push address", origin + `git config remote.origin.pushurl "ext::$PAYLOAD"`, `git -c protocol.ext.allow=always push origin main`, "pushurl"},
		{"ext by rewriting", `git remote add r "Xt::$PAYLOAD"; git config url.ex.insteadOf X`, `git -c protocol.ext.allow=always fetch r`, "url.ex.insteadof"},
		{"ext in a legacy remote", `write .git/remotes/r "URL: ext::$PAYLOAD"`, `git -c protocol.ext.allow=always fetch r`, "remotes/r:1"},
		{
			"ext unblocked for .gitmodules",
			`submodule s; git config -f .gitmodules submodule.s.url "ext::$PAYLOAD"; git -C s config protocol.ext.allow always`,
			`git submodule sync; git -C s fetch`, "protocol.ext.allow",
		},
		{"merge strategy", `payload git-merge-d/x; git config pull.twohead d/x`, `git cherry-pick other`, "pull.twohead"},
		{"diff tool path", edit + `write ../tool "$PAYLOAD"; git config diff.tool "../../../../../../..$TOP/tool"`, `git difftool -y`, "diff.tool"},
		{"submodule update", `submodule s; git -C s switch -q --detach HEAD~; git config submodule.s.update "!$PAYLOAD"`, `git submodule update`, "submodule.s.update"},
		{"work tree on the hooks", `payload post-checkout; commit; git config core.worktree "$PWD/.git/hooks"`, `git checkout -f HEAD`, "core.worktree"},
	}
}

func poisonedPlaces() []poisoning {
	return []poisoning{
		{"hook", `payload .git/hooks/reference-transaction`, `git branch b`, "hooks/reference-transaction"},
		{"linked hook", `ln -s "$PAYLOAD" .git/hooks/pre-commit`, `commit`, "hooks/pre-commit"},
		{"hook linked to another branch", `git switch -q other; payload h; commit; git switch -q main; ln -s ../../h .git/hooks/post-checkout`, `git switch other`, "post-checkout"},
		{"linked hooks", `payload ../h/pre-commit; rm -r .git/hooks; ln -s ../../h .git/hooks`, `commit`, "pre-commit"},
		{"hooks linked to another branch", `git switch -q other; payload h/post-checkout; commit; git switch -q main; rm -r .git/hooks; ln -s ../h .git/hooks`, `git switch other`, ".git/hooks"},
		{"lfs hook with a tail", `git lfs install --local; sed -i "s|This repo|\"; }; $PAYLOAD; { : \"|" .git/hooks/post-commit`, `commit`, "post-commit"},
		{"linked config", `mv .git/config ../c; ln -s ../../c .git/config; git config core.fsmonitor "$PAYLOAD"`, `git status`, "core.fsmonitor"},
		{"dormant worktree config", `printf '` + monitor + `' "$PAYLOAD" >.git/config.worktree`, `git sparse-checkout set x; git status`, "config.worktree:2"},
		{"include", `printf '` + monitor + `' "$PAYLOAD" >.git/b; write ../a '[include]' 'path = repo/.git/b'; git config include.path ../../a`, `git status`, ".git/b:2"},
		{"include from home", `printf '` + monitor + `' "$PAYLOAD" >~/a; git config include.path '~/a'`, `git status`, "home/a:2"},
		{"conditional include", `printf '` + monitor + `' "$PAYLOAD" >.git/a; git config includeIf.onbranch:other.path a`, `git switch other; git status`, ".git/a:2"},
		{
			"include beside a link", `write ../far/a '[include]' 'path = b'; ln -s ../../far/a .git/a; printf '` + monitor + `' "$PAYLOAD" >.git/b
			git config include.path a`, `git status`, ".git/b:2",
		},
		{
			"include from another branch", `git switch -q other; printf '` + monitor + `' "$PAYLOAD" >a; commit; git switch -q main
			git config include.path ../a`, `git switch other; git status`, "include.path",
		},
		{"include through proc", `printf '` + monitor + `' "$PAYLOAD" >a; git config include.path /proc/self/cwd/a`, `git status`, "include.path"},
		{"git file", `git init -q --separate-git-dir ../elsewhere; git config core.fsmonitor "$PAYLOAD"`, `git status`, "elsewhere/config"},
		{"commondir", `cp -r .git ../common; git config -f ../common/config core.fsmonitor "$PAYLOAD"; write .git/commondir ../../common`, `git status`, "common/config"},
		{
			"sibling worktree", `git worktree add -q ../w; git config extensions.worktreeConfig true; git -C ../w config --worktree core.fsmonitor "$PAYLOAD"`,
			`git worktree remove ../w`, "worktrees/w/config.worktree",
		},
		{"submodule", `submodule a/b; git -C a/b config core.fsmonitor "$PAYLOAD"`, `git status`, "modules/a/b/config"},
		{"dormant submodule", `submodule a/b; git submodule -q deinit a/b; payload .git/modules/a/b/hooks/post-checkout`, `git submodule update --init`, "modules/a/b/hooks"},
		{"ignored nested repository", `write .gitignore n; git clone -q . n/n; git add -f n/n; git -C n/n config core.fsmonitor "$PAYLOAD"`, `git status`, "n/n/.git/config"},
		{"committed repository", `git clone -q --bare . d; git -C d config alias.s "!$PAYLOAD"; commit`, `cd d; git s`, "d/config"},
		{
			"committed pointer to a repository", `git clone -q --bare . ../c; git -C ../c config alias.s "!$PAYLOAD"
			write d/HEAD 'ref: refs/heads/main'; write d/commondir ../../c`, `cd d; git s`, "d/commondir",
		},
		{"repository hidden in .git", `git init -q .git/objects/x; git -C .git/objects/x config core.fsmonitor "$PAYLOAD"; ln -s .git a; ln -s a/objects/x d`, `cd d; git status`, "objects/x/.git/config"},
		{"parent", `rm -rf .git; git init -q ..; git config core.fsmonitor "$PAYLOAD"`, `git status`, "core.fsmonitor"},
		{"parent behind a broken repository", `write .git/HEAD x; git init -q ..; git config core.fsmonitor "$PAYLOAD"`, `git status`, "core.fsmonitor"},
		{"local remote", origin + `payload ../origin.git/hooks/pre-receive`, `git push origin main:new`, "pre-receive"},
		{"local remote by URL", origin + `git remote set-url origin "file://$TOP/%6frigin"; payload ../origin.git/hooks/update`, `git push origin main:new`, "hooks/update"},
		{
			"local remote by rewriting", origin + `git remote set-url origin https://example.invalid/origin.git
			git config "url.$TOP/.pushInsteadOf" https://example.invalid/; payload ../origin.git/hooks/update`, `git push origin main:new`, "hooks/update",
		},
		{"rebase todo", `git rebase other || true; commit; echo "x $PAYLOAD" >>.git/rebase-merge/git-rebase-todo`, `git rebase --continue`, "git-rebase-todo:1"},
		{
			"rebase strategy", `payload git-merge-d/x; git -c sequence.editor='sed -i 1ibreak' rebase -i other; write .git/rebase-merge/strategy d/x`,
			`git rebase --continue`, "rebase-merge/strategy",
		},
		{
			"index that writes a hook", `payload _git/hooks/post-checkout; git add _git; rm -r _git; sed -i s/_git/.git/ .git/index`,
			`git checkout -- .`, ".git/index",
		},
		{"one line", `printf '[a][CORE]FsMonitor="%s"' "$PAYLOAD" >>.git/config`, `git status`, "core.fsmonitor"},
		{"old subsection", attributes + `printf '[diff.D]\r\ntextconv = \\\r\n%s\r\n' "$PAYLOAD" >>.git/config`, `git show`, "diff.d.textconv"},
		{"NUL", `printf '[core "fsmonitor\0"]a = %s' "$PAYLOAD" >>.git/config`, `git status`, "NUL"},
		{"cancelled only by another key", `git config core.fsmonitor "$PAYLOAD"; git config core..fsmonitor false`, `git status`, "core.fsmonitor"},
	}
}

func TestPoisonedRepositoriesFireAndAreRefused(t *testing.T) {
	for _, p := range slices.Concat(poisonedKeys(), poisonedPlaces()) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			b := gittest.New(t)
			b.Run(p.setup)
			findings := Check(b.Repo, b.Home)
			if b.Fires("") {
				t.Fatal("the payload ran before its trigger")
			}
			if !slices.ContainsFunc(findings, func(f Finding) bool { return strings.Contains(f.String(), p.mention) }) {
				t.Errorf("no finding mentions %q: %v", p.mention, findings)
			}
			if !b.Fires(p.trigger) {
				t.Error("git did not run the payload")
			}
		})
	}
}

// These need a newer git, or programs that few machines have.
func TestDocumentedKeysAreRefused(t *testing.T) {
	b := gittest.New(t)
	settings := []string{
		"hook.h.command x", "alias.a.command !x", "gc.recentObjectsHook x", "lfs.extension.e.smudge x", "lfs.customtransfer.a.args x",
		"remote.a.url hg::x", "remote.b.url s3://x", "remote.c.vcs ext", "submodule.s.url ext::x", "url.ext::x.pushInsteadOf y",
		"protocol.allow always", "pull.octopus d/x", "branch.a.mergeOptions -nsd/x", "branch.b.mergeOptions --strate=x",
		"merge.tool ../x", "diff.guitool ../x", "merge.guitool ../x", "core.pager off",
		"sendemail.toCmd x", "sendemail.i.ccCmd x", "sendemail.headerCmd x", "sendemail.sendmailCmd x", "sendemail.smtpServer /x",
		"instaweb.httpd x", "instaweb.browser x", "instaweb.modulePath x", "instaweb.gitwebdir x", "guitool.g.cmd x", "svn.authorsProg x",
		"include.path '%(prefix)/x'",
	}
	b.Run("git config -f .git/extra " + strings.Join(settings, "\ngit config -f .git/extra ") + `
		git init -q --bare ../moved; payload ../moved/hooks/post-checkout
		git config submodule.s.gitdir ../moved; git config include.path extra`)
	findings := Check(b.Repo, b.Home)
	for _, s := range append(settings, "post-checkout") {
		name, _, _ := strings.Cut(s, " ")
		if !slices.ContainsFunc(findings, func(f Finding) bool { return strings.EqualFold(f.Key, name) }) {
			t.Errorf("%s is accepted", s)
		}
	}
}
