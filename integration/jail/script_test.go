package jail

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// TestScripts pins what the command line says. Each script starts in
// $WORK/home/project.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("PATH", filepath.Dir(rig.Binary())+":/usr/bin:/bin")
			env.Cd = filepath.Join(env.WorkDir, "home", "project")
			return os.MkdirAll(env.Cd, 0o755)
		},
	})
}
