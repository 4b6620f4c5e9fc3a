package workspace

import (
	"strings"
	"testing"
)

func TestExecArguments(t *testing.T) {
	for line, want := range map[string]string{
		"git rebase -x a --exec b --exec=c -xd main": "a b c d",
		"/bin/git -C dir rebase -ix a -qxb":          "a b",
		"git rebase -Xours --onto xa -x":             "",
		"git clean -x a":                             "",
		"swarph-jail run git rebase -x a":            "",
	} {
		if got := strings.Join(execArguments(strings.Fields(line)), " "); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}
