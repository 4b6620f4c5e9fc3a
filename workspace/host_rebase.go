package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

const rebaseDir = "/rebase-merge"

// stepEntry stands for a command in one rebase, and in no later one.
func stepEntry(rebase identity, command string) string {
	return "step-" + digestOf(fmt.Sprint(rebase), strings.TrimSpace(command))
}

// noteRebase notes the commands that a git on the host, if one is rebasing in gitDir,
// was given with --exec.
func (b *baseline) noteRebase(gitDir string) {
	rebase := identify(gitDir + rebaseDir)
	if rebase == (identity{}) {
		return
	}
	var entries []string
	for _, name := range listNames("/proc") {
		if pid, err := strconv.Atoi(name); err == nil {
			line, _ := proc.ReadShort(proc.Path(pid, "cmdline")) // it may have ended
			if commands := execArguments(strings.Split(line, "\x00")); commands != nil && worksOnHostIn(pid, gitDir) {
				for _, command := range commands {
					entries = append(entries, stepEntry(rebase, command))
				}
			}
		}
	}
	_ = b.hostList().add(entries) // or they are held
}

// worksOnHostIn reports whether a process is in no jail, and is that of gitDir's owner
// in its work tree.
func worksOnHostIn(pid int, gitDir string) bool {
	theirs, _ := os.Readlink(proc.Path(pid, "ns/pid"))
	own, err := os.Readlink("/proc/self/ns/pid")
	if err != nil || theirs != own || owner(proc.Path(pid, "")) != owner(gitDir+rebaseDir) {
		return false
	}
	dir, err := os.Readlink(proc.Path(pid, "cwd"))
	if err != nil {
		return false
	}
	r, _ := preflight.Discover(dir) // there may be none
	return r.GitDir == gitDir
}

// execArguments returns the values of --exec, if args are those of git rebase.
func execArguments(args []string) (commands []string) {
	at := slices.Index(args, "rebase")
	if at < 0 || filepath.Base(args[0]) != "git" {
		return nil
	}
	for i := at + 1; i < len(args); i++ {
		command, isExec := strings.CutPrefix(args[i], "--exec=")
		if flags, isShort := strings.CutPrefix(args[i], "-"); isShort && !isExec {
			command, isExec = strings.CutPrefix(strings.TrimLeft(flags, "fikmnqv"), "x") // as in -ix
		}
		if (args[i] == "--exec" || isExec && command == "") && i+1 < len(args) {
			i++
			command, isExec = args[i], true
		}
		if isExec {
			commands = append(commands, command)
		}
	}
	return commands
}

// isHostsStep reports whether f is a step that the operator gave to the rebase in progress.
func (c *checker) isHostsStep(f preflight.Finding) bool {
	dir := filepath.Dir(f.File)
	gitDir, ok := strings.CutSuffix(dir, rebaseDir)
	if !ok || f.Kind != preflight.Step || f.Key != "exec" {
		return false
	}
	if c.firstAttempt(dir) {
		c.noteRebase(gitDir)
		c.hostSteps = c.hostList()
	}
	_, command, _ := strings.Cut(f.Value, " ")
	return c.hostSteps.has(stepEntry(identify(dir), command))
}
