package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/autorun"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
)

// untrusted returns the items that is has gained over was, and the restrictions that
// it has lost, less those that the operator is known to want.
func (c *checker) untrusted(f judgedFile, is, was content) []autorun.Item {
	gained, lifted := subtract(f.items(is), f.items(was)), f.lifted(was, is)
	if len(gained)+len(lifted) == 0 || !was.exists() && c.isCopy(f.path, is) {
		return nil
	}
	r, name := c.repositoryOf(realPath(f.path))
	pending := slices.DeleteFunc(slices.Concat(gained, lifted), func(item autorun.Item) bool { return c.approved.has(c.approval(f.path, item)) })
	if r == nil || len(pending) == 0 {
		return pending
	}
	var refused []autorun.Item
	pending = slices.DeleteFunc(pending, func(item autorun.Item) bool {
		once := c.refused.has(refusal(f.path, item))
		if once {
			refused = append(refused, item)
		}
		return once
	})
	// Every file once lacked its restrictions, so only the commit now checked out can lift one.
	pending = subtract(pending, f.lifted(r.file(r.head, name), r.file(r.base(), name)))
	for id := range history.Versions(r.objects, r.trusted, name) {
		if len(subtract(slices.Clone(pending), lifted)) == 0 {
			break
		}
		pending = subtract(pending, f.items(r.blob(id, 0o100644)))
	}
	return append(refused, pending...)
}

// isCopy reports whether another project had this very file, as it does when a package
// is moved or the workspace is cloned inside itself. That excuses nothing at the top,
// where agents start: the other may have been an example.
func (c *checker) isCopy(path string, is content) bool {
	for other, was := range c.files {
		if was.digest != is.digest {
			continue
		}
		project, name := splitProject(path)
		if _, otherName := splitProject(other); otherName == name && !slices.Contains(c.scope.Dirs, project) {
			return true
		}
	}
	return false
}

// splitProject returns the directory in which a file takes effect, and its name from
// there, which says what program reads it.
func splitProject(path string) (dir, name string) {
	if settings, ok := autorun.Match(path); ok {
		return settings.Dir, path[len(settings.Dir):]
	}
	return filepath.Dir(path), filepath.Base(path)
}

// earlier returns the version of f to go back to: that of the launch, unless an older
// commit with another one has been checked out since.
func (c *checker) earlier(f judgedFile) content {
	was := c.files[f.path]
	if r, name := c.repositoryOf(f.path); r != nil {
		if base := r.file(r.base(), name); base.digest != r.file(r.head, name).digest && len(c.untrusted(f, base, was)) == 0 {
			return base
		}
	}
	if !was.restorable() {
		return content{}
	}
	return was
}

// approval returns the digest by which an item is approved: at that path in every
// work tree and commit of its repository.
func (c *checker) approval(path string, item autorun.Item) string {
	if r, name := c.repositoryOf(path); r != nil {
		path = r.CommonDir + ":" + name
	}
	return itemAt(path, item)
}

func itemAt(path string, item autorun.Item) string { return digestOf(path, item.Key, item.Value) }

// approvals also has each item at path itself, for an undo that finds no repository.
func (c *checker) approvals(path string, items []autorun.Item) (digests []string) {
	for _, item := range items {
		digests = append(digests, c.approval(path, item), itemAt(path, item))
	}
	return digests
}

// refusal returns the digest by which an item that was once held is known again,
// wherever its repository is moved to.
func refusal(path string, item autorun.Item) string { return itemAt(filepath.Base(path), item) }

// refuse keeps a later check from trusting items for being in a commit, and an undo
// from putting them back at path.
func (c *checker) refuse(path string, items []autorun.Item) {
	var digests []string
	for _, item := range items {
		digests = append(digests, refusal(path, item), itemAt(path, item))
	}
	if c.refused.add(digests) != nil {
		c.unfinished = true
	}
}

// Refuses returns a function that reports whether a file with that data has something
// in it that was once held at that path, and has not been approved.
func Refuses(stateDir string) func(path string, data []byte) bool {
	c := newChecker(emptyBaseline(stateDir))
	return func(path string, data []byte) bool {
		f := judgedFile{path: path}
		if settings, ok := autorun.Match(path); ok {
			f.settings = &settings
		}
		return !c.refused.empty() && slices.ContainsFunc(f.items(newContent(data, 0o100644)), func(item autorun.Item) bool {
			return c.refused.has(itemAt(path, item)) && !c.approvedAt(path, item)
		})
	}
}

func (c *checker) approvedAt(path string, item autorun.Item) bool {
	r, _ := preflight.Discover(filepath.Dir(path)) // there may be none
	c.survey.Repositories = []preflight.Repository{r}
	return slices.ContainsFunc(c.approvals(path, []autorun.Item{item}), c.approved.has)
}

func settingDigest(path string, change configedit.Change) string {
	return digestOf(append([]string{path, change.Key()}, change.Is...)...)
}

func digestOf(parts ...string) string { return store.Digest(strings.Join(parts, "\x00")) }

// A digestList is a file of digests, one on each line, that only grows. It is read
// when it is first asked.
type digestList struct {
	path string
	set  map[string]bool
}

func approvedList(stateDir string) digestList {
	return digestList{path: heldDir(stateDir) + "/approved"}
}
func refusedList(stateDir string) digestList { return digestList{path: heldDir(stateDir) + "/refused"} }

func (l *digestList) empty() bool {
	if l.set == nil {
		data, _ := os.ReadFile(l.path) // there may be none
		l.set = setOf(strings.Fields(string(data)))
	}
	return len(l.set) == 0
}

func (l *digestList) has(digest string) bool { return !l.empty() && l.set[digest] }

func (l *digestList) add(digests []string) error {
	digests = slices.DeleteFunc(slices.Clone(digests), l.has)
	if len(digests) == 0 {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, digest := range digests {
		l.set[digest] = true
	}
	_, err = f.WriteString("\n" + strings.Join(digests, "\n")) // a write that was cut short spoils no other
	return err
}
