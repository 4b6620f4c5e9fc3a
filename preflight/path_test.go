package preflight

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// The guard reads and judges End even after an error, so a link must not choose it.
func TestARouteEndsWhereItCouldNotBeFollowed(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		link, target, end string
		err               error
	}{
		{"proc", "/proc/version", "/", errProc},
		{"loop", "loop/../elsewhere", top, unix.ELOOP},
		{"long", strings.Repeat("x", 300) + "/../elsewhere", top, unix.ENAMETOOLONG},
		{"missing", "nowhere/../elsewhere", top + "/elsewhere", nil},
	} {
		if err := os.Symlink(c.target, top+"/"+c.link); err != nil {
			t.Fatal(err)
		}
		if route, err := Follow(top, c.link); route.End != c.end || !errors.Is(err, c.err) {
			t.Errorf("%s: got %s, %v; want %s, %v", c.link, route.End, err, c.end, c.err)
		}
	}
}
