package preflight

import (
	"path/filepath"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
)

// rebase judges a stopped rebase.
func (s *surveyor) rebase(dir string, via []Place) {
	const reason = "run by git rebase --continue"
	todo, strategy := filepath.Join(dir, "git-rebase-todo"), filepath.Join(dir, "strategy")
	s.lines(todo, via, func(n int, line string) {
		if fields := strings.Fields(line); len(fields) > 0 && oneOf(fields[0], "exec", "x") {
			s.add(Finding{Place: Place{todo, n, "exec"}, Kind: Step, Reason: reason, Via: via, Value: line})
		}
	})
	s.lines(strategy, via, func(n int, line string) {
		if !builtinStrategies(line) {
			s.add(Finding{Place: Place{File: strategy, Line: n}, Kind: Step, Reason: reason, Via: via, Value: line})
		}
	})
}

// sequencer judges a stopped cherry-pick or revert.
func (s *surveyor) sequencer(dir string, via []Place) {
	file := filepath.Join(dir, "opts")
	data, _ := s.read(file, gitconfig.MaxSize, via)
	entries, err := gitconfig.Parse(data)
	if err != nil {
		s.unreadable(file, err, via)
	}
	for _, e := range entries {
		if e.Name == "strategy" && !builtinStrategies(e.Value) {
			s.refuse(setting{e, file, via}, "run by git cherry-pick --continue")
		}
	}
}
