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
	URLs    []*url.URL
	// Modules is the operator's Go module cache, if there is one.
	Modules *Modules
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
func (m *Mirrors) keep(address string) string {
	scheme, rest, _ := strings.Cut(address, "://")
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 { // before parsing, as it may hold ${TOKEN}
		rest = rest[at+1:]
	}
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return ""
	}
	u.RawQuery, u.Fragment = "", ""
	// An @ that is left comes after a password with a slash in it.
	if strings.Contains(u.Path, "${") || strings.Contains(strings.ReplaceAll(u.Path, "/@", ""), "@") {
		return ""
	}
	m.URLs = append(m.URLs, u)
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
	m.set("npm_config_registry", m.keep(cmp.Or(op.Getenv("npm_config_registry"), op.Getenv("NPM_CONFIG_REGISTRY"))))
	file := settings(readText(op.path("npm_config_userconfig", op.path("NPM_CONFIG_USERCONFIG", op.Home+"/.npmrc"))))
	for _, key := range sortedKeys(file) {
		if key != "registry" && (key[0] != '@' || !strings.HasSuffix(key, ":registry")) {
			continue
		}
		value, _, _ := strings.Cut(file[key], " ") // a comment may follow
		if address := m.keep(strings.Trim(value, `"'`)); address != "" {
			m.Npmrc = append(m.Npmrc, key+"="+address+"\n"...)
		}
	}
}

func (m *Mirrors) readPip(op Operator) {
	var files []map[string]string // a later one wins
	for _, path := range []string{"/etc/pip.conf", op.Home + "/.pip/pip.conf", op.configDir() + "/pip/pip.conf", op.path("PIP_CONFIG_FILE", "")} {
		if path != "" {
			files = append(files, settings(readText(path)))
		}
	}
	get := func(variable, key string) (value string) {
		for _, section := range []string{"global.", "install."} {
			for _, file := range files {
				value = cmp.Or(file[section+key], file[section+strings.ReplaceAll(key, "-", "_")], value)
			}
		}
		return cmp.Or(op.Getenv(variable), value)
	}
	carry := func(variable, list string) {
		var kept []string
		for address := range strings.FieldsSeq(list) {
			if address = m.keep(address); address != "" {
				kept = append(kept, address)
			}
		}
		m.set(variable, strings.Join(kept, " "))
	}
	carry("PIP_INDEX_URL", get("PIP_INDEX_URL", "index-url"))
	carry("PIP_EXTRA_INDEX_URL", get("PIP_EXTRA_INDEX_URL", "extra-index-url"))
	carry("UV_DEFAULT_INDEX", cmp.Or(op.Getenv("UV_DEFAULT_INDEX"), op.Getenv("UV_INDEX_URL")))
	m.set("PIP_TRUSTED_HOST", get("PIP_TRUSTED_HOST", "trusted-host"))
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
