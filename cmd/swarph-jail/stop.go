package main

import (
	"flag"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/run"
)

func stopCommand() command {
	return command{name: "stop", args: "RUN", summary: "end a run and every process in it", main: stopMain}
}

func stopMain(fs *flag.FlagSet, args []string) (int, error) {
	grace := fs.Duration("grace", 10*time.Second, "wait for `DURATION` between TERM and KILL (default 10s)")
	args, err := parse(fs, args, 1, 1)
	if err != nil {
		return 0, err
	}
	if *grace < 0 {
		return 0, usagef("--grace cannot be negative")
	}
	return 0, run.Stop(args[0], *grace)
}
