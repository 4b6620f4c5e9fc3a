package gitdb

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

func eachHash(t *testing.T, test func(*testing.T, gittest.Bench)) {
	for _, hash := range []string{"sha1", "sha256"} {
		t.Run(hash, func(t *testing.T) {
			t.Parallel()
			test(t, gittest.Selected().New(t, "GIT_DEFAULT_HASH="+hash))
		})
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func revParse(t testing.TB, b gittest.Bench, revision string) ID {
	t.Helper()
	id, err := ParseID(strings.TrimSpace(b.Run("git rev-parse " + revision)))
	must(t, err)
	return id
}

func open(t testing.TB, gitDir string, more ...string) *Objects {
	o := OpenObjects(HashSize(gitDir), append([]string{gitDir + "/objects"}, more...)...)
	t.Cleanup(o.Close)
	return o
}

const similarFiles = `for i in 1 2 3 4 5 6 7 8; do mkdir -p a/b; { seq 30000; seq -f '%g.x' ${i}00 $((i+20))00; } >a/b/long; commit; done
	: >empty; ln -s file link; payload run; commit; git tag -am one v1; git -c advice.nestedTag=false tag -am two v2 v1
`

func TestEveryObjectReadsAsGitShowsIt(t *testing.T) {
	eachHash(t, func(t *testing.T, b gittest.Bench) {
		b.Run(similarFiles)
		all := b.Run("git cat-file --batch-all-objects --batch")
		for _, step := range []struct{ script, dir string }{
			{":", "/.git"},
			{"git repack -qad; git verify-pack -v .git/objects/pack/*.idx | grep -q 'chain length = [2-9]'", "/.git"},
			{"git -c repack.useDeltaBaseOffset=false repack -qadf", "/.git"},
			{"cd .git/objects/pack; rm *.idx; git index-pack --index-version=2,100 *.pack", "/.git"}, // offsets of 64 bits
			{"git init -q --bare ../shared; echo ../../repo/.git/objects >../shared/objects/info/alternates", "/../shared"},
		} {
			b.Run(step.script)
			o := open(t, b.Repo+step.dir)
			for rest := all; rest != ""; {
				var header string
				header, rest, _ = strings.Cut(rest, "\n")
				words := strings.Fields(header)
				id, _ := ParseID(words[0])
				size, _ := strconv.Atoi(words[2])
				kind, data, err := o.Read(id, int64(size))
				if err != nil || kind.String() != words[1] || string(data) != rest[:size] || !o.Has(id) {
					t.Fatalf("after %s: %s is a %s of %d bytes: %v", step.script, header, kind, len(data), err)
				}
				clear(data) // it is the caller's
				if _, _, err := o.Read(id, int64(size-1)); size > 0 && !errors.Is(err, hostile.ErrTooLarge) {
					t.Fatalf("after %s: %s under a lower limit: %v", step.script, header, err)
				}
				rest = rest[size+1:]
			}
			absent := HashBlob(o.hashSize, []byte("absent"))
			if _, _, err := o.Read(absent, 100); !errors.Is(err, ErrMissing) || o.Has(absent) || o.Has("") {
				t.Errorf("an absent object: %v", err)
			}
		}
	})
}

func TestCommitsAndTrees(t *testing.T) {
	eachHash(t, func(t *testing.T, b gittest.Bench) {
		b.Run(similarFiles + "git merge -q -s ours other -m 'the subject' -m body; git tag -f -am one v1; git tag -f -am two v2 v1")
		o := open(t, b.Repo+"/.git")
		id, c, err := o.Peel(revParse(t, b, "v2"))
		must(t, err)
		got := fmt.Sprintln(id.Hex(), c.Tree.Hex(), c.Parents[0].Hex(), c.Parents[1].Hex(), c.Time.Unix(), c.Subject)
		if want := b.Run("git log -1 --format='%H %T %P %ct %s'"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		entries, err := o.Tree(c.Tree)
		must(t, err)
		var listed strings.Builder
		for _, e := range entries {
			fmt.Fprintf(&listed, "%06o %s %s\n", e.Mode, e.ID.Hex(), e.Name)
		}
		if want := b.Run("git ls-tree --format='%(objectmode) %(objectname) %(path)' HEAD"); listed.String() != want {
			t.Errorf("got\n%swant\n%s", &listed, want)
		}
		if e, err := o.Lookup(c.Tree, "a/b/long"); err != nil || e.ID != revParse(t, b, "HEAD:a/b/long") {
			t.Errorf("a/b/long: %v, %v", e, err)
		}
		for _, path := range []string{"a/c", "file/below", ""} {
			if _, err := o.Lookup(c.Tree, path); !errors.Is(err, ErrMissing) {
				t.Errorf("%q: %v", path, err)
			}
		}
		if _, err := o.Commit(c.Tree); !errors.Is(err, ErrWrongKind) {
			t.Errorf("a tree as a commit: %v", err)
		}
	})
}

func TestAnOverwrittenObjectIsRefusedAndAnotherCopyServes(t *testing.T) {
	b := gittest.New(t)
	id := revParse(t, b, "main:file")
	path := func(id ID) string { return ".git/objects/" + id.Hex()[:2] + "/" + id.Hex()[2:] }
	b.Run("cp -r .git/objects ../saved; cp -f " + path(revParse(t, b, "other:file")) + " " + path(id))
	if _, data, err := open(t, b.Repo+"/.git").Read(id, 100); !errors.Is(err, ErrCorrupt) {
		t.Errorf("read %q, %v", data, err)
	}
	if _, data, err := open(t, b.Repo+"/.git", b.Top+"/saved").Read(id, 100); string(data) != "two\n" {
		t.Errorf("with a saved copy: read %q, %v", data, err)
	}
}

func TestObjectsThatChangeDuringTheRead(t *testing.T) {
	b := gittest.New(t)
	o, id := open(t, b.Repo+"/.git"), revParse(t, b, "HEAD")
	for _, script := range []string{":", "git gc -q"} {
		b.Run(script)
		_, err := o.Commit(id)
		must(t, err)
	}
	b.Run(`cd .git/objects; chmod u+w pack/*; truncate -s 0 pack/*; mkdir -p ` + id.Hex()[:2] + `
		mkfifo pack/x.idx pack/x.pack info/alternates ` + id.Hex()[:2] + "/" + id.Hex()[2:])
	for _, o := range []*Objects{o, open(t, b.Repo+"/.git")} {
		if _, err := o.Commit(id); err == nil {
			t.Error("read a commit from an empty pack")
		}
	}
}

func TestAnObjectInAPackThatOnlyGitReadsIsNotCalledMissing(t *testing.T) {
	b := gittest.New(t)
	b.Run("git -c pack.indexVersion=1 repack -qad")
	if _, err := open(t, b.Repo+"/.git").Commit(revParse(t, b, "HEAD^{commit}")); !errors.Is(err, ErrCorrupt) {
		t.Error(err)
	}
}

func FuzzPack(f *testing.F) {
	b := gittest.New(f)
	b.Run("for i in 1 2 3; do seq $i 99 >file; commit; done; git repack -qad")
	paths, _ := filepath.Glob(b.Repo + "/.git/objects/pack/*.idx")
	index, _ := os.ReadFile(paths[0])
	data, _ := os.ReadFile(strings.TrimSuffix(paths[0], "idx") + "pack")
	var loose bytes.Buffer
	w := zlib.NewWriter(&loose)
	fmt.Fprint(w, "blob 1\x00x")
	w.Close()
	f.Add(index, data, loose.Bytes())
	ids := []ID{HashBlob(20, []byte("x")), revParse(f, b, "@"), revParse(f, b, "@:file"), revParse(f, b, "@~:file"), revParse(f, b, "@~2:file")}
	f.Fuzz(func(t *testing.T, index, data, loose []byte) {
		dir := t.TempDir()
		for name, data := range map[string][]byte{"pack/p.idx": index, "pack/p.pack": data, ids[0].Hex()[:2] + "/" + ids[0].Hex()[2:]: loose} {
			must(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700))
			must(t, os.WriteFile(dir+"/"+name, data, 0o600))
		}
		o := OpenObjects(20, dir)
		defer o.Close()
		for _, id := range ids {
			if kind, data, err := o.Read(id, 1000); err == nil && (len(data) > 1000 || Hash(20, kind, data) != id) {
				t.Errorf("%s read as %q", id.Hex(), data)
			}
		}
	})
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte("base"), []byte("\x04\x05\x91\x01\x03\x02ab"))
	f.Fuzz(func(t *testing.T, base, delta []byte) {
		if result, _ := applyDelta(base, delta, 1000); len(result) > 1000 {
			t.Errorf("made %d bytes", len(result))
		}
	})
}

func FuzzCommitAndTree(f *testing.F) {
	id := strings.Repeat("1", 40)
	f.Add([]byte("tree " + id + "\nparent " + id + "\ncommitter a <b> 1 +0000\n\nsubject\n"))
	f.Add([]byte("100664 name\x00" + id[:20]))
	f.Fuzz(func(t *testing.T, data []byte) {
		if c, _ := parseCommit(data); len(c.Subject) > maxSubject || strings.Contains(c.Subject, "\n") {
			t.Errorf("the subject is %q", c.Subject)
		}
		entries, _ := parseTree(data, 20)
		for _, e := range entries {
			if e.Name == "" || len(e.ID) != 20 {
				t.Errorf("the tree has %v", e)
			}
		}
	})
}
