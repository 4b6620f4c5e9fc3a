package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/fleet/task"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
)

// What a result may hold, well within the 2 MB that the server takes.
const (
	mostOutput = 64 << 10
	mostReport = 256 << 10
)

func (a *attempt) jail(ctx context.Context, args ...string) (string, error) {
	return output(command(ctx, a.cfg.Jail, args...))
}

// lasting returns a swarph-jail command that goes on if the worker ends, and holds lock.
func (a *attempt) lasting(lock *os.File, args ...string) *exec.Cmd {
	cmd := exec.Command(a.cfg.Jail, args...)
	cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = a.checkout(), []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	return cmd
}

// launch returns an error only if nothing was started. await judges all the rest.
func (a *attempt) launch() error {
	lock, err := store.Lock(a.path(lockFile))
	if err != nil {
		return err
	}
	defer lock.Close()
	id, err := os.Create(a.path(runFile))
	if err != nil {
		return err
	}
	defer id.Close()
	messages, err := os.Create(a.path(messagesFile))
	if err != nil {
		return err
	}
	defer messages.Close()
	args := []string{"run", "--detach", "--fork", "--name=" + a.name(), "--workspace=" + a.checkout()}
	if a.cfg.Profile != "" {
		args = append(args, "--profile="+a.cfg.Profile)
	}
	cmd := a.lasting(lock, slices.Concat(args, []string{"--"}, resolvedInside(a.Task.Command))...)
	cmd.Stdout, cmd.Stderr = id, messages
	if err := cmd.Start(); err != nil {
		return err
	}
	_ = cmd.Wait() // the record and the two files tell
	return nil
}

// resolvedInside leaves every command but a provider's CLI to a shell in the jail.
// swarph-jail trusts its command line: it shows the jail whichever of the host's files
// that names as a program or a script, also through a link in the repository.
func resolvedInside(command []string) []string {
	if !strings.Contains(command[0], "/") && creds.ForCommand(command[0]) != nil {
		return command
	}
	return append([]string{"/bin/sh", "-c", `exec "$@"`, "sh"}, command...)
}

// checkResume refuses a command for which swarph-jail would copy a conversation of the
// worker's user, from any project, into the jail. A task's fork has none of its own.
func checkResume(command []string) error {
	for _, p := range creds.All() { // the profile may name any
		if p.History != nil && p.Wish(command).Chosen != "" {
			return fmt.Errorf("a task cannot resume a conversation of %s: give it a whole prompt", p.Name)
		}
	}
	return nil
}

// A runState is the part of show --json and ps --json that the node reads.
type runState struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	State  string `json:"state"`
	Why    string `json:"why"`
	Status *int   `json:"exit_status"`
}

// await returns the outcome of a launch that has ended. It fails unless it is sure that
// no process of the jail is left.
func (a *attempt) await(ctx context.Context) (task.Outcome, error) {
	_, _ = a.jail(ctx, "wait", a.name()) // its status cannot tell the command's from its own
	report, err := a.jail(ctx, "show", "--json", a.name())
	if err != nil {
		return a.withoutRecord(ctx, err)
	}
	var run runState
	if err := json.Unmarshal([]byte(report), &run); err != nil {
		return task.Outcome{}, fmt.Errorf("swarph-jail show: %w", err)
	}
	o := task.Outcome{Offer: a.Offer, Verdict: task.Finished}
	switch {
	case run.State != "dead":
		return o, fmt.Errorf("the state of run %s is %s: %s", run.ID, run.State, run.Why)
	case run.Status == nil:
		o = a.Offer.Ends(task.Died, "the jail's supervisor was killed, or the machine went down")
	case a.text(runFile) == "" && slices.Contains([]int{task.StatusRefused, 126, 127}, *run.Status):
		return a.Offer.Ends(task.NotStarted, a.text(messagesFile)), nil
	default:
		o.Status = *run.Status
	}
	o.Run, o.Report = run.ID, shorten(json.RawMessage(report))
	// The result stands without these two.
	summary, _ := a.jail(ctx, "show", run.ID)
	for line := range strings.Lines(summary) {
		if !strings.HasPrefix(line, "fork ") { // by the time that it is read, the fork no longer waits
			o.Summary += line
		}
	}
	o.Output, _ = a.jail(ctx, "logs", run.ID)
	if i := strings.LastIndex(o.Output, "swarph-jail: the work waits in the fork "+a.name()); i >= 0 {
		if lines := strings.SplitAfterN(o.Output[i:], "\n", 3); len(lines) == 3 {
			o.Output = o.Output[:i] + lines[2] // we are about to follow its hint
		}
	}
	o.Omitted = max(0, len(o.Output)-mostOutput)
	o.Output = o.Output[o.Omitted:]
	return o, ctx.Err()
}

// withoutRecord tells a run that has no record from one that show failed on.
func (a *attempt) withoutRecord(ctx context.Context, failure error) (task.Outcome, error) {
	list, err := a.jail(ctx, "ps", "--all", "--json")
	var runs []runState
	if err == nil {
		err = json.Unmarshal([]byte(list), &runs)
	}
	// A fork that waits is listed, as dead, also when its run's record has gone.
	gone := hasNoRecord(a.name())
	switch {
	case err != nil:
		return task.Outcome{}, err
	case slices.ContainsFunc(runs, func(r runState) bool { return r.Name == a.name() && (r.State != "dead" || !gone) }):
		return task.Outcome{}, failure
	case a.text(runFile) != "":
		return a.Offer.Ends(task.Failed, "the record of run "+a.text(runFile)+" is lost"), nil
	case a.text(messagesFile) != "":
		return a.Offer.Ends(task.NotStarted, a.text(messagesFile)), nil
	}
	return a.Offer.Ends(task.Late, "the worker ended before the launch"), nil
}

// hasNoRecord reports whether it is certain that no run of that name is on record.
func hasNoRecord(name string) bool {
	dirs, err := place.Find()
	if err == nil {
		_, err = liveness.At(dirs.JailState()).Find(name)
	}
	return errors.Is(err, liveness.ErrNoRun)
}

// shorten halves a report's longest list until the report fits in a result.
func shorten(report json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	for len(report) > mostReport && json.Unmarshal(report, &fields) == nil {
		longest := ""
		for name, value := range fields {
			if len(value) > len(fields[longest]) {
				longest = name
			}
		}
		var list []json.RawMessage
		if json.Unmarshal(fields[longest], &list) != nil || len(list) == 0 {
			return nil
		}
		fields[longest], _ = json.Marshal(list[:len(list)/2]) // all of it has been parsed
		report, _ = json.Marshal(fields)
	}
	return report
}

// command returns a command that ends with ctx, or with the worker.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = "/", rest
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // git then removes its locks
	return cmd
}

// output runs cmd. Its error is the end of what cmd printed on standard error.
func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr[max(0, len(exit.Stderr)-4096):])))
	}
	return string(out), err
}
