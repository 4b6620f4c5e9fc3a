package rig

import (
	"fmt"
	"strings"
	"testing"
)

// An Outcome is how a command ended.
type Outcome struct {
	// Status is the exit status, or minus the signal that killed the command.
	Status         int
	Stdout, Stderr string

	t    testing.TB
	args []string
}

func (o Outcome) String() string {
	return fmt.Sprintf("%q ended with %d\n--- stdout\n%s--- stderr\n%s", o.args, o.Status, o.Stdout, o.Stderr)
}

// Want ends the test unless the command had this status and printed each text,
// on either stream.
func (o Outcome) Want(status int, texts ...string) Outcome {
	o.t.Helper()
	if o.Status != status {
		o.t.Fatalf("want status %d, but %s", status, o)
	}
	for _, text := range texts {
		if !strings.Contains(o.Stdout+o.Stderr, text) {
			o.t.Fatalf("want %q, but %s", text, o)
		}
	}
	return o
}

// Without fails the test if the command printed any of texts.
func (o Outcome) Without(texts ...string) Outcome {
	o.t.Helper()
	for _, text := range texts {
		if strings.Contains(o.Stdout+o.Stderr, text) {
			o.t.Errorf("want no %q, but %s", text, o)
		}
	}
	return o
}

// Exactly ends the test unless the command succeeded, printed stdout, and said
// nothing on standard error.
func (o Outcome) Exactly(stdout string) {
	o.t.Helper()
	if o.Status != 0 || o.Stdout != stdout || o.Stderr != "" {
		o.t.Fatalf("want just %q, but %s", stdout, o)
	}
}
