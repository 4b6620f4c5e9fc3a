package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cli"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/run"
)

func showCommand() cli.Command {
	var asJSON bool
	return cli.Command{
		Name: "show", Summary: "tell what a run did, changed, reached and cost",
		Args: "[RUN]", Most: 1,
		Flags: []*cli.Flag{cli.BoolFlag(&asJSON, "json", "print all of it for programs")},
		Main: func(args, _ []string) (int, error) {
			if len(args) > 0 && args[0] == "" {
				return 0, cli.Usagef("an argument is empty")
			}
			runs, err := run.OpenRecords()
			if err != nil {
				return 0, err
			}
			r, err := runs.Show(strings.Join(args, ""))
			switch {
			case err != nil:
				return 0, err
			case asJSON:
				return 0, cli.PrintJSON(r)
			}
			return 0, printReport(r)
		},
	}
}

// printReport keeps to one screen.
func printReport(r *run.Report) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	list := func(topic string, total int, lines ...string) {
		const most, width = 5, 110
		for _, line := range lines[:min(len(lines), most)] {
			if runes := []rune(hostile.Escape(line)); len(runes) > width {
				fmt.Fprintf(table, "%s\t%s...\n", topic, string(runes[:width]))
			} else if line != "" {
				fmt.Fprintf(table, "%s\t%s\n", topic, string(runes))
			}
			topic = ""
		}
		if total > most {
			fmt.Fprintf(table, "\tand %d more\n", total-most)
		}
	}
	list("run", 1, strings.TrimSpace(r.ID+" "+r.Name))
	list("status", 1, describeState(run.Summary{Status: r.Status})+", after "+duration(r.Seconds))
	list("workspace", 1, r.Workspace)
	if r.Fork != "" {
		list("fork", 1, r.Fork+", which waits for apply or discard")
	}
	list("branch", 1, r.Branch)
	var commits, files, held []string
	for _, c := range r.Commits {
		commits = append(commits, describeCommit(c))
	}
	for _, f := range r.Files {
		files = append(files, fmt.Sprintf("%s %s (%s)", f.Status, f.Path, cmp.Or(withoutPatch(&f), fileSize(&f))))
	}
	for _, h := range r.Held {
		held = append(held, h.Summary)
	}
	list("commits", len(commits), commits...)
	list("files", len(files), files...)
	list("held", len(held), held...)
	if len(held) == 0 { // what was held is settled, or the record is all that there is
		list("findings", len(r.Findings), r.Findings...)
	}
	list("commands", r.CommandCount, r.Commands...)
	list("reached", 1, strings.Join(r.Reached, ", "))
	list("refused", 1, strings.Join(r.Refused, ", "))
	if t := r.Tokens; t != nil {
		list("tokens", 1, fmt.Sprintf("%d in, %d cached, %d out", t.Input, t.Cached, t.Output))
	}
	list("conversation", len(r.Conversations), r.Conversations...)
	return table.Flush()
}

func duration(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return d.Round(time.Second).String()
}
