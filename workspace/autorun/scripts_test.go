package autorun

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

func TestScriptsFollowsAPluginsHook(t *testing.T) {
	dir := t.TempDir()
	plugin := dir + "/.claude/skills/x"
	write(t, plugin+"/start.sh", "python3 -u lib/a.py; sh hidden.sh; cat notes.txt")
	for _, name := range []string{"lib/a.py", "hidden.sh", "notes.txt"} {
		write(t, dir+"/"+name, "")
	}
	f, _ := Match(plugin + "/hooks/hooks.json")
	commands := f.Commands([]byte(`{"hooks": {"Stop": [{"hooks": [{"command": "cd $CLAUDE_PROJECT_DIR && \"${CLAUDE_PLUGIN_ROOT}/start.sh\""}]}]}}`))
	var visited []string
	Scripts(commands, func(path string) bool { return path != dir+"/hidden.sh" }, func(path string) []byte {
		visited = append(visited, path)
		data, _ := os.ReadFile(path)
		return data
	})
	if want := []string{plugin + "/start.sh", dir + "/lib/a.py"}; !slices.Equal(visited, want) {
		t.Errorf("got %q, want %q", visited, want)
	}
}

func TestScriptsEndsInALoopOfLinks(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/x.sh", "sh a/x.sh; sh b/x.sh")
	for _, name := range []string{"a", "b"} {
		if err := os.Symlink(".", dir+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	var visited []string
	Scripts([]preflight.Command{{Dir: dir, Hook: dir + "/x.sh"}}, func(string) bool { return true }, func(path string) []byte {
		if visited = append(visited, path); len(visited) > 10 {
			t.Fatalf("it goes on after %q", visited)
		}
		data, _ := os.ReadFile(path)
		return data
	})
	if !slices.Contains(visited, dir+"/a/x.sh") || !slices.Contains(visited, dir+"/b/x.sh") {
		t.Errorf("a link is missing from %q", visited)
	}
}

func FuzzCandidates(f *testing.F) {
	f.Add(`. "$(dirname "$0")/h" && python3 -u $X/a.py`)
	f.Fuzz(func(t *testing.T, line string) {
		for word := range strings.FieldsFuncSeq(line, endsWord) {
			if isInterpreter(word) && precedesScript(word) && !strings.Contains(word, "/") {
				t.Errorf("%q is both a program and an option", word)
			}
			for _, path := range candidates(word, []string{"/repo"}) {
				if !filepath.IsAbs(path) || filepath.Clean(path) != path {
					t.Errorf("%q names %q", word, path)
				}
			}
		}
	})
}
