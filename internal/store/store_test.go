package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestReplaceDoesNotFollowALink(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "new", "target"), filepath.Join(dir, "link")
	if err := errors.Join(Replace(target, []byte("old"), 0o600), os.Symlink(target, link), ReplaceDurably(link, []byte("new"), 0o700)); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{target: "old", link: "new"} {
		if got, err := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
		}
	}
}

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "lock")
	held, err := Lock(path)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := TryLock(path); !errors.Is(err, ErrLocked) {
		t.Errorf("while held: got %v", err)
	}
	held.Close()
	again, err := TryLock(path)
	if err != nil {
		t.Fatalf("once released: %v", err)
	}
	again.Close()
}
