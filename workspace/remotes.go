package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
)

func remotesList(stateDir string) digestList { return digestList{path: heldDir(stateDir) + "/remotes"} }

// unguardedList holds the uses of remotes that were the operator's when a jail with no guard
// was first given dir.
func unguardedList(stateDir, dir string) digestList {
	return digestList{path: heldDir(stateDir) + "/unguarded/" + store.Digest(dir)}
}

func isURL(section, name string) bool {
	return (name == "url" || name == "pushurl") && (section == "remote" || section == "submodule")
}

func mayBeConfig(path string) bool { return filepath.Base(path) == "config" }

// urlsIn returns the URLs of the remotes and submodules in a configuration file.
func urlsIn(config []byte) (urls []string) {
	entries, _ := gitconfig.Parse(config) // git would find none either
	for _, e := range entries {
		if isURL(e.Section, e.Name) {
			urls = append(urls, e.Value)
		}
	}
	return urls
}

// A RemoteUse is the URL of a remote, which git reads or else pushes to.
type RemoteUse struct {
	URL  string
	Push bool
}

// digestIn identifies u in the file config.
func (u RemoteUse) digestIn(config string) string {
	if u.Push {
		return digestOf(config, u.URL, "push")
	}
	return digestOf(config, u.URL)
}

// RemoteUses returns what a configuration file has git do with its remotes. One that has
// a pushurl is not pushed to at its url.
func RemoteUses(config []byte) (uses []RemoteUse) {
	entries, _ := gitconfig.Parse(config) // git would find none either
	hasPushURL := map[string]bool{}
	for _, e := range entries {
		if e.Section == "remote" && e.Name == "pushurl" {
			hasPushURL[e.Subsection] = true
		}
	}
	for _, e := range entries {
		if e.Section != "remote" || !isURL(e.Section, e.Name) {
			continue
		}
		if uses = append(uses, RemoteUse{URL: e.Value}); e.Name == "pushurl" || !hasPushURL[e.Subsection] {
			uses = append(uses, RemoteUse{URL: e.Value, Push: true})
		}
	}
	return uses
}

// noteRemotes remembers the URLs that came into the file config during a run. They
// land, but are not the operator's word for where credentials may go. One that was
// here before is noted for that file alone, so that a jail's clone of a remote does
// not cost the operator the remote. One that was only read stays so.
func (c *checker) noteRemotes(config string, changes []configedit.Change) {
	var digests, known []string
	for path, was := range c.files {
		if mayBeConfig(path) {
			known = append(known, urlsIn(was.data)...)
		}
	}
	had := RemoteUses(c.files[config].data)
	for _, change := range changes {
		if !isURL(change.Section, change.Name) {
			continue
		}
		for _, use := range had {
			push := RemoteUse{URL: use.URL, Push: true}
			if (change.Name == "pushurl" || slices.Contains(change.Is, use.URL)) && !slices.Contains(had, push) {
				digests = append(digests, push.digestIn(config))
			}
		}
		for _, url := range change.Is {
			switch {
			case slices.Contains(had, RemoteUse{URL: url}):
			case slices.Contains(known, url):
				digests = append(digests, RemoteUse{URL: url}.digestIn(config))
			default:
				digests = append(digests, digestOf(url))
			}
		}
	}
	if list := remotesList(c.stateDir); list.add(digests) != nil {
		c.unfinished = true
	}
}

// noteForkRemotes remembers the URLs that a fork would bring into the file at path. No
// .git lands from a fork, but a bare repository does, as plain files.
func (c *checker) noteForkRemotes(path string, is content) error {
	if !mayBeConfig(path) {
		return nil
	}
	changes, _ := configedit.Diff(nil, is.data) // in what cannot be parsed, git finds no remote
	if c.noteRemotes(path, changes); c.unfinished {
		return errors.New("cannot note the remotes in " + path)
	}
	return nil
}

// NoteUnguarded records that a jail is about to write dirs, and that no check will
// tell which remotes it added. From then on, only those that r has now count there.
func NoteUnguarded(stateDir string, dirs []string, r preflight.Repository) error {
	for _, dir := range dirs {
		list := unguardedList(stateDir, dir)
		if !list.empty() || strings.HasPrefix(dir, stateDir+"/") {
			continue
		}
		digests := []string{digestOf(dir)} // so that it is not empty
		config, _ := hostile.ReadResolved(r.CommonDir+"/config", gitconfig.MaxSize)
		for _, use := range RemoteUses(config) {
			digests = append(digests, use.digestIn(r.CommonDir+"/config"))
		}
		if err := list.add(digests); err != nil {
			return err
		}
	}
	return nil
}

// IsOperatorsRemote reports whether use, which the caller has read from r's
// configuration, was put there by no jail: none that has been checked, none that
// runs or awaits its check, and none without a guard.
func IsOperatorsRemote(stateDir string, r preflight.Repository, use RemoteUse) bool {
	config := r.CommonDir + "/config"
	// These come first, since a check notes what it finds before it stops being pending.
	for _, name := range pendingNames(stateDir) {
		data, err := os.ReadFile(filepath.Join(pendingDir(stateDir), name))
		if _, isCheck := parsePendingName(name); !isCheck || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		b, bad := decodeBaseline(data, stateDir, func(path string) string { return path })
		if err != nil || bad != nil {
			return false
		}
		for dir := r.CommonDir; dir != "/"; dir = filepath.Dir(dir) {
			b = b.movedTo(dir)
		}
		if b.grants.writable(config) && !slices.Contains(RemoteUses(b.files[config].data), use) {
			return false
		}
	}
	for dir := config; dir != "/"; dir = filepath.Dir(dir) {
		if list := unguardedList(stateDir, dir); !list.empty() && !list.has(use.digestIn(config)) {
			return false
		}
	}
	added := remotesList(stateDir)
	return !added.has(digestOf(use.URL)) && !added.has(use.digestIn(config))
}
