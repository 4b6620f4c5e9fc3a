package main

import (
	"fmt"
	"os"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cli"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/run"
)

func whyCommand() cli.Command {
	var layer run.Layer
	return cli.Command{
		Name: "why", Summary: "say whether a jail gets a path, program, host or variable, and which flag grants it",
		Args: "PATH|PROGRAM|HOST|PORT|VARIABLE", Least: 1, Most: 1,
		Flags: runFlags(&layer),
		Main: func(args, _ []string) (int, error) {
			if err := explain(&layer, args[0]); err != nil {
				return cli.StatusUsage, err
			}
			return 0, nil
		},
	}
}

func explain(layer *run.Layer, subject string) error {
	cfg, err := run.Configure(layer, warn)
	if err != nil {
		return err
	}
	answer, err := run.Why(cfg, subject)
	if err != nil {
		return err
	}
	text := hostile.Escape(subject + ": " + answer.Verdict + ": " + answer.Rule)
	if answer.Flag != "" {
		text += "\nto grant it: " + hostile.Escape(answer.Flag)
	}
	_, err = fmt.Fprintln(os.Stdout, text)
	return err
}
