package dirwatch

import (
	"os"
	"strconv"
	"testing"
	"time"
)

func TestEachArmingGivesANotice(t *testing.T) {
	dir := t.TempDir()
	w := New()
	defer w.Close()
	for i := range 3 {
		if w.Arm(Created, dir+"/missing", dir) {
			t.Error("a missing directory counts as watched")
		}
		if err := os.WriteFile(dir+"/"+strconv.Itoa(i), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		select {
		case <-w.C:
		case <-time.After(time.Minute):
			t.Fatalf("missed file %d", i)
		}
	}
	if !w.Arm(Created, dir) || len(w.dirs) != 1 {
		t.Errorf("holds %d descriptors for one directory", len(w.dirs))
	}
}
