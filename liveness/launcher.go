package liveness

import (
	"os"

	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
)

// launcher returns the process that started this one, or zero if it cannot be
// seen, and the shells of which it is a subshell. It looks past programs that
// only wrap a command: they exit with the jail, while whatever ran them goes on
// to finish the task.
func launcher() (Process, []Process) {
	for pid := os.Getppid(); ; {
		p, st, err := identify(pid)
		if err != nil {
			return Process{}, nil
		}
		switch st.Name {
		case "timeout", "time", "flock", "sudo", "doas", "su", "runuser":
			pid = st.Parent
		default:
			return p, shellsAbove(st)
		}
	}
}

// shellsAbove stops at the edge of the process group, which a daemon has left,
// and in which the adopter of an orphan never was.
func shellsAbove(child proc.Stat) (shells []Process) {
	for child.Forked {
		p, st, err := identify(child.Parent)
		if err != nil || st.Group != child.Group {
			break
		}
		shells, child = append(shells, p), st
	}
	return shells
}

// ProbeLauncher is Probe for whatever started the supervisor, and may yet use
// the run's result. In out=$(swarph-jail run ... 2>&1) that is a subshell, which
// hands the result to its shell and exits. A killed supervisor gave no result.
func (r *Record) ProbeLauncher() State {
	state := r.probeProcess(r.Launcher)
	for _, shell := range r.Shells {
		if state == Dead && r.End != nil {
			state = r.probeProcess(shell)
		}
	}
	return state
}
