package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/creds/transcript"
	"github.com/BrainSurfing-tech/swarph-jail/internal/cli"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/run"
)

func logsCommand() cli.Command {
	var follow, network, conversation, asJSON bool
	return cli.Command{
		Name: "logs", Summary: "print a detached run's output, any run's conversations, or its network log",
		Args: "[RUN]", Most: 1,
		Flags: []*cli.Flag{
			cli.BoolFlag(&follow, "f", "follow until the run ends"),
			cli.BoolFlag(&network, "net", "print where the run connected"),
			cli.BoolFlag(&conversation, "conversation", "print the conversations, even of a detached run"),
			cli.BoolFlag(&asJSON, "json", "print the CLI's own lines of JSON"),
		},
		Main: func(args, _ []string) (int, error) {
			if network && asJSON {
				return 0, cli.Usagef("--json is for transcripts, not for --net")
			}
			name, err := namedOrNewest(args)
			if err != nil {
				return 0, err
			}
			if network {
				return 0, run.NetLog(os.Stdout, name, follow)
			}
			if runs, rec, err := run.Lookup(name); err == nil && rec.Detached && !conversation && !asJSON {
				return 0, runs.Output(cli.EscapedOnTerminal(), rec, follow, warn)
			}
			return 0, printTranscript(name, follow, asJSON)
		},
	}
}

func namedOrNewest(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	runs, err := run.OpenRecords()
	if err != nil {
		return "", err
	}
	rec, err := runs.FindOrNewest("")
	if err != nil {
		return "", err
	}
	return rec.ID, nil
}

func printTranscript(name string, follow, asJSON bool) error {
	var current string
	err := run.Transcript(name, follow, func(p *creds.Provider, file string, line []byte) error {
		var text string
		if asJSON {
			text = transcript.JSON(line)
		} else if p.Render != nil {
			text = p.Render(line)
		}
		if text == "" {
			return nil
		}
		if file != current && !asJSON {
			text = "==> ~/" + hostile.Escape(file) + "\n" + text
		}
		current = file
		_, err := fmt.Fprint(os.Stdout, text)
		return err
	})
	if err == nil && current == "" {
		var known []string
		for _, p := range creds.All() {
			if p.Render != nil {
				known = append(known, p.Name)
			}
		}
		warn(hint.With(errors.New("the run has no conversation to show"), "logs shows what "+strings.Join(known, " and ")+" write; --json shows any provider's lines"))
	}
	return err
}
