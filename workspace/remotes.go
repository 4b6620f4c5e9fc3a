package workspace

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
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

// urlsAtLaunch returns the URLs of the remotes and submodules in every configuration
// file that the launch found.
func (c *checker) urlsAtLaunch() map[string]bool {
	if c.launchURLs != nil {
		return c.launchURLs
	}
	c.launchURLs = map[string]bool{}
	for path, was := range c.files {
		if !mayBeConfig(path) {
			continue
		}
		entries, _ := gitconfig.Parse(was.data) // git would find none either
		for _, e := range entries {
			if isURL(e.Section, e.Name) {
				c.launchURLs[e.Value] = true
			}
		}
	}
	return c.launchURLs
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

// remoteUses returns what a configuration file has git do with its remotes. One that has
// a pushurl is not pushed to at its url.
func remoteUses(config []byte) map[RemoteUse]bool {
	entries, _ := gitconfig.Parse(config) // git would find none either
	uses, hasPushURL := map[RemoteUse]bool{}, map[string]bool{}
	for _, e := range entries {
		if e.Section == "remote" && e.Name == "pushurl" {
			hasPushURL[e.Subsection] = true
		}
	}
	for _, e := range entries {
		if e.Section != "remote" || !isURL(e.Section, e.Name) {
			continue
		}
		uses[RemoteUse{URL: e.Value}] = true
		if e.Name == "pushurl" || !hasPushURL[e.Subsection] {
			uses[RemoteUse{URL: e.Value, Push: true}] = true
		}
	}
	return uses
}

// noteRemotes remembers the URLs that came into the file config during a run. They
// land, but get none of the operator's credentials. One that another file had at launch
// is noted for config alone, so that a jail's clone of a remote does not cost the
// operator the remote. One that config had only to read from cannot be pushed to.
func (c *checker) noteRemotes(config string, changes []configedit.Change) {
	var digests []string
	had, named, pushURLChanged := remoteUses(c.files[config].data), map[string]bool{}, false
	for _, change := range changes {
		if !isURL(change.Section, change.Name) {
			continue
		}
		pushURLChanged = pushURLChanged || change.Name == "pushurl"
		for _, url := range change.Is {
			switch use := (RemoteUse{URL: url}); {
			case had[use]:
				named[url] = true
			case c.urlsAtLaunch()[url]:
				digests = append(digests, use.digestIn(config))
			default:
				digests = append(digests, digestOf(url))
			}
		}
	}
	for use := range had {
		if push := (RemoteUse{URL: use.URL, Push: true}); !had[push] && (pushURLChanged || named[use.URL]) {
			digests = append(digests, push.digestIn(config))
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
		for use := range remoteUses(config) {
			digests = append(digests, use.digestIn(r.CommonDir+"/config"))
		}
		if err := list.add(digests); err != nil {
			return err
		}
	}
	return nil
}

// OperatorsRemotes returns the uses in data, which the caller has read from r's
// configuration, that no jail put there: none that has been checked, none that
// runs or awaits its check, and none without a guard.
func OperatorsRemotes(stateDir string, r preflight.Repository, data []byte) map[RemoteUse]bool {
	config, uses := r.CommonDir+"/config", remoteUses(data)
	drop := func(jails func(RemoteUse) bool) {
		maps.DeleteFunc(uses, func(use RemoteUse, _ bool) bool { return jails(use) })
	}
	// These come first, since a check notes what it finds before it stops being pending.
	for _, name := range pendingNames(stateDir) {
		data, err := os.ReadFile(filepath.Join(pendingDir(stateDir), name))
		if _, isCheck := parsePendingName(name); !isCheck || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		b, bad := decodeBaseline(data, stateDir, samePath)
		if err != nil || bad != nil {
			return nil
		}
		for dir := r.CommonDir; len(dir) > 1; dir = filepath.Dir(dir) {
			b = b.movedTo(dir)
		}
		if b.grants.writable(config) {
			had := remoteUses(b.files[config].data)
			drop(func(use RemoteUse) bool { return !had[use] })
		}
	}
	for dir := config; len(dir) > 1; dir = filepath.Dir(dir) {
		if list := unguardedList(stateDir, dir); !list.empty() {
			drop(func(use RemoteUse) bool { return !list.has(use.digestIn(config)) })
		}
	}
	added := remotesList(stateDir)
	drop(func(use RemoteUse) bool { return added.has(digestOf(use.URL)) || added.has(use.digestIn(config)) })
	return uses
}
