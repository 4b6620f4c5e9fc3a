package cache

import (
	"strings"
	"testing"
)

func TestLinesOfAJailOutlastTheOperatorsChanges(t *testing.T) {
	const last, seed = "@old:registry=https://old.example/\nignore-scripts=true\n", "ignore-scripts=true\nregistry=https://new.example/\n"
	got, _ := Merge(NpmFile, []byte(last), []byte("\ufeff@old:registry=https://old.example/\r\nignore-scripts = false\r\nfund=false"), []byte(seed))
	if want := seed + "# overridden by the setting outside the jail: ignore-scripts = false\nfund=false\n"; string(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzMergeLines(f *testing.F) {
	f.Add("registry=https://mine.example/\n[section]\nfund=false")
	f.Fuzz(func(t *testing.T, kept string) {
		const seed = "registry=https://a.example/\n"
		merged := string(mergeLines(seed, kept, seed))
		if again := string(mergeLines(seed, merged, seed)); again != merged || !strings.HasPrefix(merged, seed) {
			t.Errorf("%q, and at the next launch %q", merged, again)
		}
	})
}
