// Package environ reads and edits an environment held as a list of NAME=VALUE.
package environ

import (
	"slices"
	"strings"
)

// Name returns the name of an entry, or all of one that has no value.
func Name(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// Lookup finds the first entry for name, as the C library and Go both do.
func Lookup(env []string, name string) (string, bool) {
	prefix := name + "="
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, prefix); ok {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of name, or "".
func Get(env []string, name string) string {
	value, _ := Lookup(env, name)
	return value
}

// Set returns env with entries in place of its own of the same names. Of entries
// with one name, the last counts. Like append, it may change env.
func Set(env []string, entries ...string) []string {
	last := make(map[string]int, len(entries))
	for i, entry := range entries {
		last[Name(entry)] = i
	}
	env = slices.DeleteFunc(env, func(entry string) bool {
		_, replaced := last[Name(entry)]
		return replaced && strings.Contains(entry, "=")
	})
	for i, entry := range entries {
		if last[Name(entry)] == i {
			env = append(env, entry)
		}
	}
	return env
}
