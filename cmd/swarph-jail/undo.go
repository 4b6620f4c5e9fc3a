package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cli"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/run"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
)

func undoCommand() cli.Command {
	var options restore.UndoOptions
	return cli.Command{
		Name: "undo", Summary: "put the workspace back as it was before a run",
		Args: "[RUN] [-- PATH...]", Most: 1, Tail: cli.AfterDashes,
		Flags: []*cli.Flag{
			cli.BoolFlag(&options.DryRun, "dry-run", "list what would be reverted, and change nothing"),
			cli.BoolFlag(&options.Force, "force", "go on although files have changed since, or another run overlapped"),
		},
		Main: func(args, paths []string) (int, error) {
			if slices.Contains(args, "") || slices.Contains(paths, "") { // an unset variable must not mean everything
				return 0, cli.Usagef("an argument is empty")
			}
			runs, err := run.OpenRecords()
			if err != nil {
				return 0, err
			}
			options.Paths = paths
			outcome, err := runs.Undo(strings.Join(args, ""), options)
			if err == nil {
				err = printUndo(outcome, options.DryRun)
			}
			if err == nil && len(args)+len(paths)+len(outcome.Steps) == 0 {
				suggestLastChange(runs, outcome.Run, "undo")
			}
			return 0, err
		},
	}
}

func printUndo(o restore.Outcome, dry bool) error {
	if o.NoEnd {
		warn(errors.New("the run has no end point, so every change since its start counts as its own"))
	}
	out := bufio.NewWriter(os.Stdout)
	for _, step := range o.Steps {
		line := fmt.Sprintf("%-8s %s", step.Action, step.What)
		if step.Detail != "" {
			line += ": " + step.Detail
		}
		fmt.Fprintln(out, hostile.Escape(line))
	}
	switch {
	case o.ID != "":
		fmt.Fprintf(out, "undid %s; to take this back: swarph-jail undo %s\n", o.Run, o.ID)
	case dry && len(o.Steps) > 0:
		fmt.Fprintf(out, "this would undo %s; nothing was changed\n", o.Run)
	case slices.ContainsFunc(o.Steps, func(s restore.Step) bool { return s.Action != restore.Leave }): // only ignored files of an apply
		fmt.Fprintf(out, "undid %s\n", o.Run)
	default:
		fmt.Fprintf(out, "nothing to undo for %s\n", o.Run)
	}
	return out.Flush()
}
