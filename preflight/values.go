package preflight

import (
	"slices"
	"strings"
)

const alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func oneOf(s string, choices ...string) bool { return slices.Contains(choices, s) }

// madeOf reports whether s has only letters, digits and the bytes of extra.
func madeOf(s, extra string) bool { return strings.Trim(s, alphanumeric+extra) == "" }

// plainName reports whether s can only select something that is installed.
func plainName(s string) bool { return madeOf(s, "-_+.") }

// installedHelper accepts such values as "cache --timeout=600", in which the
// shell finds nothing to act on.
func installedHelper(value string) bool {
	name, arguments, _ := strings.Cut(value, " ")
	return plainName(name) && madeOf(arguments, " -_=./~")
}

func builtinStrategies(value string) bool {
	for name := range strings.FieldsSeq(value) {
		if !oneOf(name, "ort", "recursive", "resolve", "octopus", "ours", "subtree") {
			return false
		}
	}
	return true
}

// words splits a command line at least as finely as git does, so that no
// option can hide in quotes.
func words(line string) []string {
	return strings.Fields(strings.Map(func(r rune) rune {
		if r == '"' || r == '\'' || r == '\\' {
			return -1
		}
		return r
	}, line))
}

// harmlessMergeOptions looks for a strategy that is not built in. Git accepts
// abbreviated and bundled options.
func harmlessMergeOptions(value string) bool {
	options := words(value)
	for i, option := range options {
		name, strategy, attached := strings.Cut(option, "=")
		switch {
		case strings.HasPrefix(name, "--str") && len(name) <= len("--strategy"):
		case option[0] == '-' && !strings.HasPrefix(option, "--") && !strings.HasPrefix(option, "-X") && strings.Contains(option, "s"):
			_, strategy, _ = strings.Cut(option, "s")
			attached = strategy != ""
		default:
			continue
		}
		if !attached && i+1 < len(options) {
			strategy = options[i+1]
		}
		if !builtinStrategies(strategy) {
			return false
		}
	}
	return true
}

// harmlessAlias accepts a short list of subcommands. Too many of the others
// have an option that runs a program, or that writes the file that names one.
func harmlessAlias(value string) bool {
	command, rest, _ := strings.Cut(value, " ")
	arguments := words(rest)
	switch command {
	case "add", "blame", "branch", "checkout", "cherry", "clean", "commit", "describe", "diff", "diff-tree",
		"for-each-ref", "log", "ls-files", "ls-tree", "merge-base", "mv", "range-diff", "reflog", "reset",
		"restore", "rev-list", "rev-parse", "rm", "shortlog", "show", "show-branch", "show-ref", "stash",
		"status", "switch", "tag", "whatchanged":
		return !slices.ContainsFunc(arguments, func(a string) bool { return strings.HasPrefix(a, "--ou") }) // --output=.git/config
	case "cherry-pick", "fetch", "grep", "merge", "pull", "push", "rebase", "revert":
		return !slices.ContainsFunc(arguments, func(a string) bool { return !harmlessArgument(command, a) })
	case "config", "remote", "submodule", "worktree":
		return oneOf(rest, "-l", "--list", "-v", "list", "status") || rest == "" && command != "config"
	}
	return false
}

// harmlessArgument accepts names of branches and remotes, and everyday options.
func harmlessArgument(command, argument string) bool {
	switch argument {
	case "--abort", "--all", "--autosquash", "--autostash", "--continue", "--ff", "--ff-only", "--force",
		"--force-with-lease", "--interactive", "--no-edit", "--no-ff", "--prune", "--rebase", "--set-upstream",
		"--skip", "--squash", "--tags", "-f", "-i", "-n", "-p", "-q", "-r", "-v":
		return true
	case "-u":
		return command == "push"
	case "-x":
		return command == "cherry-pick"
	}
	return madeOf(argument[:1], "@") && madeOf(argument, "-_./~^@{}") && !strings.Contains(argument, "..")
}
