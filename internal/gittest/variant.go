package gittest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// A Variant is a git to test with. `make test` runs the tests that depend on
// git's formats under each, by setting $SWARPH_JAIL_TEST_GIT.
type Variant string

// The variants. `make tools` installs the current git.
const (
	System   Variant = "system"
	Current  Variant = "current"
	Reftable Variant = "reftable" // the current git, with refs in reftables
)

// foreground keeps git's automatic maintenance from being still at work after a script.
const foreground = "GIT_CONFIG_PARAMETERS='gc.autodetach=false'"

// Selected returns the variant that the environment asks for.
func Selected() Variant { return Variant(cmp.Or(os.Getenv("SWARPH_JAIL_TEST_GIT"), string(System))) }

// Environ returns the variables that make a script run v. path is the script's
// PATH so far, and tools is the directory that `make tools` fills.
func (v Variant) Environ(t testing.TB, path, tools string) []string {
	t.Helper()
	formats := map[Variant]string{Current: "files", Reftable: "reftable"}
	if v == System {
		return []string{"PATH=" + path}
	} else if formats[v] == "" {
		t.Fatalf("SWARPH_JAIL_TEST_GIT is %q, not system, current or reftable", v)
	}
	prefix := tools + "/git"
	if _, err := os.Stat(prefix + "/bin/git"); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatal(err)
		}
		t.Skip("there is no current git: run make tools")
	}
	return []string{
		"PATH=" + prefix + "/bin:" + path, "GIT_EXEC_PATH=" + prefix + "/libexec/git-core",
		"GIT_TEMPLATE_DIR=" + prefix + "/share/git-core/templates", "GIT_DEFAULT_REF_FORMAT=" + formats[v],
	}
}

// JailFlags returns the flags that pass Environ's variables into a jail.
func (v Variant) JailFlags() []string {
	if v == System {
		return nil
	}
	return []string{"--env", "GIT_EXEC_PATH", "--env", "GIT_TEMPLATE_DIR", "--env", "GIT_DEFAULT_REF_FORMAT"}
}

func toolsDir() string {
	if dir := os.Getenv("SWARPH_JAIL_TOOLS"); dir != "" {
		return dir
	}
	dir, _ := os.Getwd()
	for ; len(dir) > 1; dir = filepath.Dir(dir) {
		if _, err := os.Stat(dir + "/go.mod"); err == nil {
			break
		}
	}
	return dir + "/.tools"
}
