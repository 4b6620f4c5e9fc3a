package hostile

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func TestReadFile(t *testing.T) {
	dir := t.TempDir()
	file, fifo := filepath.Join(dir, "file"), filepath.Join(dir, "fifo")
	if err := errors.Join(os.WriteFile(file, []byte("four"), 0o600), unix.Mkfifo(fifo, 0o600)); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadFile(file, 4); string(got) != "four" || err != nil {
		t.Errorf("at the limit: got %q, %v", got, err)
	}
	for path, want := range map[string]error{
		file:                ErrTooLarge,
		"/proc/self/status": ErrTooLarge, // its size is given as 0
		fifo:                ErrNotRegular,
		dir:                 ErrNotRegular,
		"/dev/zero":         ErrNotRegular,
	} {
		if _, err := ReadFile(path, 3); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", path, err, want)
		}
	}
}

func TestReadFileGoesPastTheStatedSize(t *testing.T) {
	want, _ := os.ReadFile("/proc/version")
	if got, err := ReadFile("/proc/version", 4096); len(got) == 0 || string(got) != string(want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadResolvedFollowsNoLink(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(err, os.WriteFile(dir+"/file", []byte("text"), 0o600), os.Symlink(".", dir+"/link")); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadResolved(dir+"/file", 4); string(got) != "text" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := ReadResolved(dir+"/link/file", 4); !errors.Is(err, unix.ELOOP) {
		t.Errorf("through a link: got %v", err)
	}
}

func TestEscapeLeavesOnlyPrintableText(t *testing.T) {
	if got, want := Escape("é \"a\"\x1b[2J\n\u202e\xff"), `é "a"\x1b[2J\n\u202e\xff`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	rapid.Check(t, func(t *rapid.T) {
		got := Escape(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")))
		if strings.ContainsFunc(got, func(r rune) bool { return !strconv.IsPrint(r) }) {
			t.Fatalf("%q is not printable", got)
		}
	})
}

func TestQuoteSurvivesTheShell(t *testing.T) {
	for _, word := range []string{"", "a", "a b", "it's", "$(id)", "a;b", "~", "*", "a\nb", `\`} {
		out, err := exec.Command("sh", "-c", "printf '<%s>' "+Quote(word)).Output()
		if string(out) != "<"+word+">" || err != nil {
			t.Errorf("%q came back as %q, %v", word, out, err)
		}
	}
}
