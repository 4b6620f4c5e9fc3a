package renew

import (
	"os"
	"testing"
	"time"
)

func TestEveryKindOfChangeIsNoticed(t *testing.T) {
	root := tree(t, map[string]string{"home/login": "->../real/login", "real/login": "a", "new": "bb"})
	link, target := root+"/home/login", root+"/real/login"
	changes, closed := make(chan struct{}, 1), make(chan struct{})
	defer close(closed)
	go watch(link, changes, closed)

	for _, step := range []struct {
		name string
		do   func() error
	}{
		{"the start", func() error { return nil }},
		{"a rename over the link's target", func() error { return os.Rename(root+"/new", target) }},
		{"a write in place", func() error { return os.Truncate(target, 1) }},
		{"the removal of the directory", func() error { return os.RemoveAll(root + "/home") }},
		{"its return, which only polling sees", func() error { return os.Rename(root+"/real", root+"/home") }},
	} {
		if err := step.do(); err != nil {
			t.Fatal(err)
		}
		select {
		case <-changes:
		case <-time.After(recheck - time.Second):
			t.Fatalf("missed %s", step.name)
		}
	}
}
