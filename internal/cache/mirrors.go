package cache

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

// maxSettings is the size past which a tool's settings file is ignored.
const maxSettings = 1 << 20

// An Operator is whose settings are read.
type Operator struct {
	Home   string
	Getenv func(string) string
}

// Mirrors are the operator's package sources, with their credentials removed.
type Mirrors struct {
	Environ []string
	Npmrc   []byte // for ~/.npmrc, below a project's own
	Cargo   []byte // for a config.toml above the workspace
	Sources []Source
	// Modules is the operator's Go module cache, if there is one.
	Modules *Modules
}

// A Source is one mirror's address.
type Source struct {
	URL  *url.URL
	File string // the settings that name it, or "" for the environment
}

// Mirrors reads the settings of go, npm, pip and cargo. What cannot be read is
// left at the tool's default.
func (op Operator) Mirrors() Mirrors {
	var m Mirrors
	m.readGo(op)
	m.readNpm(op)
	m.readPip(op)
	m.readCargo(op)
	return m
}

// keep returns address without its user, password and query, and notes it.
// It returns "" for what is not an HTTP URL, which a jail could not use.
func (m *Mirrors) keep(address, file string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	if scheme = strings.ToLower(scheme); scheme != "http" && scheme != "https" {
		return ""
	}
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 { // before parsing, as it may hold ${TOKEN}
		rest = rest[at+1:]
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Host == "" {
		return ""
	}
	u.RawQuery, u.Fragment = "", ""
	// An @ that is left comes after a password with a slash in it.
	if strings.Contains(u.Path, "${") || strings.Contains(strings.ReplaceAll(u.Path, "/@", ""), "@") {
		return ""
	}
	m.Sources = append(m.Sources, Source{u, file})
	return u.String()
}

func (m *Mirrors) set(name, value string) {
	if value != "" && !strings.Contains(value, "\x00") {
		m.Environ = append(m.Environ, name+"="+value)
	}
}

// path returns the value of variable if it is absolute, else fallback. A
// relative one would be found in the workspace.
func (op Operator) path(variable, fallback string) string {
	if v := op.Getenv(variable); filepath.IsAbs(v) {
		return v
	}
	return fallback
}

func (op Operator) configDir() string { return op.path("XDG_CONFIG_HOME", op.Home+"/.config") }

// setting returns the value of variable, else value, and the file it is from.
func (op Operator) setting(variable, value, file string) (_, from string) {
	if v := op.Getenv(variable); v != "" {
		return v, ""
	}
	return value, file
}

func readText(path string) string {
	data, _ := hostile.ReadFile(path, maxSettings)
	return strings.TrimPrefix(string(data), "\ufeff")
}

// settings reads lines of key=value, as go env, npm and pip write them. Under
// a [section] the key is section.key, and an indented line continues a value.
func settings(text string) map[string]string {
	if text == "" {
		return nil
	}
	parts := map[string][]string{}
	var section, key string
	var depth int
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		switch {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case section != "" && key != "" && indent > depth:
			parts[key] = append(parts[key], trimmed)
		case trimmed[0] == '[':
			section, key = strings.Trim(trimmed, "[]")+".", ""
		default:
			separators := "="
			if section != "" {
				separators = "=:"
			}
			if at := strings.IndexAny(trimmed, separators); at > 0 {
				key, depth = section+strings.TrimSpace(trimmed[:at]), indent
				parts[key] = []string{trimmed[at+1:]}
			}
		}
	}
	values := make(map[string]string, len(parts))
	for key, lines := range parts {
		values[key] = strings.TrimSpace(strings.Join(lines, " "))
	}
	return values
}

func (m *Mirrors) readNpm(op Operator) {
	m.set("npm_config_registry", m.keep(cmp.Or(op.Getenv("npm_config_registry"), op.Getenv("NPM_CONFIG_REGISTRY")), ""))
	path := op.path("npm_config_userconfig", op.path("NPM_CONFIG_USERCONFIG", op.Home+"/.npmrc"))
	file := settings(readText(path))
	for _, key := range sortedKeys(file) {
		if key != "registry" && (key[0] != '@' || !strings.HasSuffix(key, ":registry")) {
			continue
		}
		value, _, _ := strings.Cut(file[key], " ") // a comment may follow
		if address := m.keep(strings.Trim(value, `"'`), path); address != "" {
			m.Npmrc = append(m.Npmrc, key+"="+address+"\n"...)
		}
	}
}

func (m *Mirrors) readPip(op Operator) {
	paths := [...]string{"/etc/pip.conf", op.Home + "/.pip/pip.conf", op.configDir() + "/pip/pip.conf", op.path("PIP_CONFIG_FILE", "")}
	var files [len(paths)]map[string]string // a later one wins
	for i, path := range paths {
		if path != "" {
			files[i] = settings(readText(path))
		}
	}
	get := func(variable, key string) (value, from string) {
		for _, section := range []string{"global.", "install."} {
			for i, file := range files {
				if v := cmp.Or(file[section+key], file[section+strings.ReplaceAll(key, "-", "_")]); v != "" {
					value, from = v, paths[i]
				}
			}
		}
		return op.setting(variable, value, from)
	}
	keepAll := func(list, from string) string {
		var kept []string
		for address := range strings.FieldsSeq(list) {
			if address = m.keep(address, from); address != "" {
				kept = append(kept, address)
			}
		}
		return strings.Join(kept, " ")
	}
	m.set("PIP_INDEX_URL", keepAll(get("PIP_INDEX_URL", "index-url")))
	m.set("PIP_EXTRA_INDEX_URL", keepAll(get("PIP_EXTRA_INDEX_URL", "extra-index-url")))
	m.set("UV_DEFAULT_INDEX", keepAll(cmp.Or(op.Getenv("UV_DEFAULT_INDEX"), op.Getenv("UV_INDEX_URL")), ""))
	trusted, _ := get("PIP_TRUSTED_HOST", "trusted-host")
	m.set("PIP_TRUSTED_HOST", trusted)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
