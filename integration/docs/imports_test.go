package docs

import (
	"os/exec"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestImportsFlowOneWay(t *testing.T) {
	const module = "github.com/BrainSurfing-tech/swarph-jail/"
	_, table, _ := strings.Cut(read(t, "docs/architecture.md"), "## Packages\n")
	table, _, _ = strings.Cut(table, "\n## ")
	rows := map[string]int{}
	for row, cell := range regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(table, -1) {
		for _, name := range regexp.MustCompile(`[a-z][a-z/-]+`).FindAllString(cell, -1) {
			rows[name] = row
		}
	}
	// A subpackage goes with its parent.
	listed := func(pkg string) string {
		for name := strings.TrimPrefix(pkg, module); name != "."; name = path.Dir(name) {
			if _, ok := rows[name]; ok {
				return name
			}
		}
		t.Errorf("the table lacks %s", pkg)
		return ""
	}

	list := exec.Command(rig.Need(t, "go"), "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./cmd/swarph-jail")
	list.Dir = rig.Checkout()
	out, err := list.Output()
	rig.Check(t, err)
	if !strings.Contains(string(out), module) {
		t.Fatalf("go list shows nothing of %s", module)
	}
	for line := range strings.Lines(string(out)) {
		if !strings.HasPrefix(line, module) {
			continue
		}
		packages := strings.Fields(line)
		from := listed(packages[0])
		for _, imported := range packages[1:] {
			if !strings.HasPrefix(imported, module) {
				continue
			}
			if to := listed(imported); to != from && rows[to] <= rows[from] {
				t.Errorf("%s imports %s, which is in no lower row", from, to)
			}
		}
	}
}
