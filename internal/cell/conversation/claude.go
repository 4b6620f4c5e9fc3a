package conversation

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"time"
	"unicode/utf16"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cell/recipe"
)

// Project returns the name of the directory in which claude keeps what belongs
// to cwd, a path without links.
func Project(cwd string) string {
	const longest = 200
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(cwd)) {
		hash = hash*31 + int32(unit)
		if '0' <= unit && unit <= '9' || 'a' <= unit|0x20 && unit|0x20 <= 'z' {
			name = append(name, byte(unit))
		} else {
			name = append(name, '-')
		}
	}
	if len(name) <= longest {
		return string(name)
	}
	return string(name[:longest]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

// A Transcript is one copy of a conversation with claude.
type Transcript struct {
	Dir     Ref // claude's directory
	Project string
	ID      recipe.SessionID
	Changed time.Time
}

// File is where t is.
func (t Transcript) File() Ref { return t.Dir.Join("projects", t.Project, string(t.ID)+".jsonl") }

// Transcripts finds the copies of a conversation in claude's directory dir.
func Transcripts(dir Ref, id recipe.SessionID) []Transcript {
	var found []Transcript
	for _, project := range dir.Join("projects").list() {
		t := Transcript{Dir: dir, Project: project.Name(), ID: id}
		f, err := t.File().open()
		if err != nil {
			continue
		}
		if info, err := f.Stat(); err == nil {
			t.Changed = info.ModTime()
			found = append(found, t)
		}
		f.Close()
	}
	return found
}

// Spoken reports whether t holds a message. claude will neither resume a
// transcript that has none, nor start afresh while it is there.
func (t Transcript) Spoken() bool {
	f, err := t.File().open()
	if err != nil {
		return false
	}
	defer f.Close()
	const enough = 1 << 20 // no transcript has this much before its first message
	head, _ := io.ReadAll(io.LimitReader(f, enough))
	return len(head) == enough || bytes.Contains(head, []byte(`"message"`))
}

// CopyTo copies t into claude's directory dir, with its subagents' transcripts
// and its checkpoints.
func (t Transcript) CopyTo(dir Ref) error {
	for _, side := range [][]string{{"projects", t.Project, string(t.ID)}, {"file-history", string(t.ID)}} {
		if !dir.Join(side...).Exists() {
			if err := Copy(dir.Join(side...), t.Dir.Join(side...)); err != nil {
				return err
			}
		}
	}
	from := t.File()
	t.Dir = dir
	return Copy(t.File(), from)
}

// SetAside renames t so that claude does not find it, and returns the new name.
func (t Transcript) SetAside() (Ref, error) {
	root, err := os.OpenRoot(t.Dir.Root)
	if err != nil {
		return Ref{}, err
	}
	defer root.Close()
	aside := t.File()
	aside.Name += "." + t.Changed.UTC().Format("20060102T150405")
	return aside, root.Rename(t.File().Name, aside.Name)
}
