package restore

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/history"
)

// addHistory lists the refs and commits of the workspace, and then of each work tree in it.
func (d *Diff) addHistory(p *Point, start, end *snapshot) {
	top := p.Scan.Repo
	d.Branch = strings.TrimPrefix(end.checkout(top).refs["HEAD"].Target, "refs/heads/")
	d.addRefs("", start.checkout(top), end.checkout(top), true)
	done := map[string]bool{top.CommonDir: true}
	known := map[string][]gitdb.ID{} // by common directory: what is old or listed
	for _, c := range start.checkouts {
		known[c.CommonDir] = slices.AppendSeq(known[c.CommonDir], maps.Values(tips(&c, "")))
	}
	addCommits := func(in string, c *checkout) {
		if _, existed := known[c.CommonDir]; !existed { // a clone brings all of its history
			known[c.CommonDir] = slices.Concat(slices.Collect(maps.Values(tips(c, "refs/remotes/"))), slices.Collect(maps.Values(tips(c, "refs/tags/"))))
		}
		now := tips(c, "")
		delete(now, stashRef)
		d.addCommits(in, d.contents.objects[end.repo(c.CommonDir).hashSize], known[c.CommonDir], now)
		known[c.CommonDir] = slices.AppendSeq(known[c.CommonDir], maps.Values(now))
	}
	addCommits("", end.checkout(top))
	for i, c := range end.checkouts {
		if c.Repository == top {
			continue
		}
		in, after := strings.TrimPrefix(strings.TrimPrefix(c.WorkTree, p.Scan.Dir), "/"), &end.checkouts[i]
		if before := start.checkout(c.Repository); before.GitDir != "" {
			d.addRefs(in, before, after, !done[c.CommonDir])
			done[c.CommonDir] = true
		}
		addCommits(in, after)
	}
}

// tips returns what the refs with a prefix point to.
func tips(c *checkout, prefix string) map[string]gitdb.ID {
	ids := map[string]gitdb.ID{}
	for name, ref := range c.refs {
		if ref.ID != "" && strings.HasPrefix(name, prefix) {
			ids[name] = ref.ID
		}
	}
	return ids
}

// addRefs includes, with shared, the refs that all work trees of a repository have.
func (d *Diff) addRefs(in string, before, after *checkout, shared bool) {
	full := func(r gitdb.Ref) string { return cmp.Or(r.Target, r.ID.Hex()) }
	for _, name := range refNames(before, after) {
		if was, is := before.refs[name], after.refs[name]; !sameRef(was, is) && (shared || !strings.HasPrefix(name, "refs/")) {
			d.Refs = append(d.Refs, RefChange{Name: name, Old: full(was), New: full(is), In: in})
		}
	}
}

func (d *Diff) addCommits(in string, objects *gitdb.Objects, old []gitdb.ID, now map[string]gitdb.ID) {
	if objects == nil {
		return
	}
	commits, err := history.NewCommits(objects, old, now)
	if err != nil {
		d.Incomplete = append(d.Incomplete, "the commits"+Where(in)+": "+err.Error())
	}
	for _, c := range commits {
		d.Commits = append(d.Commits, Commit{ID: c.ID, Ref: c.Ref, Subject: c.Subject, In: in})
	}
}

// Where words the In of a Commit or a RefChange, to follow its name.
func Where(in string) string {
	if in == "" {
		return ""
	}
	return " in " + in
}
