package run

import (
	"strings"
	"testing"
)

func TestScriptIndex(t *testing.T) {
	for line, want := range map[string]int{
		"bash run.sh a":                  1,
		"/bin/bash -euo pipefail run.sh": 3,
		"bash --norc +x run.sh":          3,
		"sh -ec run.sh":                  0,
		"sh -s a":                        0,
		"sh":                             0,
		"python3.12 -u run.py":           2,
		"python3 -m pytest test.py":      0,
		"node --eval code":               0,
		"claude -p notes.md":             0,
		"shred run.sh":                   0,
	} {
		if got := scriptIndex(strings.Fields(line)); got != want {
			t.Errorf("%s: got %d, want %d", line, got, want)
		}
	}
}
