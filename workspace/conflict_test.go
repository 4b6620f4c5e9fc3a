package workspace

import (
	"bytes"
	"slices"
	"testing"
)

func TestConflictSides(t *testing.T) {
	for text, want := range map[string]string{
		"a\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> 1234567 (fix(x): y)\nd\n": "a\nb\nd\n|a\nc\nd\n",
		"<<<<<<< a\r\nb\r\n||||||| o\r\n=======\r\nc\r\n>>>>>>> b\r\n":     "b\r\n|c\r\n|",
		"a\n":                                 "",
		"<<<<<<< a\nb\n=======\n":             "",
		"<<<<<<< a\n======= b\n>>>>>>> c\n":   "",
		"<<<<<<< \"; a\n=======\n>>>>>>> c\n": "",
		"<<<<<<< a\n=======\n>>>>>>> ) c (\n": "",
	} {
		if got := bytes.Join(conflictSides([]byte(text)), []byte("|")); string(got) != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzConflictSides(f *testing.F) {
	f.Add([]byte("a\n<<<<<<< a\nb\n||||||| o\nc\n=======\nd\n>>>>>>> b\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		sides := conflictSides(data)
		for line := range bytes.Lines(data) {
			if sides != nil && conflictMarker(line) == 0 && !slices.ContainsFunc(sides, func(side []byte) bool { return bytes.Contains(side, line) }) {
				t.Errorf("%q is on no side", line)
			}
		}
	})
}
