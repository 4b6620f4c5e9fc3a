package gitindex

import (
	"os"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
)

// indexes returns an index in each version, and the paths that git lists for it.
func indexes(t testing.TB) map[string]string {
	b := gittest.New(t)
	b.Run(`long=$(printf %0200d 0); write "d/$long/a" x; write "d/$long/b" x; write d/z x; write 'é ü' x; git add -A`)
	found := map[string]string{}
	for _, change := range []string{`git update-index --index-version 2`, `write new x; git add -N new`, `git update-index --index-version 4`} {
		want := b.Run(change + `; git ls-files -z`)
		data, err := os.ReadFile(b.Repo + "/.git/index")
		if err != nil {
			t.Fatal(err)
		}
		found[string(data)] = want
	}
	return found
}

func TestAgreesWithGit(t *testing.T) {
	for data, want := range indexes(t) {
		var got strings.Builder
		err := Entries([]byte(data), SHA1, func(e Entry) { got.WriteString(string(e.Path) + "\x00") })
		if err != nil || got.String() != want {
			t.Errorf("version %d: got %q, %v; want %q", data[7], &got, err, want)
		}
	}
}

func FuzzEntries(f *testing.F) {
	for data := range indexes(f) {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries := 0
		_ = Entries(data, SHA1, func(e Entry) {
			if entries++; len(e.Path) > maxPath || entries*(statSize+SHA1) > len(data) {
				t.Fatalf("entry %d, of %d bytes, cannot be in %d bytes", entries, len(e.Path), len(data))
			}
		})
	})
}
