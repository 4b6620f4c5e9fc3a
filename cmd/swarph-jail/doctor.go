package main

import (
	"fmt"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cli"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/run"
	"github.com/BrainSurfing-tech/swarph-jail/run/doctor"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

func doctorCommand() cli.Command {
	var asJSON, apparmor bool
	return cli.Command{
		Name: "doctor", Summary: "launch a jail, and report on each wall and login",
		Flags: []*cli.Flag{
			cli.BoolFlag(&asJSON, "json", "print the report as JSON"),
			cli.BoolFlag(&apparmor, "apparmor", "print an AppArmor profile for this binary, and check nothing"),
		},
		Main: func(_, _ []string) (int, error) {
			if apparmor {
				return 0, printProfile()
			}
			return examine(asJSON)
		},
	}
}

func doctorInsideCommand() cli.Command {
	return cli.Command{
		Name: "doctor-inside", Summary: "report from inside doctor's jail", Hidden: true,
		Args: "DIR", Least: 1, Most: 1,
		Main: func(args, _ []string) (int, error) { return 0, cli.PrintJSON(doctor.Observe(args[0])) },
	}
}

func examine(asJSON bool) (int, error) {
	cfg, err := run.Configure(new(run.Layer), warn)
	if err != nil {
		return 0, err
	}
	report, err := doctor.Examine(cfg, doctorInsideCommand().Name)
	if err != nil {
		return 0, err
	}
	report.AddFailures("cells", unjailedCells())
	status := 0
	if !report.OK {
		status = 1
	}
	if asJSON {
		return status, cli.PrintJSON(report)
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	printChecks(table, "FAIL", report.Walls)
	printChecks(table, "no", report.Features)
	printChecks(table, "no", foldLoggedOut(report.Logins))
	return status, table.Flush()
}

// foldLoggedOut makes one line of the providers that have no login, since few people use them all.
func foldLoggedOut(logins []doctor.Check) (folded []doctor.Check) {
	var names []string
	for _, c := range logins {
		if c.LoggedOut {
			names = append(names, c.Name)
		} else {
			folded = append(folded, c)
		}
	}
	if len(names) == 0 {
		return folded
	}
	none := doctor.Check{Name: "login", Detail: "none found for " + strings.Join(names, ", ")}
	if len(folded) == 0 {
		none.Fix = "sign in to the CLI that you use, outside any jail; swarph-jail run " + names[0] + " says how"
	}
	return append(folded, none)
}

func printChecks(table *tabwriter.Writer, failed string, checks []doctor.Check) {
	for _, c := range checks {
		mark := failed
		if c.OK {
			mark = "ok"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", mark, c.Name, hostile.Escape(c.Detail))
		if c.Fix != "" {
			fmt.Fprintf(table, "\t\thint: %s\n", hostile.Escape(c.Fix))
		}
	}
}

func printProfile() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	profile, err := sandbox.AppArmorProfile(self)
	if err == nil {
		_, err = fmt.Fprint(os.Stdout, profile)
	}
	return err
}
