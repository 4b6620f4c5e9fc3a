package cache

import (
	"context"
	"maps"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
)

// An Operator is whose settings are read.
type Operator struct {
	Home    string
	Environ []string
	// Workspace holds the go.sum files that say which modules the jail may have.
	Workspace string
	// Find returns the real path of the program that PATH has for name, or "".
	Find func(name string) string
	// Planted reports whether a jail could have written path.
	Planted func(path string) bool
	// Command prepares one of the operator's own programs to run on the host.
	Command func(ctx context.Context, name string, args ...string) (*exec.Cmd, error)
	// State is where the programs' answers are kept. With Dry, they are only read.
	State string
	Dry   bool
}

// Mirrors are the operator's package sources, with their credentials removed.
type Mirrors struct {
	Environ []string
	Files   []File
	Pnpm    []byte // for its file, which also names its store
	Sources []Source
	CAFiles []CAFile
	// Unusable are the sources that could not be carried over. Without one, a tool in
	// the jail would turn to its public registry.
	Unusable []Unusable
	// Modules is the operator's Go module cache, if there is one.
	Modules *Modules
}

// A File holds a tool's settings in the jail.
type File struct {
	Path string // absolute, or else in HOME
	Data []byte
	Tool string
}

// The Paths of the Files that have one setting to a line.
const (
	NpmFile   = ".npmrc"
	PnpmFile  = ".config/pnpm/rc"
	yarn1File = ".yarnrc"
)

// A Source is one mirror's address.
type Source struct {
	URL  *url.URL
	File string // the settings that name it, or "" for the environment
}

// A CAFile is one that a tool's settings name, to verify its mirror with.
type CAFile struct {
	Variable string // that does for the tool what the setting does
	Path     string
}

// Unusable is a setting whose address cannot be read, or not without a secret.
type Unusable struct {
	Name     string
	File     string // or "" for the environment
	Variable string // that overrides the setting, or ""
}

// FoundIfGranted reports whether the jail's tool finds by itself the file at name in HOME.
func FoundIfGranted(name string) bool {
	return strings.HasPrefix(name, ".gradle/") || slices.ContainsFunc(sourcesFiles(), func(s sourcesFile) bool { return s.path == name }) ||
		slices.Contains([]string{NpmFile, ".m2/settings.xml", ".config/uv/uv.toml", ".config/composer/config.json"}, name)
}

// Mirrors finds the sources of each package manager that we know.
func (op Operator) Mirrors() Mirrors {
	var m Mirrors
	m.readGo(op)
	m.readNpm(op)
	m.readPnpm(op)
	m.readYarn(op)
	m.readBun(op)
	m.readPip(op)
	m.readUv(op)
	m.readCargo(op)
	m.readMaven(op)
	m.readOthers(op)
	return m
}

// addSource returns address as the jail is to have it. If there is no such form, it
// returns "", and records setting as unusable.
func (m *Mirrors) addSource(address string, setting Unusable) string {
	clean := withoutLogin(address)
	if clean == unusable {
		m.Unusable = append(m.Unusable, setting)
		return ""
	}
	if u, err := url.Parse(clean); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		m.Sources = append(m.Sources, Source{u, setting.File})
	}
	return clean
}

// addSources is addSource for a list with spaces between, in which uv allows NAME=URL.
func (m *Mirrors) addSources(list string, setting Unusable) string {
	var kept []string
	for word := range strings.FieldsSeq(list) {
		name, address, named := strings.Cut(word, "=")
		if named && !strings.ContainsAny(name, ":/@") {
			kept = append(kept, name+"="+m.addSource(address, setting))
		} else {
			kept = append(kept, m.addSource(word, setting))
		}
	}
	return strings.Join(kept, " ")
}

// unusable stands for a secret variable's value, and for an address that needs one.
const unusable = "withheld-from-the-jail"

// withoutLogin returns address without its user, password and query, or unusable. A
// local path stays as it is: the tool then fails unless that is granted.
func withoutLogin(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	scheme = strings.ToLower(scheme)
	if isURL && scheme != "file" {
		authority, _, _ := strings.Cut(rest, "/")
		at := strings.LastIndexByte(authority, '@') // before parsing, as a password may hold anything
		u, err := url.Parse(scheme + "://" + rest[at+1:])
		// An @ that is left comes after a password with a slash in it.
		if err != nil || u.Host == "" || strings.Contains(strings.ReplaceAll(u.Path, "/@", ""), "@") {
			return unusable
		}
		if user, _, _ := strings.Cut(authority[:max(at, 0)], ":"); scheme == "ssh" && user != "" {
			u.User = url.User(user)
		}
		// Cloudsmith's path begins with a token, or with a word that says there is none.
		if first, rest, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/"); strings.EqualFold(u.Hostname(), "dl.cloudsmith.io") && first != "public" {
			u.Path, u.RawPath = "/basic/"+rest, ""
		}
		u.RawQuery, u.Fragment = "", ""
		address = u.String()
	} else if !isURL && strings.Contains(address, "@") && !filepath.IsAbs(address) {
		return unusable
	}
	if strings.Contains(address, unusable) || strings.ContainsFunc(address, unicode.IsControl) {
		return unusable
	}
	return address
}

func (m *Mirrors) set(name, value string) {
	if value != "" && !strings.Contains(value, "\x00") {
		m.Environ = append(m.Environ, name+"="+value)
	}
}

func (m *Mirrors) addFile(tool, path string, data []byte) {
	if len(data) > 0 {
		m.Files = append(m.Files, File{path, data, tool})
	}
}

func (m *Mirrors) addCAFile(variable, path string) {
	if path != "" {
		m.CAFiles = append(m.CAFiles, CAFile{variable, path})
	}
}

func (op Operator) getenv(name string) string { return environ.Get(op.Environ, name) }

// path returns the value of variable if it is absolute, else fallback. A
// relative one would be found in the workspace.
func (op Operator) path(variable, fallback string) string {
	if v := op.getenv(variable); filepath.IsAbs(v) {
		return v
	}
	return fallback
}

// pathUnder returns name in the directory that variable gives, or "".
func (op Operator) pathUnder(variable, name string) string {
	if dir := op.path(variable, ""); dir != "" {
		return dir + "/" + name
	}
	return ""
}

func (op Operator) configDir() string { return op.path("XDG_CONFIG_HOME", op.Home+"/.config") }

// systemConfigs returns name in each of the system's directories for settings.
func (op Operator) systemConfigs(name string) (files []string) {
	for _, dir := range filepath.SplitList(op.path("XDG_CONFIG_DIRS", "/etc/xdg")) {
		if filepath.IsAbs(dir) {
			files = append(files, filepath.Join(dir, name))
		}
	}
	return files
}

// prefix returns the directory above the one that holds a program, or "" if there is no
// such program or a jail could have written it.
func (op Operator) prefix(name string) string {
	if program := op.Find(name); program != "" && !op.Planted(program) {
		return filepath.Dir(filepath.Dir(program))
	}
	return ""
}

// override returns the value of variable, else s, and what to call it if it is unusable.
func (op Operator) override(variable, name string, s setting) (string, Unusable) {
	if v := op.getenv(variable); v != "" {
		return v, Unusable{Name: variable, Variable: variable}
	}
	return s.value, Unusable{name, s.file, variable}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
