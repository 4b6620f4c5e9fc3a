package rig

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

// The ordinary user, when the tests run as root.
const (
	UserName = "operator1"
	UserID   = 61234
)

// UserHome is the home in that user's passwd entry, which only --user reads.
func UserHome() string { return filepath.Join(Scratch(), "home-"+UserName) }

// An Operator is somebody who runs swarph-jail, with a scratch home and a clean
// environment.
type Operator struct {
	T        testing.TB
	UID, GID int
	// Dir is a scratch directory of theirs, which holds Home.
	Dir  string
	Home string
	// Workspace is an empty directory in Home, and where commands start.
	Workspace string
	Env       []string
}

// EachOperator runs test as root and as an ordinary user.
func EachOperator(t *testing.T, test func(*testing.T, *Operator)) {
	t.Run("root", func(t *testing.T) { test(t, Root(t)) })
	t.Run("user", func(t *testing.T) { test(t, User(t)) })
}

// Root returns a new operator who is root.
func Root(t testing.TB) *Operator {
	t.Helper()
	NeedRoot(t)
	return newOperator(t, 0, 0)
}

// User returns a new operator who is an ordinary user.
func User(t testing.TB) *Operator {
	t.Helper()
	if os.Getuid() == 0 {
		return newOperator(t, UserID, UserID)
	}
	return newOperator(t, os.Getuid(), os.Getgid())
}

func newOperator(t testing.TB, uid, gid int) *Operator {
	t.Helper()
	dir, err := os.MkdirTemp(Scratch(), "op") //nolint:usetesting // another user must reach it, by a path short enough for a socket
	Check(t, err)
	t.Cleanup(func() { Check(t, store.RemoveTree(dir)) })
	op := &Operator{T: t, UID: uid, GID: gid, Dir: dir, Home: dir + "/home", Workspace: dir + "/home/project"}
	op.Env = []string{"HOME=" + op.Home, "PATH=" + filepath.Dir(Binary()) + ":/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "LANG=C.UTF-8", "TERM=xterm"}
	Check(t, os.MkdirAll(op.Workspace, 0o755))
	Check(t, os.Chmod(dir, 0o755))
	Check(t, os.Chmod(op.Home, 0o700))
	op.Own(dir)
	return op
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Own gives the operator the tree at path.
func (op *Operator) Own(path string) {
	op.T.Helper()
	Check(op.T, filepath.WalkDir(op.Path(path), func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, op.UID, op.GID)
	}))
}

// Path resolves ~/x against Home, and a relative path against Workspace.
func (op *Operator) Path(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(op.Home, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(op.Workspace, path)
}

// Mkdir makes a directory of the operator's, and returns its path.
func (op *Operator) Mkdir(path string) string {
	op.T.Helper()
	path = op.Path(path)
	if _, err := os.Stat(path); err != nil {
		op.Mkdir(filepath.Dir(path))
		Check(op.T, os.Mkdir(path, 0o755))
		op.Own(path)
	}
	return path
}

// Write makes a file of the operator's, executable if it starts with #!, and
// returns its path.
func (op *Operator) Write(path, text string) string {
	op.T.Helper()
	path = op.Path(path)
	op.Mkdir(filepath.Dir(path))
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	// A child forked meanwhile would hold the file open, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Check(op.T, os.WriteFile(path, []byte(text), mode))
	op.Own(path)
	return path
}

// Read returns a file's text.
func (op *Operator) Read(path string) string {
	op.T.Helper()
	data, err := os.ReadFile(op.Path(path))
	Check(op.T, err)
	return string(data)
}

// Exists reports whether there is anything at path.
func (op *Operator) Exists(path string) bool {
	_, err := os.Lstat(op.Path(path))
	return err == nil
}

// Setenv sets variables, each given as NAME=VALUE.
func (op *Operator) Setenv(entries ...string) { op.Env = environ.Set(slices.Clone(op.Env), entries...) }

// Unsetenv removes a variable.
func (op *Operator) Unsetenv(name string) {
	op.Env = slices.DeleteFunc(slices.Clone(op.Env), func(entry string) bool { return environ.Name(entry) == name })
}

// Getenv returns a variable's value.
func (op *Operator) Getenv(name string) string { return environ.Get(op.Env, name) }

// AddPath puts dir at the front of PATH.
func (op *Operator) AddPath(dir string) { op.Setenv("PATH=" + op.Path(dir) + ":" + op.Getenv("PATH")) }

// Need puts programs of this machine on PATH. A test whose operator cannot run
// them skips.
func (op *Operator) Need(programs ...string) {
	op.T.Helper()
	for _, program := range programs {
		if path := Need(op.T, program); op.lookPath(program) == program {
			op.Setenv("PATH=" + op.Getenv("PATH") + ":" + filepath.Dir(path))
		}
	}
}

// NeedCLI puts the pinned copies of the providers' CLIs on PATH, and returns the
// path of the one called name.
func (op *Operator) NeedCLI(name string) string {
	op.T.Helper()
	dir := filepath.Join(Tools(), "npm", "node_modules", ".bin")
	if !op.Exists(filepath.Join(dir, name)) {
		Missing(op.T, name+", which make test installs with npm")
	}
	op.Need("node")
	if !strings.Contains(op.Getenv("PATH"), dir) {
		op.AddPath(dir)
	}
	return filepath.Join(dir, name)
}

func (op *Operator) lookPath(name string) string {
	for _, dir := range filepath.SplitList(op.Getenv("PATH")) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && !strings.Contains(name, "/") {
			return path
		}
	}
	return name
}
