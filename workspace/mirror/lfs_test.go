package mirror

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestExtendLFSFindsANewObjectBesideAnOldOne(t *testing.T) {
	top := t.TempDir()
	m := &Mirror{Dir: top + "/ours", Source: top + "/objects"}
	nameOf := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	add := func(name, text string) {
		path := filepath.Join(m.Source, lfsFile(Object{Name: name}).source)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		} else if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	add(nameOf("old"), "old")
	add(nameOf("apart"), "apart")
	add(nameOf("corrupt"), "other")
	seen := time.Now().UnixNano()
	list, err := m.ExtendLFS(nil, 0)
	if err != nil || len(list) != 2 {
		t.Fatalf("got %v, %v", list, err)
	}
	time.Sleep(20 * time.Millisecond) // a tick of the clock for files
	var beside string
	for i := 0; nameOf(beside)[:4] != nameOf("old")[:4]; i++ {
		beside = fmt.Sprint(i)
	}
	add(nameOf(beside), beside)
	if list, err = m.ExtendLFS(list, seen); err != nil || len(list) != 3 || !m.holds(lfsDir+"/"+nameOf(beside)) {
		t.Errorf("got %v, %v", list, err)
	}
}
