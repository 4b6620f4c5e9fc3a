package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cli"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/run"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/restore"
)

func diffCommand() cli.Command {
	var stat, asJSON bool
	return cli.Command{
		Name: "diff", Summary: "show what changed in the workspace during a run",
		Args: "[RUN] [-- PATH...]", Most: 1, Tail: cli.AfterDashes,
		Flags: []*cli.Flag{
			cli.BoolFlag(&stat, "stat", "list the files, in place of a patch"),
			cli.BoolFlag(&asJSON, "json", "print that list for programs"),
		},
		Main: func(args, paths []string) (int, error) {
			if slices.Contains(args, "") || slices.Contains(paths, "") {
				return 0, cli.Usagef("an argument is empty")
			}
			runs, err := run.OpenRecords()
			if err != nil {
				return 0, err
			}
			d, err := runs.Diff(strings.Join(args, ""))
			if err != nil {
				return 0, err
			}
			defer d.Close()
			if len(args) == 0 && !asJSON && len(d.Files)+len(d.Refs)+len(d.Held) == 0 {
				defer suggestLastChange(runs, d.Run, "diff")
			}
			if len(paths) > 0 {
				if err := run.OnlyFiles(d, paths); err != nil {
					return 0, err
				}
			}
			return 0, printDiff(d, stat, asJSON)
		},
	}
}

// suggestLastChange points past a run that changed nothing, such as a CLI's --version.
// It never goes on to that run unasked, since a script may undo after every run.
func suggestLastChange(runs run.Records, id, command string) {
	if last := runs.LastChange(id); last != "" {
		report(hint.With(errors.New("the last run to change this workspace was "+last), "swarph-jail "+command+" "+last))
	}
}

func printDiff(d *restore.Diff, stat, asJSON bool) (err error) {
	if stat || asJSON {
		for i := range d.Files {
			d.Patch(&d.Files[i]) // for its counts
		}
	}
	out := bufio.NewWriter(cli.EscapedOnTerminal())
	switch {
	case asJSON:
		err = cli.PrintJSON(d)
	case stat:
		printSummary(out, "", d)
		printStat(out, d)
	default:
		printSummary(out, "# ", d) // git apply passes over these lines
		printPatch(out, d)
	}
	if err = cmp.Or(err, out.Flush()); err == nil && len(d.Incomplete) > 0 {
		err = errors.New("cannot read " + restore.Summarize(d.Incomplete))
	}
	return err
}

func printSummary(out io.Writer, prefix string, d *restore.Diff) {
	line := func(format string, args ...any) {
		fmt.Fprintln(out, prefix+hostile.Escape(fmt.Sprintf(format, args...)))
	}
	short := func(value string) string {
		if strings.Contains(value, "/") {
			return value
		}
		return cmp.Or(value[:min(len(value), 12)], "(none)")
	}
	switch {
	case d.OnlyHeld:
		line("run %s, which has no restore point", d.Run)
	case d.Undoes != "":
		line("undo %s of %s", d.Run, d.Undoes)
	case d.Fork != "" && d.Live:
		line("fork %s, so far", d.Fork)
	case d.Fork != "":
		line("fork %s", d.Fork)
	case d.Live:
		line("run %s, so far", d.Run)
	case d.Ended.IsZero():
		line("run %s, which has no end point: every change since its start", d.Run)
	default:
		line("run %s", d.Run)
	}
	if d.Broken != "" {
		line("it left the repository broken: %s; put it back with: swarph-jail undo %s", d.Broken, d.Run)
	}
	for _, r := range d.Refs {
		line("ref %s %s -> %s", r.Name+restore.Where(r.In), short(r.Old), short(r.New))
	}
	for _, c := range d.Commits {
		line("commit %s", describeCommit(c))
	}
	for _, held := range d.Held {
		line("held %s", held.Summary)
		for _, text := range held.Lines {
			if prefix != "" {
				line("  + %s", strings.ReplaceAll(text, "\t", "    "))
			}
		}
	}
}

func describeCommit(c restore.Commit) string {
	if c.In == "" {
		return fmt.Sprintf("%.12s %s", c.ID.Hex(), c.Subject)
	}
	return fmt.Sprintf("%.12s in %s: %s", c.ID.Hex(), c.In, c.Subject)
}

// withoutPatch says why a file has no patch, or returns "".
func withoutPatch(f *restore.FileChange) string {
	switch {
	case f.Ignored:
		return "ignored"
	case f.Unsaved:
		return "too large to save"
	}
	return ""
}

func fileSize(f *restore.FileChange) string {
	if f.Binary {
		return "binary"
	}
	return fmt.Sprintf("+%d -%d", f.Added, f.Removed)
}

func printStat(out io.Writer, d *restore.Diff) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	var added, removed int
	for _, f := range d.Files {
		cli.PrintRow(table, f.Status, f.Path, cmp.Or(withoutPatch(&f), fileSize(&f)))
		added, removed = added+f.Added, removed+f.Removed
	}
	table.Flush()
	fmt.Fprintf(out, "%s changed, +%d -%d\n", count(len(d.Files), "file"), added, removed)
}

func printPatch(out io.Writer, d *restore.Diff) {
	for _, f := range d.Files {
		if why := withoutPatch(&f); why != "" {
			fmt.Fprintf(out, "# %s %s (%s)\n", f.Status, hostile.Escape(f.Path), why)
		}
	}
	for i := range d.Files {
		_, _ = out.Write(d.Patch(&d.Files[i])) // Flush reports a failure
	}
}
