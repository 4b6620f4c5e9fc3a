package cache

import (
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

// maxSettings is the size past which a tool's settings file is ignored.
const maxSettings = 1 << 20

func readText(path string) string {
	if path == "" {
		return ""
	}
	data, _ := hostile.ReadFile(path, maxSettings)
	return strings.TrimPrefix(string(data), "\ufeff")
}

// expand replaces each ${NAME} in text.
func expand(text string, value func(name string) string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "${")
		name, after, found := strings.Cut(rest, "}")
		if !found {
			return out.String() + text
		}
		out.WriteString(before + value(name))
		text = after
	}
}

// variable returns the value of a variable that file names, or unusable if it has none
// or the jail must not learn it.
func (op Operator) variable(name, file string) string {
	name, optional := strings.CutSuffix(name, "?")
	value := op.getenv(name)
	hints := func(word string) bool { return strings.Contains(strings.ToUpper(name), word) }
	secret := creds.NamesSecret(name) || slices.ContainsFunc([]string{"TOKEN", "SECRET", "KEY", "AUTH", "PASS", "CRED"}, hints)
	if value == "" && !optional || secret || file != "" && op.Planted(file) {
		return unusable
	}
	return value
}

// settings reads lines of key=value, as go env, npm and pip write them. Under
// a [section] the key is section.key, and an indented line continues a value.
func settings(text string) map[string]string {
	parts := map[string][]string{}
	var section, key string
	var depth int
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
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
