package main

import (
	"bufio"
	"flag"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/run"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

func runCommand() command {
	return command{name: "run", args: "[--] COMMAND [ARG...]", summary: "run a command in a new jail", usageStatus: run.StatusRefused, main: runMain}
}

func runMain(fs *flag.FlagSet, args []string) (int, error) {
	var dry, asJSON bool
	cfg, err := configure(fs, func(fs *flag.FlagSet, cfg *run.Config) (err error) {
		fs.BoolVar(&dry, "dry-run", false, "show what the jail would see and reach, and start nothing")
		fs.BoolVar(&asJSON, "json", false, "with --dry-run, print the plan as an OCI runtime config")
		if cfg.Command, err = parseLeading(fs, args); err == nil && asJSON && !dry {
			err = usagef("--json needs --dry-run")
		}
		return err
	})
	if err != nil {
		return run.StatusRefused, err
	}
	if !dry {
		return run.Run(cfg)
	}
	preview, err := run.NewPreview(cfg)
	switch {
	case err != nil:
		return run.StatusRefused, err
	case asJSON:
		return 0, printJSON(preview.Spec)
	}
	return 0, printPreview(preview)
}

// configure lays run's flags, which parse reads, over the settings.
func configure(fs *flag.FlagSet, parse func(*flag.FlagSet, *run.Config) error) (run.Config, error) {
	return run.Configure(func(cfg *run.Config) error {
		if fs.Parsed() { // a flag can be defined only once
			fs = newFlagSet(fs.Name())
		}
		cfg.Flags(fs)
		cfg.Warn = warn
		return parse(fs, cfg)
	})
}

func printPreview(p *run.Preview) error {
	out := bufio.NewWriter(os.Stdout)
	process, linux := p.Spec.Process, p.Spec.Linux
	words := make([]string, len(process.Args))
	for i, arg := range process.Args {
		words[i] = hostile.Quote(arg)
	}
	var namespaces []string
	for _, ns := range linux.Namespaces {
		namespaces = append(namespaces, string(ns.Type))
	}
	facts := append([]run.Fact{
		{Topic: "command", Text: strings.Join(words, " ")},
		{Topic: "directory", Text: process.Cwd},
		{Topic: "user", Text: fmt.Sprintf("uid %d, with no capabilities, behind a seccomp filter", process.User.UID)},
		{Topic: "namespaces", Text: strings.Join(namespaces, ", ")},
	}, p.Facts...)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, f := range facts {
		fmt.Fprintf(table, "%s\t%s\n", f.Topic, hostile.Escape(f.Text))
	}
	table.Flush()

	fmt.Fprintln(out, "\nFiles (nothing else of the host is there):")
	for _, e := range p.Entries {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", access(e), hostile.Escape(e.Path), hostile.Escape(e.Why))
	}
	table.Flush()

	fmt.Fprintln(out, "\nEnvironment:")
	for _, entry := range process.Env {
		fmt.Fprintln(out, " ", hostile.Escape(entry))
	}
	return out.Flush()
}

func access(e rootfs.Entry) string {
	switch {
	case e.Kind == rootfs.Link || e.Kind == rootfs.Cover:
		return "link"
	case e.Kind == rootfs.File || e.Kind == rootfs.Dir:
		return "new"
	case e.Writable || e.Kind == rootfs.Device:
		return "rw"
	}
	return "ro"
}
