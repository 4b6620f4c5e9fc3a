package cells

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestSystemdAcceptsEveryUnit(t *testing.T) {
	analyze := rig.Need(t, "systemd-analyze")
	if rig.Checkout() == "" {
		t.Skip("there is no source tree here")
	}
	for _, manager := range []string{"system", "user"} {
		units, err := filepath.Glob(filepath.Join(rig.Checkout(), "deploy", manager, "*"))
		if err != nil || len(units) == 0 {
			t.Fatalf("no %s units: %v", manager, err)
		}
		dir := t.TempDir()
		args := []string{"--" + manager, "--man=no", "verify"}
		for _, unit := range units {
			text, err := os.ReadFile(unit)
			rig.Check(t, err)
			installed := filepath.Join(dir, filepath.Base(unit))
			rig.Check(t, os.WriteFile(installed, text, 0o644))
			args = append(args, strings.Replace(installed, "@.", "@scout.", 1))
		}
		cmd := exec.Command(analyze, args...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "XDG_RUNTIME_DIR=" + t.TempDir()}
		// It only warns of a misspelt key, and also of units that are not ours.
		if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), dir) {
			t.Errorf("%s units: %v\n%s", manager, err, out)
		}
	}
}
