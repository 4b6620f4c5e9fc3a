// Package place says where the operator's files are, and compares paths.
package place

import (
	"cmp"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
)

// Dirs are the operator's directories. They may not exist yet.
type Dirs struct {
	Home   string
	Config string // shared with the Python swarph tools: ~/.config/swarph
	State  string // likewise: ~/.local/state/swarph
}

// Find locates the directories of the user that this process runs as.
func Find() (Dirs, error) {
	home := absolute("HOME")
	if home == "" { // system units have none
		u, err := user.LookupId(strconv.Itoa(os.Getuid()))
		if err != nil {
			return Dirs{}, hint.With(fmt.Errorf("cannot find your home directory: %w", err), "set HOME to an absolute path")
		}
		home = filepath.Clean(u.HomeDir)
	}
	return Dirs{
		Home:   home,
		Config: filepath.Join(cmp.Or(absolute("XDG_CONFIG_HOME"), home+"/.config"), "swarph"),
		State:  filepath.Join(cmp.Or(absolute("XDG_STATE_HOME"), home+"/.local/state"), "swarph"),
	}, nil
}

// JailState is the folder for everything that swarph-jail alone stores.
func (d Dirs) JailState() string { return filepath.Join(d.State, "jail") }

// Expand replaces a leading ~ in path with the home directory.
func (d Dirs) Expand(path string) string {
	if path == "~" || strings.HasPrefix(path, "~/") {
		return d.Home + path[1:]
	}
	return path
}

// absolute ignores a relative value, which would be found in the workspace.
func absolute(variable string) string {
	if v := os.Getenv(variable); filepath.IsAbs(v) {
		return filepath.Clean(v)
	}
	return ""
}

// Within reports whether path is dir or lies under it. Both must be clean and
// absolute.
func Within(path, dir string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny reports whether path is Within one of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}
