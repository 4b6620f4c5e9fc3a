package restore

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/mirror"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/nolink"
)

// An lfsList names the stored list of a repository's LFS objects. That is apart from
// the snapshot, so that a launch reads it only when git-lfs has been at work.
type lfsList struct {
	id      gitdb.ID // empty if there are none
	changed int64    // see mirror.LFSChanged; 0 if it may have moved again within that tick
}

// loadLFS takes a list that is lost for an empty one.
func (s Store) loadLFS(l lfsList) (objects mirror.LFS, err error) {
	if l.id == "" {
		return nil, nil
	}
	data, err := s.get(l.id)
	if errors.Is(err, errMalformed) || errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	c := codec{in: string(data)}
	if lfsFields(&c, &objects); slices.ContainsFunc(objects, func(o mirror.Object) bool { return len(o.Name) != 2*sha256.Size }) {
		c.fail()
	}
	return objects, c.err
}

func (t *taker) takeLFS(m *mirror.Mirror, previous lfsList) (lfsList, error) {
	l := lfsList{changed: m.LFSChanged()}
	switch {
	case l.changed == 0:
		return l, nil
	case l.changed == previous.changed:
		return previous, nil
	case !t.settled(l.changed):
		l.changed = 0
	}
	was, err := t.store.loadLFS(previous)
	if err != nil {
		return l, err
	}
	objects, err := m.ExtendLFS(was, min(previous.changed, l.changed))
	if err != nil || len(objects) == 0 {
		return l, err
	}
	for _, o := range objects {
		if o.State == mirror.TooLarge && was.Find(o.Name) != o {
			t.tooLarge = append(t.tooLarge, "the LFS object "+o.Name)
		}
	}
	c := codec{writing: true}
	lfsFields(&c, &objects)
	l.id = gitdb.HashBlob(gitindex.SHA256, c.out)
	n, err := t.store.put(l.id, c.out)
	m.Copied += n
	return l, err
}

// planLFS brings back the LFS objects that are missing or damaged.
func (g *gitUndo) planLFS() {
	objects, err := g.store.loadLFS(g.was.lfs)
	if err != nil {
		g.note(Leave, g.name("lfs")+"/", "cannot be checked: "+err.Error())
		return
	}
	repair := g.store.mirror(g.was).CompareLFS(objects, g.target.began-coarsestTick)
	for _, path := range repair.Lost {
		g.note(Leave, g.target.relative(path), lostDetail)
	}
	if repair.Missing()+repair.Damaged() > 0 {
		g.note(Restore, g.name("lfs/objects")+"/", "")
		g.do(func(w *nolink.Writer) error { return repair.Apply(w, find(g.was.dirs, ".").mode) })
	}
}
