package main

import (
	"fmt"
	"slices"
	"strings"
)

// A command is what its --help says.
type command struct {
	path     []string // the words after swarph-jail
	summary  string
	usage    string
	flags    []option
	commands []*command
}

type option struct{ name, value, text string }

// discover fills in c and everything below it.
func (c *command) discover(help func(path []string) (string, error)) error {
	text, err := help(slices.Clone(c.path))
	if err != nil {
		return err
	}
	c.parse(text)
	if !strings.HasPrefix(c.usage+" ", strings.TrimSpace("swarph-jail "+c.words())+" ") {
		return fmt.Errorf("the help of %q has no usage line of its own", c.words())
	}
	for _, sub := range c.commands {
		if err := sub.discover(help); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) parse(help string) {
	var heading string
	for line := range strings.SplitSeq(help, "\n") {
		entry, indented := strings.CutPrefix(line, "  ")
		term, text, _ := strings.Cut(entry, "  ")
		text = strings.TrimSpace(text)
		switch {
		case strings.HasPrefix(line, "Usage: "):
			c.usage = strings.TrimPrefix(line, "Usage: ")
		case !indented:
			heading = line
		case heading == "Commands:":
			c.commands = append(c.commands, &command{path: append(slices.Clone(c.path), term), summary: text})
		case heading == "Flags:":
			name, value, _ := strings.Cut(term, " ")
			c.flags = append(c.flags, option{name, value, text})
		}
	}
}

func (c *command) name() string  { return c.path[len(c.path)-1] }
func (c *command) words() string { return strings.Join(c.path, " ") }

// all returns c and everything below it, parents first.
func (c *command) all() []*command {
	list := []*command{c}
	for _, sub := range c.commands {
		list = append(list, sub.all()...)
	}
	return list
}

// A kind is what a shell should offer for a word.
type kind int

const (
	anything kind = iota
	files
	directories
	users
	choices
	program // and then whatever that program takes
)

// operands tells from the usage line what follows the flags.
func (c *command) operands() kind {
	switch {
	case len(c.commands) > 0:
		return choices
	case strings.Contains(c.usage, "COMMAND") && !strings.Contains(c.usage, " RUN "):
		return program
	case strings.Contains(c.usage, "DIR"):
		return directories
	case strings.Contains(c.usage, "PATH"):
		return files
	}
	return anything
}

func (o option) kind() kind {
	switch {
	case o.value == "PATH" || o.value == "FILE":
		return files
	case o.value == "DIR":
		return directories
	case o.name == "--user":
		return users
	case o.choices() != nil:
		return choices
	}
	return anything
}

// choices finds the values in a text such as "by MODE: a (default), b or c".
func (o option) choices() []string {
	_, list, found := strings.Cut(o.text, o.value+": ")
	if !found || o.value == "" {
		return nil
	}
	var values []string
	for item := range strings.SplitSeq(strings.ReplaceAll(list, " or ", ", "), ", ") {
		value, _, _ := strings.Cut(item, " (")
		if value == "" || strings.Trim(value, "abcdefghijklmnopqrstuvwxyz") != "" {
			return nil
		}
		values = append(values, value)
	}
	return values
}
