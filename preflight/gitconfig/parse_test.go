package gitconfig

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// listing formats entries as `git config --list -z` does.
func listing(entries []Entry) string {
	var b strings.Builder
	for _, e := range entries {
		b.WriteString(e.Key())
		if !e.Bare {
			b.WriteString("\n" + e.Value)
		}
		b.WriteByte(0)
	}
	return b.String()
}

func gitConfig(t rapid.TB, dir string, data []byte, args ...string) (string, bool) {
	file := filepath.Join(dir, "config")
	if err := os.WriteFile(file, data, 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("git", append([]string{"config", "--file", file}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return string(out), err == nil
}

func agreeWithGit(t rapid.TB, dir string, data []byte) {
	entries, err := Parse(data)
	if bytes.IndexByte(data, 0) >= 0 {
		if err == nil {
			t.Fatalf("accepted a NUL byte in %q", data)
		}
		return
	}
	want, ok := gitConfig(t, dir, data, "--list", "-z")
	if ok != (err == nil) {
		t.Fatalf("%q: git accepts it: %v; our error: %v", data, ok, err)
	}
	if !ok {
		return
	}
	// Releases of git differ on white space inside a value.
	blanks := strings.NewReplacer("\t", " ", "\r", " ")
	if got := listing(entries); blanks.Replace(got) != blanks.Replace(want) {
		t.Fatalf("%q:\n got %q\nwant %q", data, got, want)
	}
	var written []byte
	for _, e := range entries {
		written = Append(written, e)
	}
	if again, err := Parse(written); err != nil || listing(again) != listing(entries) {
		t.Fatalf("%q was rewritten as %q: %v", data, written, err)
	}
}

func TestAgreesWithGit(t *testing.T) {
	pieces := func(from ...string) *rapid.Generator[string] {
		return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(from), 0, 6), func(s []string) string { return strings.Join(s, "") })
	}
	subsection := pieces("a", "B", ".", "=", "]", `\"`, `\\`, `\x`, " ", "#", "é", "\r")
	value := pieces("x", "Y z", " ", "\t", "\r", `""`, `" ; "`, "#", ";", `\n`, `\t`, `\b`, `\"`, `\\`, "\\\n", "\\\r\n", "=", "[a]", "\xff")
	noise := pieces("[", "]", `"`, `\`, "a", "=", " ", "\n", "\r", ".", "1", "\v", "\xef\xbb\xbf")
	line := rapid.Custom(func(t *rapid.T) string {
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\n\n", " "}).Draw(t, "end")
		switch rapid.IntRange(0, 9).Draw(t, "kind") {
		case 0, 1, 2, 3:
			return rapid.SampledFrom([]string{"k=", "\tKey-2 = ", "k\t="}).Draw(t, "name") + value.Draw(t, "value") + end
		case 4, 5:
			return `[Diff.a "` + subsection.Draw(t, "subsection") + `"]` + end
		case 6, 7:
			return rapid.SampledFrom([]string{"[CoRe]", "[a.B]", "[.]", "bare\n", "# c \\\n"}).Draw(t, "fixed") + end
		}
		return noise.Draw(t, "noise")
	})
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		agreeWithGit(t, dir, []byte(strings.Join(rapid.SliceOfN(line, 1, 8).Draw(t, "lines"), "")))
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"\xef\xbb\xbf[core]\r\n\tbare\r\n", "\xef\xbb[a]", "[a][B]c=d", "[a.B \"c\\\"]\\d\"] e = \" f\"g ;h\\\ni",
		"[a]b=c \\\n d\\", "[a]b = \"\" c \"\" ", "[ \"\"]a", "a=1", "[a]b\r=c", "[a \"b\x00\"]c", "[a]b=\\q", "[a ]", "[a]b #c",
	} {
		f.Add([]byte(seed))
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) <= MaxHeader {
			agreeWithGit(t, dir, data)
		}
	})
}

func TestWhatWeCallBooleanGitDoes(t *testing.T) {
	for value, known := range map[string]bool{
		"": true, "TRUE": true, "off": true, "0": true, "-7": true, "010": true,
		"08": false, "1_0": false, "0b1": false, "4294967296": false, "-2147483648": false, "./x": false, "yeſ": false,
	} {
		e := Entry{Section: "a", Name: "b", Value: value}
		got, ok := e.Bool()
		if ok != known {
			t.Errorf("%q is a boolean: %v", value, ok)
		}
		if out, _ := gitConfig(t, t.TempDir(), Append(nil, e), "--bool", "a.b"); ok && (out == "" || got != (out == "true\n")) {
			t.Errorf("%q is %v for us and %q for git", value, got, out)
		}
	}
}

func TestPositions(t *testing.T) {
	data := []byte("# c\r\n[a] b = 1\\\n2 ; c\r\n\td\n[")
	entries, err := Parse(data)
	if bad, ok := errors.AsType[*SyntaxError](err); !ok || bad.Line != 5 || len(entries) != 2 {
		t.Fatalf("got %v, %v", entries, err)
	}
	for i, want := range []struct {
		line int
		text string
	}{{2, "b = 1\\\n2 ; c"}, {4, "d"}} {
		if e := entries[i]; e.Line != want.line || string(data[e.Start:e.End]) != want.text {
			t.Errorf("entry %d is %q on line %d", i, data[e.Start:e.End], e.Line)
		}
	}
}
