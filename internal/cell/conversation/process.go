package conversation

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cell/recipe"
)

// Resumers returns this user's claude processes that were started on the
// conversation, whatever started them.
func Resumers(id recipe.SessionID) ([]int, error) {
	entries, err := os.ReadDir("/proc")
	var pids []int
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		if info, err := e.Info(); err != nil || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			continue
		}
		cmdline, _ := os.ReadFile("/proc/" + e.Name() + "/cmdline")
		if resumes(strings.Split(string(cmdline), "\x00"), id) {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// resumes looks at the program too, because a tmux server keeps the arguments
// of the command that started it long after that command has ended.
func resumes(argv []string, id recipe.SessionID) bool {
	isClaude := func(arg string) bool {
		return strings.TrimSuffix(filepath.Base(arg), ".exe") == "claude" ||
			strings.Contains(arg, "/claude-code/") || strings.Contains(arg, "/claude/versions/")
	}
	if !slices.ContainsFunc(argv[:min(2, len(argv))], isClaude) || slices.Contains(argv, "--fork-session") {
		return false
	}
	for i, arg := range argv {
		flag, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(argv) {
			value = argv[i+1]
		}
		if (flag == "--resume" || flag == "-r" || flag == "--session-id") && strings.EqualFold(value, string(id)) {
			return true
		}
	}
	return false
}
