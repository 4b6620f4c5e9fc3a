package workspace

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
)

// A baseline is stored as lines of a word and quoted strings, which unlike JSON
// keep a file name that is not UTF-8. Format 2 only adds words to format 1.
const (
	formatPrefix = "swarph-jail guard "
	lastLine     = "end\n"
)

var errTruncated = errors.New("the baseline is incomplete")

func (b *baseline) encode() []byte {
	out := []byte(formatPrefix + "2\n")
	line := func(word string, fields ...string) {
		out = append(out, word...)
		for _, field := range fields {
			out = strconv.AppendQuote(append(out, ' '), field)
		}
		out = append(out, '\n')
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	line("run", b.run, number(b.began), b.scope.Home, b.scope.HooksPath)
	line("top", number(int64(b.top.inode)), number(b.top.born), strconv.FormatBool(b.untimed))
	line("dirs", b.scope.Dirs...)
	line("skip", b.scope.SkipWorktrees...)
	line("locks", b.locks...)
	line("fetches", b.fetchLogs...)
	line("known", slices.Collect(maps.Keys(b.known))...)
	line("disputed", slices.Collect(maps.Keys(b.disputed))...)
	for _, r := range b.scope.Known {
		line("repository", r.WorkTree, r.GitDir, r.CommonDir)
	}
	for gitDir, c := range b.commits {
		line("commits", gitDir, c.head.Hex(), joinIDs(c.tips), joinIDs(c.trusted))
	}
	for path, writable := range b.grants {
		line("zone", path, strconv.FormatBool(writable))
	}
	for path, id := range b.mounted {
		line("shield", path, number(int64(id.inode)), number(id.born))
	}
	for _, c := range b.copies {
		line("copy", append([]string{string(c.kind), c.of}, c.had...)...)
	}
	for path, c := range b.files {
		line("file", path, c.digest, number(int64(c.mode)), string(c.data))
	}
	for path, s := range b.staged {
		line("staged", path, s.id.Hex(), number(int64(s.mode)))
	}
	for path, f := range b.protected {
		line("fixture", path, f.why, number(int64(f.id.inode)), number(f.id.born), f.digest, number(int64(f.mode)), string(f.data))
	}
	return append(out, lastLine...)
}

// decodeBaseline replaces each of the host's paths with what at returns for it.
func decodeBaseline(data []byte, stateDir string, at func(string) string) (*baseline, error) {
	first, text, whole := strings.Cut(string(data), "\n")
	if whole && first != formatPrefix+"1" && first != formatPrefix+"2" {
		return nil, errors.New("written by a later release of swarph-jail, which must finish this check")
	}
	if text, whole = strings.CutSuffix(text, "\n"+lastLine); !whole {
		return nil, errTruncated
	}
	b := emptyBaseline(stateDir)
	b.untimed = true // format 1 has no line that says, and its launch looked at everything
	for line := range strings.SplitSeq(text, "\n") {
		word, rest, _ := strings.Cut(line, " ")
		if fields, err := unquoteAll(rest); err != nil || !b.decodeLine(word, fields, at) {
			return nil, errors.New("the baseline is malformed")
		}
	}
	if len(b.scope.Dirs) == 0 {
		b.top = identity{}
	}
	return b, nil
}

func (b *baseline) decodeLine(word string, f []string, at func(string) string) bool {
	number := func(s string) int64 { n, _ := strconv.ParseInt(s, 10, 64); return n }
	id := func(hex string) gitdb.ID { id, _ := gitdb.ParseID(hex); return id }
	paths := func() []string {
		for i := range f {
			f[i] = at(f[i])
		}
		return f
	}
	switch {
	case word == "run" && len(f) == 4:
		b.run, b.began, b.scope.Home, b.scope.HooksPath = f[0], number(f[1]), f[2], f[3]
	case word == "top" && len(f) == 3:
		b.top, b.untimed = identity{uint64(number(f[0])), number(f[1])}, f[2] == "true"
	case word == "dirs":
		b.scope.Dirs = paths()
	case word == "skip":
		b.scope.SkipWorktrees = paths()
	case word == "locks":
		b.locks = paths()
	case word == "fetches":
		b.fetchLogs = paths()
	case word == "known":
		b.known = setOf(f)
	case word == "disputed":
		b.disputed = setOf(paths())
	case word == "repository" && len(f) == 3:
		b.scope.Known = append(b.scope.Known, preflight.Repository{WorkTree: at(f[0]), GitDir: at(f[1]), CommonDir: at(f[2])})
	case word == "commits" && len(f) == 4:
		b.commits[at(f[0])] = commits{id(f[1]), splitIDs(f[2]), splitIDs(f[3])}
	case word == "zone" && len(f) == 2:
		b.grants[at(f[0])] = f[1] == "true"
	case word == "shield" && len(f) == 3:
		b.mounted[at(f[0])] = identity{uint64(number(f[1])), number(f[2])}
	case word == "copy" && len(f) >= 2:
		b.copies = append(b.copies, privateCopy{copyKind(f[0]), at(f[1]), f[2:]})
	case word == "file" && len(f) == 4:
		b.files[at(f[0])] = content{f[1], uint32(number(f[2])), []byte(f[3])}
	case word == "staged" && len(f) == 3:
		b.staged[at(f[0])] = stagedFile{id(f[1]), uint32(number(f[2]))}
	case word == "fixture" && len(f) == 7:
		b.protected[at(f[0])] = protectedFile{f[1], identity{uint64(number(f[2])), number(f[3])}, content{f[4], uint32(number(f[5])), []byte(f[6])}}
	default:
		return false
	}
	return true
}

func samePath(path string) string { return path }

func setOf(list []string) map[string]bool {
	set := make(map[string]bool, len(list))
	for _, element := range list {
		set[element] = true
	}
	return set
}

func joinIDs(ids []gitdb.ID) string {
	var text strings.Builder
	for _, id := range ids {
		text.WriteString(id.Hex() + " ")
	}
	return text.String()
}

func splitIDs(text string) (ids []gitdb.ID) {
	for hex := range strings.FieldsSeq(text) {
		if id, err := gitdb.ParseID(hex); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func unquoteAll(text string) (fields []string, err error) {
	for text != "" {
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			return nil, err
		}
		field, _ := strconv.Unquote(quoted) // QuotedPrefix has checked it
		fields, text = append(fields, field), strings.TrimPrefix(text[len(quoted):], " ")
	}
	return fields, nil
}
