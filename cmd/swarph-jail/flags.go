package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"
)

// A usageError is a wrong command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func newFlagSet(name string) *flag.FlagSet {
	fs := flag.NewFlagSet(name, flag.ContinueOnError)
	fs.SetOutput(io.Discard)
	fs.Usage = func() {}
	return fs
}

// durationVar is fs.DurationVar with a helpful error, and no negative values. A
// bare number is refused: 30 taken for seconds would free tasks far too soon.
func durationVar(fs *flag.FlagSet, d *time.Duration, name string, initial time.Duration, usage string) {
	*d = initial
	fs.Func(name, usage, func(text string) (err error) {
		if *d, err = time.ParseDuration(text); err != nil || *d < 0 {
			return errors.New("want a duration such as 90s, 20m or 1h30m")
		}
		return nil
	})
}

// parseLeading parses flags up to the first other argument, and returns that and
// all that follows, untouched.
func parseLeading(fs *flag.FlagSet, args []string) ([]string, error) {
	err := fs.Parse(args)
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		err = respell(err)
	}
	return fs.Args(), err
}

// respell gives a long flag its two dashes: package flag spells each with one.
func respell(err error) error {
	text := err.Error()
	if name, ok := strings.CutPrefix(text, "flag provided but not defined: -"); !ok || len(name) > 1 {
		text = strings.NewReplacer("flag -", "flag --", " for -", " for --", "defined: -", "defined: --", "argument: -", "argument: --").Replace(text)
	}
	return usageError{errors.New(text)}
}

// parse parses flags wherever they stand before a --, and returns the other
// arguments, of which there must be from least to most.
func parse(fs *flag.FlagSet, args []string, least, most int) ([]string, error) {
	var others []string
	for len(args) > 0 {
		rest, err := parseLeading(fs, args)
		if err != nil {
			return nil, err
		}
		if used := len(args) - len(rest); len(rest) == 0 || used > 0 && args[used-1] == "--" {
			others = append(others, rest...)
			break
		}
		others, args = append(others, rest[0]), rest[1:]
	}
	switch {
	case len(others) < least:
		return nil, usagef("an argument is missing")
	case len(others) > most:
		return nil, usagef("unexpected argument %q", others[most])
	}
	return others, nil
}
