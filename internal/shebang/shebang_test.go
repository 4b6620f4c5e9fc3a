package shebang

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestRead(t *testing.T) {
	dir := t.TempDir()
	script, fifo := filepath.Join(dir, "script"), filepath.Join(dir, "fifo")
	if err := unix.Mkfifo(fifo, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(script, []byte("#! /usr/bin/env\tnode\r\n#!/bin/sh\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]Head{
		script:           {Words: []string{"/usr/bin/env", "node"}},
		"/proc/self/exe": {Binary: true},
		fifo:             {},
		dir:              {},
		dir + "/missing": {},
	} {
		if got := Read(path); got.Binary != want.Binary || !slices.Equal(got.Words, want.Words) {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte("#!/usr/bin/env -S node --flag\nrest"))
	f.Fuzz(func(t *testing.T, start []byte) {
		line, _, _ := strings.Cut(string(start), "\n")
		for _, word := range parse(start).Words {
			if word == "" || !strings.HasPrefix(line, "#!") || !strings.Contains(line, word) {
				t.Errorf("%q is no word of the #! line of %q", word, start)
			}
		}
	})
}
