package history

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
)

type repo struct {
	gittest.Bench
	t       *testing.T
	dir     string
	objects *gitdb.Objects
}

func newRepo(t *testing.T, environ ...string) repo {
	return at(t, gittest.Selected().New(t, environ...), "repo")
}

func at(t *testing.T, b gittest.Bench, name string) repo {
	b.Repo = b.Top + "/" + name
	dir := b.Repo + "/.git"
	r := repo{b, t, dir, gitdb.OpenObjects(gitdb.HashSize(dir), dir+"/objects")}
	t.Cleanup(r.objects.Close)
	return r
}

func (r repo) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// ids returns the hashes that a script prints.
func (r repo) ids(script string) (ids []gitdb.ID) {
	r.t.Helper()
	for word := range strings.FieldsSeq(r.Run(script)) {
		id, err := gitdb.ParseID(word)
		r.must(err)
		ids = append(ids, id)
	}
	return ids
}

func (r repo) tips() map[string]gitdb.ID {
	r.t.Helper()
	tips, err := Tips(r.dir, r.dir)
	r.must(err)
	return tips
}

func (r repo) tipList() []gitdb.ID { return slices.Collect(maps.Values(r.tips())) }

func (r repo) changes(revision string) ([]Change, error) {
	r.t.Helper()
	c, err := r.objects.Commit(r.ids("git rev-parse " + revision)[0])
	r.must(err)
	return Changes(r.objects, c)
}

func (r repo) importHistory(stream string) {
	r.must(os.WriteFile(r.Top+"/stream", []byte(stream), 0o600))
	r.Run("git fast-import --quiet --force <../stream")
}

func TestTipsHaveNamesThatGitResolves(t *testing.T) {
	r := newRepo(t, "GIT_DEFAULT_HASH=sha256")
	r.Run(`git tag -am one v1; git worktree add -q ../a other; git worktree add -q --detach ../b; (cd ../b; commit)
		write file 1; git stash -q; write file 2; git stash -q`)
	const shared = " refs/heads/main refs/heads/other refs/stash refs/stash@{1} refs/tags/v1 "
	for _, c := range []struct{ worktree, gitDir, want string }{
		{"repo", r.dir, "HEAD" + shared + "worktrees/a/HEAD worktrees/b/HEAD"},
		{"a", r.dir + "/worktrees/a", "HEAD main-worktree/HEAD" + shared + "worktrees/b/HEAD"},
	} {
		tips, err := Tips(c.gitDir, r.dir)
		r.must(err)
		names := slices.Sorted(maps.Keys(tips))
		if strings.Join(names, " ") != c.want {
			t.Fatalf("got %v, want %s", names, c.want)
		}
		for i, id := range r.ids("cd ../" + c.worktree + "; git rev-parse " + c.want) {
			if tips[names[i]] != id {
				t.Errorf("%s is %s, want %s", names[i], tips[names[i]].Hex(), id.Hex())
			}
		}
	}
}

func TestParseFetchHead(t *testing.T) {
	r := newRepo(t)
	got := ParseFetchHead([]byte(r.Run("git fetch -q . main other HEAD; cat .git/FETCH_HEAD; echo junk")))
	if want := r.ids("git rev-parse main other | sort"); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func FuzzParseFetchHead(f *testing.F) {
	f.Add([]byte(strings.Repeat("a", 40) + "\tnot-for-merge\tbranch 'x' of y\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, id := range ParseFetchHead(data) {
			if !strings.Contains(strings.ToLower(string(data)), id.Hex()) {
				t.Errorf("made up %s", id.Hex())
			}
		}
	})
}

func TestVersions(t *testing.T) {
	r := newRepo(t)
	r.Run(`n=0; for text in 1 2 1 3 4; do n=$((n+1)); write a/b/f $text; write a/g $n; GIT_COMMITTER_DATE="400000000$n +0000" commit; done
		git tag -am old old HEAD~3; git switch -q other; write a/b/f/below x; commit; git gc -q`)
	got := slices.Collect(Versions(r.objects, r.ids("git rev-parse old other main main:file"), "a/b/f"))
	if want := r.ids("for text in 2 4 3 1; do echo $text | git hash-object --stdin; done"); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestNewCommitsOnAnyBranch(t *testing.T) {
	r := newRepo(t)
	r.Run("commit; commit; git tag -am old old other; git branch -qD other; git gc -q")
	before := r.tipList()
	r.Run(`git branch behind main~2; git branch at-tag old; git tag blob main:file
		git switch -qc side main~; git commit -q --allow-empty -m first
		GIT_COMMITTER_DATE='@1 +0000' git commit -q --allow-empty -m backdated
		git switch -q --detach; git commit -q --allow-empty -m detached`)
	commits, err := NewCommits(r.objects, before, r.tips())
	var got []string
	for _, c := range commits {
		got = append(got, c.Subject+" "+c.Ref)
	}
	if want := []string{"first refs/heads/side", "backdated refs/heads/side", "detached HEAD"}; !slices.Equal(got, want) || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := NewCommits(r.objects, before, map[string]gitdb.ID{"HEAD": gitdb.HashBlob(20, []byte("absent"))}); !errors.Is(err, gitdb.ErrMissing) {
		t.Errorf("a ref to nothing: %v", err)
	}
}

func TestNoDateHidesANewCommit(t *testing.T) {
	r := newRepo(t)
	const count = 60
	var stream strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&stream, "commit refs/heads/c%02d\nmark :%d\ncommitter a <a> %d +0000\ndata 2\n%02d\n", i, i, 1+i*7919%23, i)
		if i%20 != 1 {
			fmt.Fprintf(&stream, "from :%d\n", max(1, i-1-i*31%4))
		}
		if i%5 == 0 {
			fmt.Fprintf(&stream, "merge :%d\n", i/2)
		}
	}
	r.importHistory(stream.String())
	ids := r.ids("git for-each-ref --format='%(objectname)' 'refs/heads/c*'")
	ancestors := map[gitdb.ID][]gitdb.ID{}
	for _, id := range ids {
		ancestors[id] = r.ids("git rev-list " + id.Hex())
	}
	rapid.Check(t, func(t *rapid.T) {
		some := rapid.SliceOfN(rapid.SampledFrom(ids), 0, 4)
		before, now, want := some.Draw(t, "before"), map[string]gitdb.ID{}, map[gitdb.ID]bool{}
		for i, id := range some.Draw(t, "now") {
			now[fmt.Sprint(i)] = id
			for _, id := range ancestors[id] {
				want[id] = true
			}
		}
		maps.DeleteFunc(want, func(id gitdb.ID, _ bool) bool {
			return slices.ContainsFunc(before, func(tip gitdb.ID) bool { return slices.Contains(ancestors[tip], id) })
		})
		since, err := NewCommitsSince(r.objects, before, now, time.Unix(rapid.Int64Range(0, 24).Draw(t, "since"), 0))
		for id := range want {
			if !slices.ContainsFunc(since, func(c NewCommit) bool { return c.ID == id }) {
				t.Fatalf("%s is hidden: %v", id.Hex(), err)
			}
		}
		commits, err := NewCommits(r.objects, before, now)
		for _, c := range commits {
			if !want[c.ID] || slices.ContainsFunc(c.Parents, func(id gitdb.ID) bool { return want[id] }) || !slices.Contains(ancestors[now[c.Ref]], c.ID) {
				t.Fatalf("%s is old, ahead of its parent, or not on %s", c.Subject, c.Ref)
			}
			delete(want, c.ID)
		}
		if err != nil || len(want) > 0 {
			t.Fatalf("%d are hidden: %v", len(want), err)
		}
	})
}

func TestALongHistoryIsReadOnlyAsFarAsNeeded(t *testing.T) {
	r := newRepo(t)
	const count = maxVersionCommits + 100
	var stream strings.Builder
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&stream, "commit refs/heads/long\ncommitter a <a> %d +0000\ndata 0\n", i)
		if i == 1 || i == 50 || i == 200 {
			fmt.Fprintf(&stream, "M 644 inline f\ndata 3\n%03d\n", i)
		}
	}
	r.importHistory(stream.String())
	before := r.ids("git rev-list -3000 long")
	if got, want := slices.Collect(Versions(r.objects, before[:1], "f")), r.ids("git rev-parse long:f long~20000:f"); !slices.Equal(got, want) {
		t.Errorf("got the versions %x, want %x", got, want)
	}
	now := map[string]gitdb.ID{"HEAD": r.ids("git switch -q long; commit; commit; git rev-parse HEAD")[0]}
	for _, c := range []struct {
		since   time.Time
		tips    int
		commits int64 // how many may be read, at about 200 bytes each
	}{{time.Unix(count, 0), 3000, 5}, {time.Time{}, 1, 200}} {
		start := r.objects.Unpacked()
		commits, err := NewCommitsSince(r.objects, before[:c.tips], now, c.since)
		if read := r.objects.Unpacked() - start; len(commits) != 2 || read > 200*c.commits {
			t.Errorf("%d tips: read %d bytes for %d commits: %v", c.tips, read, len(commits), err)
		}
	}
}

func TestChangesAreThoseThatGitShows(t *testing.T) {
	r := newRepo(t, "GIT_DEFAULT_HASH=sha256")
	r.Run(`write a/b/c 1; write a/d 1; write e 1; write same/x 1; commit
		chmod +x a/d; rm -r a/b e; write a/b 2; write e/f 2; ln -s e link; commit; submodule sub
		git switch -qc side HEAD~2; write side 1; commit; git merge -q --no-commit main >/dev/null 2>&1; write a/d evil; write same/y evil; commit; git gc -q`)
	for _, id := range r.ids("git rev-list --all") {
		changes, err := r.changes(id.Hex())
		r.must(err)
		var paths strings.Builder
		for _, c := range changes {
			paths.WriteString(c.Path + "\n")
			for i, e := range append([]gitdb.TreeEntry{c.Entry}, c.Parents...) {
				script := fmt.Sprintf("git ls-tree --format='%%(objectmode) %%(objectname)' %s^%d %s | grep -v ^04 || :", id.Hex(), i, c.Path)
				if want := r.Run(script); (want != "" || e.ID != "") && want != fmt.Sprintf("%o %s\n", e.Mode, e.ID.Hex()) {
					t.Errorf("%s: %s, and we have %v", script, want, e)
				}
			}
		}
		if want := r.Run("git diff-tree -r -c --root --no-commit-id --name-only --diff-filter=d " + id.Hex()); paths.String() != want {
			t.Errorf("we have\n%sand git has\n%s", &paths, want)
		}
	}
}

func TestTreesThatRepeatThemselvesAreRefused(t *testing.T) {
	r := newRepo(t)
	r.Run(`entry="100644 blob $(git rev-parse main:file)"
		for depth in 1 2 3 4 5; do tree=$(seq -f "$entry	%g" 1000 | git mktree); entry="040000 tree $tree"; done
		git branch endless $(git commit-tree -m endless $tree)`)
	if changes, err := r.changes("endless"); !errors.Is(err, hostile.ErrTooLarge) {
		t.Errorf("got %d changes, %v", len(changes), err)
	}
}

func TestShallowAndPartialClones(t *testing.T) {
	origin := newRepo(t)
	origin.Run("git config uploadpack.allowFilter true")
	for name, flag := range map[string]string{"shallow": "--depth=1", "blobless": "--filter=blob:none", "treeless": "--filter=tree:0"} {
		origin.Run("git clone -q " + flag + " file://$PWD ../" + name)
		r := at(t, origin.Bench, name)
		before := r.tipList()
		r.Run("write new 1; commit")
		for _, before := range [][]gitdb.ID{before, nil} {
			commits, err := NewCommits(r.objects, before, r.tips())
			r.must(err)
			var paths []string
			for _, c := range commits {
				changes, err := Changes(r.objects, c.Commit)
				r.must(err)
				for _, change := range changes {
					paths = append(paths, change.Path)
				}
			}
			if !slices.Contains(paths, "new") || before != nil && len(paths) > 1 {
				t.Errorf("%s: the changes are %v", name, paths)
			}
		}
		if !slices.Contains(slices.Collect(Versions(r.objects, before, "file")), r.ids("git rev-parse HEAD:file")[0]) {
			t.Errorf("%s: no version of file", name)
		}
	}
}
