package main

import (
	"flag"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

func printCommands(w io.Writer, path string, list []command) {
	fmt.Fprintf(w, "Usage: %s COMMAND [flags] [arguments]\n\nCommands:\n", path)
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	for _, c := range list {
		fmt.Fprintf(table, "  %s\t%s\n", c.name, c.summary)
	}
	table.Flush()
	fmt.Fprintf(w, "\n%s COMMAND --help lists a command's flags.\n", path)
}

func printUsage(w io.Writer, c command, fs *flag.FlagSet) {
	var flags strings.Builder
	table := tabwriter.NewWriter(&flags, 0, 0, 3, ' ', 0)
	fs.VisitAll(func(f *flag.Flag) {
		value, usage := flag.UnquoteUsage(f)
		dashes := "--"
		if len(f.Name) == 1 {
			dashes = "-"
		}
		fmt.Fprintf(table, "  %s\t%s\n", strings.TrimSpace(dashes+f.Name+" "+value), usage)
	})
	table.Flush()
	if flags.Len() == 0 {
		fmt.Fprintf(w, "Usage: %s\n\n%s\n", strings.TrimSpace(fs.Name()+" "+c.args), sentence(c.summary))
		return
	}
	fmt.Fprintf(w, "Usage: %s\n\n%s\n\nFlags:\n%s", strings.TrimSpace(fs.Name()+" [flags] "+c.args), sentence(c.summary), &flags)
}

func sentence(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] + "." }
