package creds

import (
	"bytes"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
)

// gitMark ends each line that a launch writes in a kept ~/.gitconfig. git drops it with the
// old value, so the file alone tells what a jail has set, even after a crash.
const gitMark = " # from swarph-jail"

// MarkGitConfig prepares what Git.Config returned for a kept HOME.
func MarkGitConfig(config []byte) (marked []byte) {
	entries, _ := gitconfig.Parse(config) // we wrote it
	for _, e := range entries {
		marked = appendMarked(marked, e)
	}
	return marked
}

func appendMarked(file []byte, e gitconfig.Entry) []byte {
	e.Value, e.Bare = e.Text(), false // git takes no comment after a bare name
	return append(bytes.TrimSuffix(gitconfig.Append(file, e), []byte("\n")), gitMark+"\n"...)
}

// MergeGitConfig returns seed with the settings that jails have made in kept. Theirs
// win, but for the keys of fixed and for maintenance in the foreground.
func MergeGitConfig(kept, seed []byte, fixed []gitconfig.Entry) ([]byte, error) {
	old, err := gitconfig.Parse(kept)
	if err != nil {
		return nil, err
	}
	text := []byte(foregroundMaintenance)
	for _, e := range fixed {
		text = gitconfig.Append(text, e)
	}
	fixed, _ = gitconfig.Parse(text) // for names in lower case; we wrote both texts
	ours, _ := gitconfig.Parse(seed)
	isFixed, inSeed := map[string]bool{}, map[[2]string]bool{}
	for _, e := range fixed {
		isFixed[e.Key()] = true
	}
	for _, e := range ours {
		inSeed[[2]string{e.Key(), e.Text()}] = true
	}

	var first, theirs, last []byte
	hasOurs, hasTheirs := map[string]bool{}, map[string]bool{}
	for _, e := range old {
		switch key := e.Key(); {
		case isFixed[key], inSeed[[2]string{key, e.Text()}], bytes.Contains(kept[e.Start:e.End], []byte(gitMark)):
			hasOurs[key] = true
		default:
			hasTheirs[key], theirs = true, gitconfig.Append(theirs, e)
		}
	}
	for _, e := range ours {
		switch key := e.Key(); {
		case isFixed[key]: // after any file that a jail has included
			last = appendMarked(last, e)
		case hasOurs[key] || !hasTheirs[key]: // git refuses to set a key that has two values
			first = appendMarked(first, e)
		}
	}
	return slices.Concat(first, theirs, last), nil
}
