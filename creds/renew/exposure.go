package renew

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

const exposedDir = "exposed"

// A note says that a jail was once able to write Path.
type note struct {
	Format int `json:"format"`
	// Path is bytes because a JSON string cannot hold every path.
	Path []byte `json:"path"`
	file string
}

// Expose notes, before any jail can write path, that no refresh may run a
// program from there again. The path must have no link in it. When the note
// exists, this costs one system call.
func Expose(state, path string) error {
	if place.Within(path, state) || Exposed(state, path) { // the state folder needs no note
		return nil
	}
	data, err := json.Marshal(note{Format: recordFormat, Path: []byte(path)})
	if err != nil {
		return err
	}
	return store.Replace(noteFile(state, path), data, 0o600)
}

// Exposed reports whether Expose has noted exactly path.
func Exposed(state, path string) bool { return unix.Access(noteFile(state, path), unix.F_OK) == nil }

func noteFile(state, path string) string {
	return filepath.Join(state, exposedDir, store.Digest(path)+".json")
}

// An exposure is every place that a jail could have written, by path.
type exposure map[string]note

// Forget drops the notes of places that are gone.
func Forget(state string) error {
	_, err := readExposure(state)
	return err
}

// readExposure also drops the notes of places that are gone.
func readExposure(state string) (exposure, error) {
	e := exposure{}
	if dir, err := filepath.EvalSymlinks(state); err == nil { // caches and kept homes
		e[dir] = note{}
	}
	entries, err := os.ReadDir(filepath.Join(state, exposedDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) != ".json" {
			continue
		}
		n := note{file: filepath.Join(state, exposedDir, entry.Name())}
		data, err := hostile.ReadFile(n.file, maxRecord)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil || json.Unmarshal(data, &n) != nil || !filepath.IsAbs(string(n.Path)) {
			return nil, hint.With(fmt.Errorf("cannot read %s, which names a place that a jail could write", n.file), "delete it")
		}
		if _, err := os.Lstat(string(n.Path)); errors.Is(err, fs.ErrNotExist) {
			os.Remove(n.file)
			continue
		}
		e[string(n.Path)] = n
	}
	return e, nil
}

// check refuses a path if a jail could have written it, or any directory or link
// on the way to it.
func (e exposure) check(path string) error {
	route, err := preflight.Follow("/", path)
	for _, step := range append([]string{"/"}, route.Steps...) {
		if _, ok := e[step]; ok {
			return e.refuse(path, step)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrPermission) { // what we cannot reach, the CLI cannot run
		return &fs.PathError{Op: "resolve", Path: path, Err: err}
	}
	return nil
}

// checkTree also refuses a directory if a jail could have written any part of it.
func (e exposure) checkTree(dir string) error {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		for path := range e {
			if place.Within(path, resolved) {
				return e.refuse(dir, path)
			}
		}
	}
	return e.check(dir)
}

func (e exposure) refuse(path, exposed string) error {
	fix := "keep the CLI and its login outside every workspace and --rw path"
	if file := e[exposed].file; file != "" {
		fix += "; or, once you trust what is there and no run grants it, run: rm " + hostile.Quote(file)
	}
	return hint.With(fmt.Errorf("%s cannot be trusted outside a jail, since a jail could write %s", path, exposed), fix)
}
