// Package cli holds what the command lines of swarph-jail and swarph-fleet share: the
// declaration of commands and flags, help, completion, and the rules of output.
package cli

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
)

// StatusUsage is the exit status for a wrong command line.
const StatusUsage = 2

// A Command is one word of the command line. It has either commands below it,
// or flags and a main.
type Command struct {
	Name, Summary string
	Hidden        bool // only we call it
	// UnknownHint ends the hint for a word that is none of Commands.
	UnknownHint string
	Commands    []Command

	Flags []*Flag
	// Args describes the arguments in the help. There must be from Least to Most.
	Args        string
	Least, Most int
	// Tail says which words Main gets as they are, apart from the arguments.
	Tail TailStart
	// UsageStatus replaces StatusUsage.
	UsageStatus int
	// Main returns the exit status. An error is printed, and makes 0 into 1.
	Main func(args, tail []string) (int, error)
}

// A TailStart says where a command's own flags and arguments end. Until then,
// they may come in any order.
type TailStart int

// The places where a tail can start.
const (
	NoTail        TailStart = iota // as in: stop RUN --grace 1s
	AfterDashes                    // as in: undo [RUN] [-- PATH...]
	FirstArgument                  // as in: run COMMAND [ARG...]
)

// A usageError is a wrong command line.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef returns an error for a wrong command line.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// An exit carries a command's result through the library.
type exit struct {
	status int
	err    error
}

func (e exit) Error() string { return fmt.Sprint("exit status ", e.status) }

// Execute runs the command below root that args name.
func Execute(root Command, args []string) (int, error) {
	// Declaring every command to the library would slow each launch.
	if len(args) > 0 {
		if i := root.find(args[0]); i >= 0 {
			root.Commands = root.Commands[i : i+1]
		}
	}
	return statusOf(newApp(root).Run(append([]string{root.Name}, root.flagsFirst(args)...)))
}

// find returns the index in Commands of the one with this name, or -1.
func (c Command) find(name string) int {
	return slices.IndexFunc(c.Commands, func(sub Command) bool { return sub.Name == name })
}

func statusOf(err error) (int, error) {
	e, ok := errors.AsType[exit](err)
	if !ok {
		e.err = err
	}
	if e.err != nil && e.status == 0 {
		e.status = 1
	}
	return e.status, e.err
}

func newApp(root Command) *urfave.App {
	c := root.declare(root.Name)
	return &urfave.App{
		Name: c.Name, UsageText: c.UsageText, Commands: c.Subcommands, Action: c.Action, BashComplete: c.BashComplete,
		HideHelp: true, SkipFlagParsing: true,
		ExitErrHandler: func(*urfave.Context, error) {}, // the library would exit the process
	}
}

// declare describes c to the library. path is the words up to and with c's name.
func (c Command) declare(path string) *urfave.Command {
	d := &urfave.Command{
		Name: c.Name, Usage: c.Summary, UsageText: c.synopsis(path), Hidden: c.Hidden,
		HideHelp:        true, // or `run help` and `stop h` would ask for help
		SkipFlagParsing: c.Main == nil,
		BashComplete:    c.complete,
		OnUsageError: func(_ *urfave.Context, err error, _ bool) error {
			if errors.Is(err, flag.ErrHelp) {
				return c.printHelp(os.Stdout, path)
			}
			return c.exit(path, 0, flagError(c.Flags, err))
		},
		Action: func(ctx *urfave.Context) error {
			if c.Main == nil {
				return c.noCommand(ctx, path)
			}
			status, err := c.call(ctx.Args().Slice())
			return c.exit(path, status, err)
		},
	}
	for _, f := range c.Flags {
		d.Flags = append(d.Flags, f)
	}
	for _, sub := range c.Commands {
		d.Subcommands = append(d.Subcommands, sub.declare(path+" "+sub.Name))
	}
	return d
}

// noCommand answers when the word after path names no command.
func (c Command) noCommand(ctx *urfave.Context, path string) error {
	switch word := ctx.Args().First(); {
	case ctx.NArg() == 0:
		return exit{StatusUsage, c.printHelp(os.Stderr, path)}
	case word == "--help" || word == "-h":
		return c.printHelp(os.Stdout, path)
	case strings.HasPrefix(word, "-"):
		return exit{StatusUsage, hint.With(fmt.Errorf("the flag %s comes before any command", word), "put the command first; "+path+" --help lists them")}
	default:
		return exit{StatusUsage, hint.With(fmt.Errorf("unknown command %q", word), path+" --help lists them"+c.UnknownHint)}
	}
}

// flagsFirst moves the flags of the command that args name before its other
// arguments, at the first of which the library stops looking for flags.
func (c Command) flagsFirst(args []string) []string {
	switch {
	case len(args) == 0 || c.Tail == FirstArgument:
		return args
	case c.Main == nil && args[0] == "help":
		return c.flagsFirst(slices.Concat(args[1:], []string{"--help"}))
	case c.Main == nil:
		if i := c.find(args[0]); i >= 0 {
			return slices.Concat(args[:1], c.Commands[i].flagsFirst(args[1:]))
		}
		return args
	}
	var flags, others []string
	for ; len(args) > 0 && args[0] != "--"; args = args[1:] {
		switch word := args[0]; {
		case word == "-" || !strings.HasPrefix(word, "-"):
			others = append(others, word)
		case flagWithValue(c.Flags, word) == nil:
			flags = append(flags, word)
		case len(args) == 1: // the library reports the missing value
			return append(flags, word)
		default:
			flags, args = append(flags, word, args[1]), args[1:]
		}
	}
	return slices.Concat(flags, []string{"--"}, others, args)
}

// call checks the arguments that follow the flags, and calls main.
func (c Command) call(args []string) (int, error) {
	if c.Tail == FirstArgument {
		return c.Main(nil, args)
	}
	var tail []string
	if dashes := slices.Index(args, "--"); dashes >= 0 {
		args = slices.Delete(args, dashes, dashes+1)
		if end := max(dashes, c.Least); c.Tail == AfterDashes && end <= len(args) {
			args, tail = args[:end:end], args[end:]
		}
	}
	switch {
	case len(args) < c.Least:
		return 0, Usagef("an argument is missing: %s takes %s", c.Name, c.Args)
	case len(args) > c.Most:
		return 0, Usagef("unexpected argument %q", args[c.Most])
	}
	return c.Main(args, tail)
}

// exit gives a wrong command line its status, and a hint if it has none.
func (c Command) exit(path string, status int, err error) error {
	if _, ok := errors.AsType[usageError](err); ok {
		status = max(c.UsageStatus, StatusUsage)
		if hint.Of(err) == "" {
			err = hint.With(err, "see "+path+" --help")
		}
	}
	return exit{status, err}
}
