package environ

import (
	"slices"
	"testing"
)

func TestLookupTakesTheFirstEntryOfTheWholeName(t *testing.T) {
	env := []string{"PATHS=long", "PATH", "PAT=short", "PATH=a=b", "PATH=second", "EMPTY="}
	for _, c := range []struct {
		name, value string
		found       bool
	}{{"PATH", "a=b", true}, {"EMPTY", "", true}, {"PA", "", false}, {"", "", false}} {
		if value, found := Lookup(env, c.name); value != c.value || found != c.found {
			t.Errorf("%q gives %q, %v", c.name, value, found)
		}
	}
}

func TestSetReplacesEveryEntryOfAName(t *testing.T) {
	got := Set([]string{"A=1", "AB=2", "A=3"}, "A=x=y", "C=")
	if want := []string{"AB=2", "A=x=y", "C="}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
