package place

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func readLink(path string, _ bool) (string, error) {
	target, err := os.Readlink(path)
	if errors.Is(err, unix.EINVAL) {
		return "", nil
	}
	return target, err
}

func TestFollowGoesWhereTheKernelDoes(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	err = os.MkdirAll(top+"/a/b/a", 0o700)
	for link, target := range map[string]string{"a/up": "..", "deep": "a//b/", "a/b/far": top + "/a/up/deep", "loop": "loop", "a/lost": "nowhere"} {
		err = errors.Join(err, os.Symlink(target, top+"/"+link))
	}
	if err != nil {
		t.Fatal(err)
	}
	names := rapid.SampledFrom([]string{"a", "a", "b", "up", "deep", "far", "loop", "lost", ".", "..", ""})
	rapid.Check(t, func(t *rapid.T) {
		name := "./" + strings.Join(rapid.SliceOfN(names, 0, 6).Draw(t, "names"), "/")
		var want string
		fd, wantErr := unix.Open(top+"/"+name, unix.O_PATH, 0)
		if wantErr == nil {
			want, wantErr = os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
			unix.Close(fd)
		}
		for _, from := range [][2]string{{top, name}, {"/elsewhere", top + "/" + name}} {
			if got, err := Follow(from[0], from[1], readLink); !errors.Is(err, wantErr) || err == nil && got != want {
				t.Fatalf("%q: got %q, %v; want %q, %v", from, got, err, want, wantErr)
			}
		}
	})
}
