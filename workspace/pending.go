package workspace

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

// A pending check is a file in the state folder that holds a run's baseline.
//
// Its name starts with a number. The supervisor locks that byte of the directory
// while it lives, and the next byte while its jail does. So one system call tells
// how a run stands, without opening its file. The name goes on with the run's
// start, and a short digest of each directory that the run can write.
type pending struct {
	dir *os.File
	pendingName
}

type pendingName struct {
	name          string
	offset, began int64
	dirDigests    []string
}

func pendingDir(stateDir string) string { return filepath.Join(stateDir, "guard") }

func dirDigest(dir string) string { return store.Digest(dir)[:8] }

func parsePendingName(name string) (pendingName, bool) {
	fields := strings.Split(name, ".")
	offset, err := strconv.ParseInt(fields[0], 16, 64)
	p := pendingName{name: name, offset: offset}
	if len(fields) > 1 {
		p.began, _ = strconv.ParseInt(fields[1], 16, 64)
		p.dirDigests = fields[2:]
	}
	return p, err == nil
}

// pendingNames returns none for a folder that is unusable, which createPending reports.
func pendingNames(stateDir string) []string {
	dir, err := os.Open(pendingDir(stateDir))
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	return names
}

func createPending(stateDir string, b *baseline) (*pending, error) {
	dir, err := os.Open(pendingDir(stateDir))
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(pendingDir(stateDir), 0o700); err == nil {
			dir, err = os.Open(pendingDir(stateDir))
		}
	}
	if err != nil {
		return nil, err
	}
	p := &pending{dir, pendingName{offset: rand.Int64N(1 << 62)}}
	const maxDigests = 20 // that fit in a name
	for path, writable := range b.grants {
		if writable && len(p.dirDigests) < maxDigests {
			p.dirDigests = append(p.dirDigests, dirDigest(path))
		}
	}
	p.name = strings.Join(append([]string{fmt.Sprintf("%x.%x", p.offset, b.began)}, p.dirDigests...), ".")
	if err = unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: p.offset, Len: 2}); err == nil {
		err = p.write(b)
	}
	if err != nil {
		p.remove()
		p.close()
		return nil, err
	}
	return p, nil
}

func (p *pending) write(b *baseline) error {
	return os.WriteFile(filepath.Join(p.dir.Name(), p.name), b.encode(), 0o600)
}

func (p *pending) jailEnded() {
	_ = unix.FcntlFlock(p.dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: p.offset + 1, Len: 1}) // the end of a lock of ours
}

func (p *pending) remove() {
	_ = unix.Unlinkat(int(p.dir.Fd()), p.name, 0) // at worst the check is done twice
}

func (p *pending) close() { p.dir.Close() }

// isLocked answers yes if it cannot tell.
func isLocked(dir *os.File, offset int64) bool {
	lock := &unix.Flock_t{Type: unix.F_WRLCK, Start: offset, Len: 1}
	return unix.FcntlFlock(dir.Fd(), unix.F_OFD_GETLK, lock) != nil || lock.Type != unix.F_UNLCK
}

// allRunning reports whether none of runs has begun its check.
func allRunning(stateDir string, runs []pendingName) bool {
	dir, err := os.Open(pendingDir(stateDir))
	if err != nil {
		return false
	}
	defer dir.Close()
	return !slices.ContainsFunc(runs, func(run pendingName) bool { return !isLocked(dir, run.offset+1) })
}
