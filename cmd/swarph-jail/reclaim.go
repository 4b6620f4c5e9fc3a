package main

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/fleet/reclaim"
	"github.com/BrainSurfing-tech/swarph-jail/internal/cli"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/liveness/gateway"
	"github.com/BrainSurfing-tech/swarph-jail/run"
)

func reclaimCommand() cli.Command {
	var cfg reclaim.Config
	cfg.OlderThan, cfg.HealthWindow, cfg.MaxAttempts = 30*time.Minute, 10*time.Minute, 5
	var listen string
	var asJSON bool
	var tell *url.URL
	return cli.Command{
		Name: "reclaim", Summary: "give dead workers' tasks back to the gateway's queue", Args: "--db FILE | --gateway URL",
		Flags: []*cli.Flag{
			cli.StringFlag(&cfg.DB, "db", "the gateway's SQLite `FILE`"),
			durationFlag(&cfg.OlderThan, "older-than", "if it is unknown whether a worker lives, wait for `DURATION` (default 30m)"),
			durationFlag(&cfg.HealthWindow, "health-window", "count a peer or a run as silent after `DURATION` (default 10m)"),
			cli.FuncFlag("max-attempts", "fail a task that has no max_attempts after `N` attempts, or never with 0 (default 5)", func(text string) (err error) {
				if cfg.MaxAttempts, err = strconv.ParseInt(text, 10, 64); err != nil || cfg.MaxAttempts < 0 {
					return errors.New("it is not a whole number, such as 5")
				}
				return nil
			}),
			cli.BoolFlag(&cfg.PresumeDead, "presume-dead", "count a claimer as dead if it was never seen alive"),
			cli.FuncFlag("gone", "declare that the silent `MACHINE` runs no jail any more", func(machine string) error {
				cfg.Gone = append(cfg.Gone, machine)
				return nil
			}),
			cli.FuncFlag("gateway", "on a machine without the database, tell the gateway at `URL` which jails have died here", func(text string) (err error) {
				tell, err = gateway.ParseURL(text)
				return err
			}),
			cli.BoolFlag(&cfg.DryRun, "dry-run", "change nothing"),
			cli.FuncFlag("state", "read another user's records too, in `DIR` (their ~/.local/state/swarph/jail)", func(dir string) error {
				cfg.OtherStates = append(cfg.OtherStates, dir)
				return nil
			}),
			cli.BoolFlag(&asJSON, "json", "print JSON"),
			cli.FuncFlag("listen", "serve POST /tasks/reclaim-stale at `ADDR`, to bearers of $"+gateway.TokenVariable, func(addr string) error {
				listen = addr
				_, _, err := net.SplitHostPort(addr) // an unset variable must not turn a server into a single pass
				return err
			}),
		},
		Main: func(_, _ []string) (int, error) {
			switch {
			case tell == nil:
				return 0, reclaimTasks(cfg, listen, asJSON)
			case cfg.DB != "" || cfg.DryRun || cfg.Gone != nil || cfg.OtherStates != nil || listen != "" || asJSON:
				return 0, cli.Usagef("--gateway goes with no other flag, since it only reports this user's dead jails")
			}
			return 0, tellEnds(tell)
		},
	}
}

func tellEnds(address *url.URL) error {
	dirs, err := place.Find()
	if err != nil {
		return err
	}
	told, err := run.TellEnds(dirs, address)
	for _, r := range told {
		fmt.Fprintln(os.Stdout, "told the gateway that run", r.Label(), "has ended")
	}
	return err
}

func reclaimTasks(cfg reclaim.Config, listen string, asJSON bool) error {
	if cfg.DB == "" {
		return cli.Usagef("name the gateway's database with --db")
	}
	if listen != "" && cfg.Gone != nil {
		return cli.Usagef("--gone is for a single pass, not for --listen")
	}
	dirs, err := place.Find()
	if err != nil {
		return err
	}
	cfg.State = dirs.JailState()
	show := printClaims
	if asJSON {
		show = cli.PrintJSON
	}
	if listen != "" {
		return serveReclaim(cfg, listen, show)
	}
	result, err := reclaim.Run(cfg)
	if err != nil {
		return err
	}
	return show(result)
}

func serveReclaim(cfg reclaim.Config, addr string, show func(reclaim.Report) error) error {
	server, err := reclaim.NewServer(cfg, os.Getenv(gateway.TokenVariable), func(result reclaim.Report, err error) {
		if err == nil {
			err = show(result)
		}
		if err != nil {
			warn(err)
		}
	})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "swarph-jail: listening on", listener.Addr())
	return server.Serve(listener)
}

func printClaims(result reclaim.Report) error {
	for _, text := range result.Warnings {
		warn(errors.New(text))
	}
	out := bufio.NewWriter(os.Stdout)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if len(result.Claims) > 0 {
		fmt.Fprintln(table, "VERDICT\tCLAIM\tCLAIMER\tREASON")
	}
	for _, r := range result.Claims {
		verdict := string(r.Verdict)
		if result.DryRun && r.Frees() {
			verdict = "would " + verdict
		}
		cli.PrintRow(table, verdict, r.Table+":"+r.Key, r.ClaimedBy, r.Reason)
	}
	return errors.Join(table.Flush(), out.Flush())
}
