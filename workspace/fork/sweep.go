package fork

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

// How long things stay that nothing needs, unless gc or discard comes first.
const (
	keepFinished = time.Hour // a fork with no unapplied work, a layer with no fork, or a spare
	keepNamed    = 7 * 24 * time.Hour
)

// trashDir holds what is being deleted, so that a kill leaves no half of a fork.
const trashDir = "trash"

// Remove deletes a locked fork, and unlocks it.
func (f *Fork) Remove() error {
	defer f.Unlock()
	if _, err := os.Lstat(f.journal()); err == nil {
		return fmt.Errorf("an apply of the fork %s has not ended", f.Label())
	}
	trash, err := f.store.trash(f.path(""))
	if err != nil {
		return err
	}
	return store.RemoveTree(trash)
}

func (s Store) trash(path string) (string, error) {
	_ = os.Mkdir(s.path(trashDir), 0o700) // or the rename fails
	to := s.path(trashDir, rand.Text())
	return to, os.Rename(path, to)
}

// A Sweep says what goes at once, and not after its time.
type Sweep struct{ Forks, Layers bool }

// Sweep removes the forks that hold no unapplied work, the layers that no fork
// needs, and old spares. It returns how many forks went.
func (s Store) Sweep(now time.Time, eager Sweep) (int, error) {
	how := unix.LOCK_EX
	if eager == (Sweep{}) {
		how |= unix.LOCK_NB
	}
	lock, err := lockDir(s.path(forksDir), how)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EWOULDBLOCK) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	removed, needed, err := s.trashForks(now, eager.Forks)
	if err == nil { // or there is no telling which are needed
		for _, dir := range []string{layersDir, sparesDir} {
			for _, name := range names(s.path(dir)) {
				if !needed[name] {
					err = errors.Join(err, s.trashCopy(s.path(dir, name), now, eager.Layers))
				}
			}
		}
	}
	lock.Close()
	for _, name := range names(s.path(trashDir)) {
		err = errors.Join(err, store.RemoveTree(s.path(trashDir, name)))
	}
	return removed, err
}

// trashCopy takes a layer or a spare that has had its time, unless it is being made.
func (s Store) trashCopy(dir string, now time.Time, eager bool) error {
	info, err := os.Stat(dir)
	if err != nil || !eager && now.Sub(info.ModTime()) <= keepFinished {
		return err
	}
	lock, err := lockDir(dir, unix.LOCK_EX|unix.LOCK_NB)
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil
	}
	defer lock.Close()
	_, err = s.trash(dir)
	return err
}

func (s Store) trashForks(now time.Time, eager bool) (removed int, needed map[string]bool, err error) {
	needed = map[string]bool{}
	for _, id := range names(s.path(forksDir)) {
		dir := s.path(forksDir, id)
		lock, busy := lockDir(dir, unix.LOCK_EX|unix.LOCK_NB)
		f, failure := s.load(id)
		unmade := errors.Is(failure, fs.ErrNotExist)
		if busy == nil && (unmade || failure == nil && f.expired(now, eager)) {
			if _, failure = s.trash(dir); !unmade && !f.Throwaway {
				removed++
			}
		} else {
			for _, l := range f.Layers {
				needed[l.Name] = true
			}
		}
		lock.Close()
		if !errors.Is(failure, fs.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	return removed, needed, err
}

func (f *Fork) expired(now time.Time, eager bool) bool {
	keep := keepFinished
	if f.Name != "" {
		keep = keepNamed
	}
	_, err := os.Lstat(f.journal())
	return f.Throwaway || err != nil && !f.Finished.IsZero() && (eager || now.Sub(f.Finished) > keep)
}

// A Scratch is the upper layer of an overlay that ends with its run. A sweep takes
// one whose run was killed for a fork that was never finished.
type Scratch struct {
	// Upper and Work are relative to the state folder.
	Upper, Work string
	fork        *Fork
}

// NewScratch makes an empty Scratch.
func (s Store) NewScratch() (*Scratch, error) {
	unshare, err := s.share()
	if err != nil {
		return nil, err
	}
	defer unshare()
	f := &Fork{ID: "tmp-" + rand.Text(), store: s}
	if err = errors.Join(os.MkdirAll(f.path(treeDir), 0o700), os.Mkdir(f.path(workDir), 0o700)); err == nil {
		f.lock, err = lockDir(f.path(""), unix.LOCK_EX)
	}
	return &Scratch{forksDir + "/" + f.ID + "/" + treeDir, forksDir + "/" + f.ID + "/" + workDir, f}, err
}

// Close deletes it.
func (s *Scratch) Close() error { return s.fork.Remove() }
