package cache

import (
	"bytes"
	"errors"
	"slices"
	"strings"
)

// Merge returns what the File at path is to hold in a kept HOME, where it now holds kept.
// seed is the File's Data, and lastSeed what that was at the last launch.
func Merge(path string, lastSeed, kept, seed []byte) ([]byte, error) {
	switch {
	case path == NpmFile || path == PnpmFile || path == yarn1File:
		return mergeLines(string(lastSeed), string(kept), string(seed)), nil
	case bytes.Equal(seed, lastSeed): // the other files cannot be taken apart
		return kept, nil
	case bytes.Equal(kept, lastSeed) || bytes.Equal(kept, seed):
		return seed, nil
	}
	return nil, errors.New("your own names other registries")
}

// mergeLines is for a file with one setting to a line. The operator's settings always hold,
// as they include ignore-scripts, so a jail's line that sets one of them becomes a comment.
func mergeLines(lastSeed, kept, seed string) []byte {
	lines := func(text string) []string {
		return strings.FieldsFunc(strings.TrimPrefix(text, "\ufeff"), func(r rune) bool { return r == '\n' || r == '\r' })
	}
	key := func(line string) string {
		line = strings.TrimSpace(line)
		return strings.Trim(line[:strings.IndexAny(line+"=", "= \t")], `"'`)
	}
	ours, decided := map[string]bool{}, map[string]bool{}
	for _, line := range slices.Concat(lines(lastSeed), lines(seed)) {
		ours[line] = true
	}
	for _, line := range lines(seed) {
		decided[key(line)] = true
	}
	merged := []byte(seed) // first, so that it falls under no [section]
	for _, line := range lines(kept) {
		if ours[line] {
			continue
		}
		if decided[key(line)] {
			merged = append(merged, "# overridden by the setting outside the jail: "...)
		}
		merged = append(append(merged, line...), '\n')
	}
	return merged
}
