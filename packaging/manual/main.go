// Command manual prints swarph-jail's man page or a shell's completions.
//
//	go run ./packaging/manual man|bash|zsh|fish bin/swarph-jail
//
// It knows only what the binary's --help prints, so the two cannot drift apart.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	formats := map[string]func(*command) string{"man": manPage, "bash": bash, "zsh": zsh, "fish": fish}
	if len(args) != 2 || formats[args[0]] == nil {
		return errors.New("usage: manual man|bash|zsh|fish BINARY")
	}
	top := &command{}
	err := top.discover(func(path []string) (string, error) {
		out, err := exec.Command(args[1], append(path, "--help")...).Output()
		if err != nil {
			return "", fmt.Errorf("%s --help: %w", strings.Join(path, " "), err)
		}
		return string(out), nil
	})
	if err == nil {
		_, err = os.Stdout.WriteString(formats[args[0]](top))
	}
	return err
}
