package gitdb

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

const (
	maxRefs        = 2_000_000
	maxLooseRefs   = 500_000 // with their directories
	maxRefName     = 4096
	maxRefFileSize = 256 << 20 // packed-refs, a log, or a stack of reftables
	maxSymrefDepth = 5         // as in git
)

// A Ref names an object, or another ref.
type Ref struct {
	// ID is the object. For a symbolic ref it is that of Target, or empty if there is none yet.
	ID ID
	// Target is the full name of the ref that a symbolic ref points to, or "".
	Target string
}

// ReadRefs returns HEAD and everything under refs/, as the work tree whose git
// directory is gitDir sees them. Like git, it passes over a file that holds no
// ref, and over what is not there, even HEAD. With an error it returns the refs
// that it could read. CHERRY_PICK_HEAD and its like are included only from a
// reftable: elsewhere they are plain files.
func ReadRefs(gitDir, commonDir string) (map[string]Ref, error) {
	f, err := readFormat(commonDir)
	if err != nil {
		return nil, err
	}
	return f.readRefs(gitDir, commonDir)
}

// ReadWorktreeRefs returns only the refs that belong to one work tree, such as
// HEAD. A symbolic one has no ID.
func ReadWorktreeRefs(gitDir, commonDir string) (map[string]Ref, error) {
	f, err := readFormat(commonDir)
	if err != nil {
		return nil, err
	}
	return f.readOwnRefs(gitDir)
}

func (f format) readRefs(gitDir, commonDir string) (map[string]Ref, error) {
	refs, err := f.readDir(commonDir)
	if gitDir != commonDir {
		maps.DeleteFunc(refs, func(name string, _ Ref) bool { return isPerWorktree(name) })
		own, ownErr := f.readOwnRefs(gitDir)
		maps.Copy(refs, own)
		err = cmp.Or(err, ownErr)
	}
	resolveAll(refs)
	return refs, err
}

func (f format) readOwnRefs(gitDir string) (map[string]Ref, error) {
	refs, err := f.readDir(gitDir)
	maps.DeleteFunc(refs, func(name string, _ Ref) bool { return !isPerWorktree(name) })
	return refs, err
}

// readDir returns the refs that are stored in one git directory.
func (f format) readDir(dir string) (map[string]Ref, error) {
	if f.reftable {
		stack, err := readStack(dir, f.hashSize)
		refs, refsErr := stack.refs()
		return refs, cmp.Or(err, refsErr)
	}
	// Loose refs come first, because git packs a ref before it deletes its file.
	loose := looseRefs{dir: dir + "/", hashSize: f.hashSize, refs: map[string]Ref{}}
	err := cmp.Or(loose.readFile("HEAD"), loose.readDir("refs"))
	data, readErr := readIfPresent(dir+"/packed-refs", maxRefFileSize)
	refs, parseErr := parsePackedRefs(string(data), f.hashSize)
	if parseErr != nil {
		parseErr = fmt.Errorf("%s/packed-refs: %w", dir, parseErr)
	}
	maps.Copy(refs, loose.refs)
	return refs, cmp.Or(err, readErr, parseErr)
}

func resolveAll(refs map[string]Ref) {
	for name, ref := range refs {
		if ref.Target == "" {
			continue
		}
		end := ref
		for depth := 0; end.Target != "" && depth < maxSymrefDepth; depth++ {
			end = refs[end.Target]
		}
		if ref.ID = ""; end.Target == "" {
			ref.ID = end.ID
		}
		refs[name] = ref
	}
}

func isPerWorktree(name string) bool {
	return isRootRef(name) || strings.HasPrefix(name, "refs/bisect/") ||
		strings.HasPrefix(name, "refs/worktree/") || strings.HasPrefix(name, "refs/rewritten/")
}

// isRootRef tells HEAD, and the refs that mark an unfinished command.
func isRootRef(name string) bool {
	return name == "HEAD" || name == "CHERRY_PICK_HEAD" || name == "REVERT_HEAD" || name == "REBASE_HEAD" || name == "MERGE_AUTOSTASH"
}

// isRefName reports whether name is a root ref, or is under refs/ and passes git-check-ref-format(1).
func isRefName(name string) bool {
	if !strings.HasPrefix(name, "refs/") || len(name) > maxRefName {
		return isRootRef(name)
	}
	for i := range len(name) {
		switch c := name[i]; c {
		case '~', '^', ':', '?', '*', '[', '\\', 0x7f:
			return false
		case '.', '/', '{':
			if pair := name[i-1 : i+1]; pair == ".." || pair == "/." || pair == "//" || pair == "@{" || c != '{' && i == len(name)-1 {
				return false
			}
		default:
			if c <= ' ' {
				return false
			}
		}
	}
	return !strings.HasSuffix(name, ".lock") && !strings.Contains(name, ".lock/")
}

// looseRefs reads refs that have a file each. It follows links where git does,
// so that no ref is hidden behind one.
type looseRefs struct {
	dir      string
	hashSize int
	refs     map[string]Ref
	visited  int
	buffer   [maxRefName + 16]byte
}

func (l *looseRefs) readDir(name string) error {
	entries, err := os.ReadDir(l.dir + name)
	if isAbsent(err) {
		return nil
	}
	for _, e := range entries {
		if l.visited++; l.visited > maxLooseRefs {
			return fmt.Errorf("%srefs: %w", l.dir, tooLarge(maxLooseRefs, "files"))
		}
		if child := name + "/" + e.Name(); e.IsDir() {
			err = cmp.Or(err, l.readDir(child))
		} else if isRefName(child) {
			err = cmp.Or(err, l.readFile(child))
		}
	}
	return err
}

// readFile costs three system calls: every launch makes them for each loose ref.
func (l *looseRefs) readFile(name string) error {
	fd, err := unix.Open(l.dir+name, readFlags|unix.O_NOFOLLOW, 0)
	switch {
	case errors.Is(err, unix.ELOOP):
		return l.readLink(name)
	case isAbsent(err), errors.Is(err, unix.ENXIO): // a socket
		return nil
	case err != nil:
		return &fs.PathError{Op: "open", Path: l.dir + name, Err: err}
	}
	defer unix.Close(fd)
	n, err := unix.Pread(fd, l.buffer[:], 0)
	if err == nil {
		l.add(name, string(l.buffer[:n]))
	} else if !errors.Is(err, unix.ESPIPE) && !errors.Is(err, unix.EISDIR) {
		return &fs.PathError{Op: "read", Path: l.dir + name, Err: err}
	}
	return nil
}

func (l *looseRefs) readLink(name string) error {
	if target, _ := os.Readlink(l.dir + name); !isRootRef(target) && isRefName(target) {
		l.refs[name] = Ref{Target: target}
		return nil
	}
	info, err := os.Stat(l.dir + name)
	switch {
	case err == nil && info.IsDir() && name != "HEAD":
		return l.readDir(name)
	case err == nil && info.Mode().IsRegular():
		data, err := hostile.ReadFile(l.dir+name, int64(len(l.buffer)))
		l.add(name, string(data))
		return err
	}
	return nil
}

func (l *looseRefs) add(name, text string) {
	if ref, ok := parseLooseRef(text, l.hashSize); ok {
		l.refs[name] = ref
	}
}

func parseLooseRef(text string, hashSize int) (Ref, bool) {
	const space = " \t\r\n"
	text, _, _ = strings.Cut(text, "\x00")
	if target, ok := strings.CutPrefix(text, "ref:"); ok {
		target = strings.Trim(target, space)
		return Ref{Target: target}, isRefName(target)
	}
	id, _ := ParseID(text[:strings.IndexAny(text+" ", space)])
	return Ref{ID: id}, len(id) == hashSize
}

// parsePackedRefs returns the refs on the good lines, even with an error.
func parsePackedRefs(text string, hashSize int) (refs map[string]Ref, err error) {
	refs = make(map[string]Ref, min(len(text)/(2*hashSize+24), maxRefs))
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "# pack-refs with:") || line[0] == '^' {
			continue
		}
		digits, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch id, _ := ParseID(digits); {
		case len(id) != hashSize:
			err = ErrCorrupt
		case len(refs) == maxRefs:
			return refs, tooLarge(maxRefs, "refs")
		case !isRootRef(name) && isRefName(name):
			refs[name] = Ref{ID: id}
		}
	}
	return refs, err
}
