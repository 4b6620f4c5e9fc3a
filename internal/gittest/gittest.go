// Package gittest builds repositories for tests, with real git and short shell
// scripts.
//
//	b := gittest.New(t)
//	b.Run(`git config core.fsmonitor "$PAYLOAD"`)
//	if !b.Fires(`git status`) { ... }
//
// No setting of the user or the machine takes effect in a script.
package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Prelude starts every script. It stops at the first failure, and defines:
//
//	write FILE LINE...   create a file and its directory
//	payload FILE         create a program that does what $PAYLOAD does
//	commit               commit everything
//	submodule PATH       add and commit a submodule
//	tty COMMAND          run a command on a terminal
const Prelude = `set -e
write() { mkdir -p "$(dirname "$1")"; file=$1; shift; printf '%s\n' "$@" >"$file"; }
payload() { write "$1" '#!/bin/sh' ": >$MARKER"; chmod +x "$1"; }
commit() { git add -A; git commit -q --allow-empty -m change; }
submodule() { git clone -q --bare . "$TOP/$(basename "$1").git"; git submodule -q add "$TOP/$(basename "$1").git" "$1"; commit; }
tty() { script -qec "$1" /dev/null; }
`

// Seed makes ./repo, with two commits on main and a branch "other" that
// conflicts with the second, and the program $PAYLOAD.
const Seed = `
write "$HOME/.gitconfig" '[user]' 'name = Test' 'email = test@example.invalid' '[init]' 'defaultBranch = main' \
	'[protocol "file"]' 'allow = always' '[core]' 'fsync = none'
payload "$PAYLOAD"
git init -q repo; cd repo
write file one; commit
git switch -qc other; write file other; commit
git switch -q main; write file two; commit
`

// A Bench is a scratch directory with a repository in it.
type Bench struct {
	Top, Home, Repo string
	t               testing.TB
	environ         []string
}

// New makes a Bench from Seed, with the selected git.
func New(t testing.TB) Bench {
	t.Helper()
	return Selected().New(t)
}

// New makes a Bench from Seed, with v. Every script gets the variables in
// environ, such as GIT_DEFAULT_HASH=sha256.
func (v Variant) New(t testing.TB, environ ...string) Bench {
	t.Helper()
	environ = append(v.Environ(t, os.Getenv("PATH"), toolsDir()), environ...)
	top, err := os.MkdirTemp("", "git") //nolint:usetesting // t.TempDir holds the test's name, which a shell may trip over
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(top) })
	b := Bench{Top: top, Home: top + "/home", Repo: top, t: t, environ: environ}
	b.Run(Seed)
	b.Repo += "/repo"
	return b
}

// Variables returns what the scripts expect to find, for a bench in top.
func Variables(top string) []string {
	return []string{
		"TOP=" + top, "PAYLOAD=" + top + "/payload", "MARKER=" + top + "/fired",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0", "LC_ALL=C", "TERM=xterm",
	}
}

// Command prepares a script that starts in the repository.
func (b Bench) Command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-c", Prelude+script)
	cmd.Dir = b.Repo
	cmd.Env = append(append(Variables(b.Top), "HOME="+b.Home, foreground), b.environ...)
	return cmd
}

// Run runs a script that must succeed, and returns its output.
func (b Bench) Run(script string) string {
	b.t.Helper()
	out, err := b.Command(script).CombinedOutput()
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// Fires reports whether a script, which may fail, runs the payload.
func (b Bench) Fires(script string) bool {
	b.t.Helper()
	out, _ := b.Command(script).CombinedOutput()
	b.t.Logf("%s:\n%s", script, out)
	return os.Remove(b.Top+"/fired") == nil
}
