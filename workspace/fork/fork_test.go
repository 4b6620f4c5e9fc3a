package fork

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestAPathIsStoredWhateverItsBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got Path
		want := Path(rapid.SliceOf(rapid.Byte()).Draw(t, "path"))
		data, err := json.Marshal(want)
		if err != nil || json.Unmarshal(data, &got) != nil || got != want {
			t.Fatalf("%q came back as %q", want, got)
		}
	})
}

func TestBranchNamesAreJudgedAsGitDoes(t *testing.T) {
	for _, name := range []string{"a", "a/b", "é", "a.b", "a@b", "-a", "a.", ".a", "a/.b", "a//b", "a/", "a..b", "a.lock/b", "a b", "a~", "a^", "a:", "a?", "a*", "a[", `a\`, "a@{b", "a\x7f", "HEAD"} {
		if want := exec.Command("git", "check-ref-format", "--branch", name).Run() == nil; validBranch(name) != want {
			t.Errorf("want %q to be valid: %v", name, want)
		}
	}
}

func TestWhatIsSharedCopiedAndLeftOut(t *testing.T) {
	shared, own, leftOut := sortIgnored([]*ignoredDir{
		{path: "/w/target", bytes: 7 << 30, files: 10}, {path: "/w/node_modules", bytes: 2 << 30, files: 30_000}, {path: "/w/.idea", bytes: 10, files: 3},
		{path: "/w/a/node_modules", bytes: 20, files: 3000}, {path: "/w/b/node_modules", bytes: 30, files: 3000}, {path: "/w/many", files: MaxIgnoredFiles + 1},
	}, "/w", MaxIgnoredBytes, func() bool { return true })
	paths := func(dirs []*ignoredDir) (list []string) {
		for _, d := range dirs {
			list = append(list, d.path)
		}
		return list
	}
	if !slices.Equal(paths(shared), []string{"/w/b/node_modules", "/w/node_modules"}) || !slices.Equal(paths(own), []string{"/w/.idea", "/w/a/node_modules"}) ||
		!slices.Equal(leftOut, []string{"/w/many/", "/w/target/"}) {
		t.Error(paths(shared), paths(own), leftOut)
	}
}

func TestASweepTakesOnlyWhatHoldsNoWork(t *testing.T) {
	s, now := At(t.TempDir()), time.Now()
	for id, f := range map[string]Fork{
		"waits": {Layers: []Layer{{Name: "needed"}}}, "recent": {Finished: now}, "named": {Name: "n", Finished: now.Add(-24 * time.Hour)},
		"old": {Finished: now.Add(-24 * time.Hour)}, "killed": {Throwaway: true},
	} {
		f.Format, f.ID, f.Runs, f.store = format, id, []string{id}, s
		if err := f.save(); err != nil {
			t.Fatal(err)
		}
	}
	for _, dir := range []string{"layers/needed", "layers/spare", "forks/unmade"} {
		if err := os.MkdirAll(s.path(dir), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	sweep := func(at time.Time, want ...string) {
		t.Helper()
		_, err := s.Sweep(at, Sweep{})
		if got := append(names(s.path(forksDir)), names(s.path(layersDir))...); err != nil || !slices.Equal(got, want) {
			t.Fatalf("want %v, got %v, %v", want, got, err)
		}
	}
	sweep(now, "named", "recent", "waits", "needed", "spare")
	sweep(now.AddDate(10, 0, 0), "waits", "needed")

	if err := os.WriteFile(s.path(forksDir, "waits", recordFile), []byte(`{"format":2}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := s.Sweep(now, Sweep{Forks: true, Layers: true}); err == nil || len(names(s.path(forksDir)))+len(names(s.path(layersDir))) != 2 {
		t.Error("a fork from a later release must stay, with every layer", err)
	}
}

// Each change comes when the listing is old enough to be trusted.
func TestAListingDescribesOnlyWhatHasNotChanged(t *testing.T) {
	listed := func(t *testing.T) (*ignoredDir, listing) {
		top, err := filepath.EvalSymlinks(t.TempDir())
		if err = cmp.Or(err, exec.Command("sh", "-ec", "cd $0; mkdir -p a/b empty; echo 1 >a/b/file; ln -s a link", top).Run()); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * tick)
		ig := new(copier).listIgnored(top)
		l, ok := decodeListing(ig.encode())
		if !ok || !l.describes(top, ig.seen) {
			t.Fatal("the listing does not describe what was listed")
		}
		return ig, l
	}
	for _, change := range []string{
		"cp -p a/b/file ../time; echo 2 >a/b/file; touch -r ../time a/b/file", "touch -r empty ../time; touch empty/new; touch -r ../time empty",
		"chmod +x a/b/file", "chmod 700 a", "rm a/b/file", "rmdir empty", "mkdir new", "ln -sfn empty link", "mv a/b ../b; ln -s ../../b a/b",
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			ig, l := listed(t)
			if err := exec.Command("sh", "-ec", "cd $0;"+change, ig.path).Run(); err != nil || l.describes(ig.path, ig.seen) {
				t.Error("missed:", change, err)
			}
		})
	}
	ig, l := listed(t)
	if l.describes(ig.path, time.Unix(0, ig.dirs[0].stamp.changed)) {
		t.Error("a directory that was listed as it changed may have more names with the same stamp")
	}
}

func FuzzDecodeListing(f *testing.F) {
	f.Add((&ignoredDir{path: "/w", dirs: []*directory{{path: "/w/a", items: []item{{name: "b"}}}}}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		l, ok := decodeListing(data)
		if len(l.stamps()) > len(data) {
			t.Fatal("more files than bytes")
		}
		if _, cut := decodeListing(data[:len(data)/2]); ok && cut {
			t.Fatal("half of a listing passes for a whole one")
		}
	})
}

func FuzzDecodeOrigins(f *testing.F) {
	f.Add(stamp{1, 2, 3}.append(stamp{4, 5, 6}.append(nil)))
	f.Fuzz(func(t *testing.T, data []byte) {
		origins := decodeOrigins(data)
		var again []byte
		for made, original := range origins {
			again = original.append(made.append(again))
		}
		if !maps.Equal(origins, decodeOrigins(again)) {
			t.Fatal("it does not read what it wrote")
		}
	})
}

func FuzzDecodeBase(f *testing.F) {
	f.Add(append((&baseEntry{Version: Version{Mode: 0o100644, ID: "id"}}).append(nil, "a/b"), baseEnd...))
	f.Fuzz(func(t *testing.T, data []byte) {
		base, ok := decodeBase(data)
		if !ok {
			return
		}
		var again []byte
		for path, e := range base {
			again = e.append(again, path)
		}
		got, ok := decodeBase(append(again, baseEnd...))
		for path, e := range base {
			if !ok || got[path] == nil || *got[path] != *e {
				t.Fatalf("%q did not come back", path)
			}
		}
	})
}
