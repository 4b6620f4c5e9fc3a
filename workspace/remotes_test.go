package workspace

import (
	"fmt"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
)

// New remotes land, so one run can leave any number for the check of the next.
func TestThousandsOfRemotesAreNoted(t *testing.T) {
	var was, is []byte
	for i := range 10_000 {
		was = fmt.Appendf(was, "[remote \"r%d\"]\nurl = https://example.com/%04d\n", i, i)
		is = fmt.Appendf(is, "[remote \"r%d\"]\nurl = https://example.com/%04d\npushurl = https://example.com/new\n", i, i)
	}
	changes, err := configedit.Diff(was, is)
	if err != nil {
		t.Fatal(err)
	}
	b, r := emptyBaseline(t.TempDir()), preflight.Repository{CommonDir: "/repo/.git"}
	b.files["/repo/.git/config"] = newContent(was, 0o100644)
	newChecker(b).noteRemotes("/repo/.git/config", changes)
	uses := OperatorsRemotes(b.stateDir, r, is)
	if !uses[RemoteUse{URL: "https://example.com/0000"}] || uses[RemoteUse{URL: "https://example.com/new"}] {
		t.Error("the old URL must count as the operator's, and the new one must not")
	}
}
