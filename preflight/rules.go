package preflight

import (
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
)

// Judge says which git command would run a program that e names, or returns ""
// if e is harmless. It reads nothing, so it leaves out the settings that are
// only as safe as where they lead: includes, core.worktree and local remotes.
func Judge(e gitconfig.Entry) (reason string) {
	if by, harmless := rule(e); by != "" && !harmless {
		return "run by " + by
	}
	if url, ok := remoteURL(e); ok && namesHelper(url) {
		return "names a helper program, run by git fetch and push"
	}
	if smuggledToLFS(e) {
		return "git-lfs reads it as a setting that names a program"
	}
	return ""
}

// rule returns what runs the program in e's key, if there is one, and whether
// e's value is among those that run nothing of the repository's choosing.
func rule(e gitconfig.Entry) (by string, harmless bool) {
	v := e.Value
	_, isBool := e.Bool()
	switch e.Section {
	case "alias":
		return "the alias", harmlessAlias(v)
	case "pager":
		return "git " + e.Name + " on a terminal", isBool || v == "cat"
	}
	// A subsection makes no difference: where git expects none, nobody writes one.
	switch e.Section + "." + e.Name {
	case "core.fsmonitor":
		return "git status and most other commands", isBool
	case "core.hookspath":
		return "any command with a hook", oneOf(v, "/dev/null", "")
	case "hook.command":
		return "the command that the hook's event belongs to", false
	case "diff.external", "diff.command":
		return "git diff", false
	case "diff.textconv":
		return "git diff, log -p, show and blame", false
	case "filter.clean":
		return "git add, diff and status", oneOf(v, "", "cat", "git-lfs clean -- %f")
	case "filter.smudge":
		return "git checkout", oneOf(v, "", "cat", "git-lfs smudge -- %f", "git-lfs smudge --skip -- %f")
	case "filter.process":
		return "git add, diff, status and checkout", oneOf(v, "", "cat", "git-lfs filter-process", "git-lfs filter-process --skip")
	case "lfs.clean", "lfs.smudge", "lfs.path", "lfs.args":
		return "git-lfs", false
	case "merge.driver":
		return "git merge, rebase and cherry-pick", oneOf(v, "true", "false")
	case "core.pager":
		return "git log, diff and others on a terminal", oneOf(v, "", "cat")
	case "core.editor", "sequence.editor":
		return "git commit, tag and rebase -i", oneOf(v, ":", "true")
	case "interactive.difffilter":
		return "git add -p", false
	case "core.sshcommand":
		return "git fetch and push over ssh", false
	case "core.gitproxy":
		return "git fetch over git://", v == "none"
	case "core.askpass":
		return "a password prompt", v == ""
	case "credential.helper":
		return "authentication", installedHelper(v)
	case "gpg.program", "gpg.defaultkeycommand":
		return "signing, and git log with log.showSignature", false
	case "remote.uploadpack":
		return "git fetch, and git log -p in a partial clone", oneOf(v, "git-upload-pack", "git upload-pack")
	case "remote.receivepack":
		return "git push", oneOf(v, "git-receive-pack", "git receive-pack")
	case "remote.vcs":
		return "git fetch and push", plainName(v) && !strings.EqualFold(v, "ext")
	case "protocol.allow":
		// The URL itself can come from .gitmodules, which any commit can change.
		return "git fetch and submodule update, for which it unblocks ext:: commands",
			v == "never" || e.Scoped && !strings.EqualFold(e.Subsection, "ext")
	case "pull.twohead", "pull.octopus":
		return "git merge, rebase and cherry-pick", builtinStrategies(v)
	case "branch.mergeoptions":
		return "git merge", harmlessMergeOptions(v)
	case "submodule.update":
		return "git submodule update", !strings.HasPrefix(v, "!")
	case "core.alternaterefscommand":
		return "git fetch", false
	case "gc.recentobjectshook":
		return "git gc", false
	case "difftool.cmd", "difftool.path", "mergetool.cmd", "mergetool.path":
		return "git difftool and mergetool", false
	case "diff.tool", "diff.guitool", "merge.tool", "merge.guitool":
		return "git difftool and mergetool", plainName(v)
	case "trailer.cmd", "trailer.command":
		return "git commit --trailer and interpret-trailers", false
	case "tar.command":
		return "git archive", false
	case "man.cmd", "man.path", "browser.cmd", "browser.path":
		return "git help", false
	case "man.viewer", "web.browser", "help.browser":
		return "git help", plainName(v)
	case "imap.tunnel":
		return "git imap-send", false
	case "sendemail.tocmd", "sendemail.cccmd", "sendemail.headercmd", "sendemail.sendmailcmd":
		return "git send-email", false
	case "sendemail.smtpserver":
		return "git send-email", !strings.Contains(v, "/")
	case "instaweb.httpd", "instaweb.browser", "instaweb.modulepath", "instaweb.gitwebdir":
		return "git instaweb", false
	case "guitool.cmd":
		return "git gui", false
	case "svn.authorsprog":
		return "git svn", false
	}
	return "", false
}

// lastWins reports whether a later value of e's key is known to cancel e. For
// other keys the first value wins, or all count, or git's parts disagree.
func lastWins(e gitconfig.Entry) bool {
	switch e.Section {
	case "core":
		return oneOf(e.Name, "fsmonitor", "hookspath", "pager", "editor", "askpass")
	case "alias", "filter", "sequence", "merge":
		return true
	}
	return false
}

// smuggledToLFS reports whether git-lfs would find a program in e. It splits
// the output of `git config --list` at each newline and first "=", and looks
// for its transfer agents anywhere in a key.
func smuggledToLFS(e gitconfig.Entry) bool {
	if !strings.ContainsAny(e.Subsection, "=.") && !strings.Contains(e.Value, "\n") {
		return false
	}
	for line := range strings.Lines(strings.ToLower(e.Key() + "=" + e.Value)) {
		key, _, ok := strings.Cut(strings.TrimSpace(line), "=")
		if ok && (strings.HasPrefix(key, "lfs.extension.") && !strings.HasSuffix(key, ".priority") ||
			strings.Contains(key, "customtransfer.") && strings.Contains(key, ".path") ||
			oneOf(key, "core.askpass", "core.sshcommand")) {
			return true
		}
	}
	return false
}
