//go:build vm

package vm

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

// These launch hundreds or thousands of jails, which takes an emulated guest hours.
const tooLong = "Chaos|Soak|FiftyJails|RefusesNoLaunch|RandomActions|AKilledUndo|SameTreeAsInPlace"

// TestSuites runs the project's other tests on the guest's kernel, against the
// installed binary. Those that need Go or a provider's CLI skip there.
func TestSuites(t *testing.T) {
	suites := 0
	err := fs.WalkDir(os.DirFS("../../bin/vm"), ".", func(name string, _ fs.DirEntry, err error) error {
		if pkg, ok := strings.CutSuffix(name, ".test"); ok {
			suites++
			t.Run(pkg, func(t *testing.T) { runSuite(t, pkg) })
		}
		return err
	})
	if err != nil || suites == 0 {
		t.Fatalf("found %d suites: %v", suites, err)
	}
}

func runSuite(t *testing.T, pkg string) {
	out, err := root.try(`
		cd /vagrant/` + pkg + `
		SWARPH_JAIL_BINARY=/usr/bin/swarph-jail RAPID_SEED=1 ` + path.Join("/vagrant/bin/vm", pkg) + `.test -test.v -test.timeout 30m -test.skip '` + tooLong + `'`)
	count := func(result string) int { return strings.Count(out, "--- "+result+": ") }
	t.Logf("%d passed, %d failed, %d skipped", count("PASS"), count("FAIL"), count("SKIP"))
	log := "../../bin/vm/" + pkg + ".log"
	if err := os.WriteFile(log, []byte(out), 0o644); err != nil {
		t.Error(err)
	}
	if err != nil {
		for line := range strings.Lines(out) {
			if strings.Contains(line, "--- FAIL: ") {
				t.Log(strings.TrimSpace(line))
			}
		}
		t.Errorf("%v; the output is in bin/vm/%s.log", err, pkg)
	}
}
