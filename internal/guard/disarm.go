package guard

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

// A disarmer changes files without deleting anything, and only where the jail
// could have.
type disarmer struct {
	reach    Zones
	since    int64
	tag      string
	unlocked []unlocked
	reports  []Report
}

type unlocked struct {
	fd   int
	mode uint32
}

func newTag() string { return fmt.Sprintf("%08x", rand.Uint32()) }

func ours(st unix.Stat_t) bool { return os.Geteuid() == 0 || int(st.Uid) == os.Geteuid() }

func (d *disarmer) changed(path string) bool { return changedAt(path) >= d.since }

// culprit picks what to disarm in a chain of places that ends at a danger: the
// nearest file or link that changed, or else the nearest that could have moved.
func (d *disarmer) culprit(chain []preflight.Place) (preflight.Place, bool) {
	var suspects []preflight.Place
	for _, p := range slices.Backward(chain) {
		route, err := follow(p.File)
		if err == nil && kindOf(route.End) != 0 {
			suspects = append(suspects, preflight.Place{File: route.End, Line: p.Line, Key: p.Key})
		} else if errors.Is(err, unix.ENAMETOOLONG) {
			suspects = append(suspects, p)
		}
		for _, link := range slices.Backward(route.Links) {
			suspects = append(suspects, preflight.Place{File: link})
		}
	}
	suspects = slices.DeleteFunc(suspects, func(p preflight.Place) bool { return !d.reach.writable(p.File) })
	if len(suspects) == 0 {
		return preflight.Place{}, false
	}
	return suspects[max(slices.IndexFunc(suspects, func(p preflight.Place) bool { return d.changed(p.File) }), 0)], true
}

// unlock lends the owner the permissions that a jail took from path or the
// directories above it, and reports whether any were missing.
func (d *disarmer) unlock(path string) (opened bool) {
	for again := os.Geteuid() != 0; again; {
		again = false
		route, _ := follow(path) // as far as it can be followed
		for _, step := range route.Steps {
			if d.lend(step, 0o400) {
				opened, again = true, true
			}
		}
	}
	return opened
}

func (d *disarmer) lend(path string, want uint32) bool {
	fd, err := openNoLinks(path, unix.O_PATH)
	if err != nil {
		return false
	}
	var st unix.Stat_t
	if unix.Fstat(fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR {
		want |= 0o500
	}
	if st.Mode&want == want || !d.reach.writable(path) || unix.Chmod(descriptorPath(fd), st.Mode&0o7777|want) != nil {
		unix.Close(fd)
		return false
	}
	d.unlocked = append(d.unlocked, unlocked{fd, st.Mode & 0o7777})
	return true
}

// relock puts the modes back, on files that may have been renamed since.
func (d *disarmer) relock() {
	for _, u := range slices.Backward(d.unlocked) {
		_ = unix.Chmod(descriptorPath(u.fd), u.mode) // it worked a moment ago
		unix.Close(u.fd)
	}
}

// moveAside renames a file, and returns the command that undoes that.
func (d *disarmer) moveAside(file string) (restore string, err error) {
	aside := file + "." + d.tag
	d.lend(filepath.Dir(file), 0o700)
	dir, err := openDir(filepath.Dir(file))
	if err != nil {
		return "", err
	}
	defer unix.Close(dir)
	return "mv -fT " + hostile.Quote(aside) + " " + hostile.Quote(file), unix.Renameat(dir, filepath.Base(file), dir, filepath.Base(aside))
}

// setAside renames the reported file, and puts back what was at path before.
func (d *disarmer) setAside(r Report, path string, was content) {
	// Git finds a directory by what it holds, unless it is part of a git directory.
	if kindOf(r.File) == unix.S_IFDIR && filepath.Base(r.File) != "hooks" && !strings.Contains(r.File, "/.git/") || strings.Contains(r.File, d.tag) {
		d.report(errors.New("renaming it would not help"), r)
		return
	}
	r.Restore, r.Err = d.moveAside(r.File)
	if route, _ := follow(path); r.Err == nil && was.mode != 0 && route.End == r.File {
		if dir, err := openDir(filepath.Dir(r.File)); err == nil {
			if createAt(dir, filepath.Base(r.File), was.data, was.mode) == nil {
				r.Reason += "; the earlier version is back"
			}
			unix.Close(dir)
		}
	}
	d.report(r.Err, r)
}

// commentOut puts a marker at each offset that starts finds in a file. Writing
// in place keeps other jails' covers on it, and makes no copy of a token.
func (d *disarmer) commentOut(file string, reports []Report, starts func([]byte, []Report) []int) {
	marker := "#" + d.tag + " "
	for i := range reports {
		reports[i].Restore = "sed -i 's/" + marker + "//g' " + hostile.Quote(file)
	}
	d.lend(file, 0o600)
	d.report(rewrite(file, func(data []byte) (out []byte) {
		done := 0
		for _, start := range starts(data, reports) {
			start = min(start, len(data))
			out, done = append(append(out, data[done:start]...), marker...), start
		}
		return append(out, data[done:]...)
	}), reports...)
}

func (d *disarmer) report(err error, reports ...Report) {
	if errors.Is(err, fs.ErrNotExist) { // the guard of another jail came first
		return
	}
	for _, r := range reports {
		if r.Err = err; err != nil {
			r.Restore = ""
		}
		d.reports = append(d.reports, r)
	}
}
