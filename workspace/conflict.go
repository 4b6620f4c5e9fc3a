package workspace

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// isTrustedConflict reports whether is holds a merge's conflicts, and nothing
// untrusted whichever side is taken.
func (c *checker) isTrustedConflict(f judgedFile, is, was content) bool {
	sides := conflictSides(is.data)
	return sides != nil && !is.isLink() && !slices.ContainsFunc(sides, func(side []byte) bool {
		return len(side) > 0 && len(c.untrusted(f, newContent(side, is.mode), was)) > 0
	})
}

// conflictSides returns what data would be with each conflict resolved to ours, to
// theirs and, if it is shown, to the base. Every line but the markers is in one of
// them. It returns nil unless data has conflicts, marked as git marks them.
func conflictSides(data []byte) [][]byte {
	const ours, theirs, base, outside = 0, 1, 2, -1
	var sides [3][]byte
	in, shown := outside, 0
	for line := range bytes.Lines(data) {
		switch marker := conflictMarker(line); {
		case marker == 0 && in == outside:
			for i := range sides {
				sides[i] = append(sides[i], line...)
			}
		case marker == 0:
			sides[in] = append(sides[in], line...)
		case marker == '<' && in == outside:
			in, shown = ours, max(shown, theirs+1)
		case marker == '|' && in == ours:
			in, shown = base, base+1
		case marker == '=' && (in == ours || in == base):
			in = theirs
		case marker == '>' && in == theirs:
			in = outside
		default:
			return nil
		}
	}
	if in != outside || shown == 0 {
		return nil
	}
	return sides[:shown]
}

// conflictMarker returns the character that a marker's line repeats, or 0.
func conflictMarker(line []byte) byte {
	const length = 7
	if len(line) < length || !strings.ContainsRune("<|=>", rune(line[0])) || bytes.Count(line[:length], line[:1]) != length {
		return 0
	}
	label := strings.TrimSuffix(strings.TrimSuffix(string(line[length:]), "\n"), "\r")
	if label != "" && (label[0] != ' ' || line[0] == '=' || !isPlainLabel(label)) {
		return 0
	}
	return line[0]
}

// isPlainLabel reports whether a label stays text even inside a string or a comment.
// Anywhere else, the marker before it is a syntax error.
func isPlainLabel(label string) bool {
	depth := 0
	for _, r := range label {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(" -_./:,#+~^", r):
			return false
		}
	}
	return depth == 0
}
