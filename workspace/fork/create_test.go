package fork

import (
	"os"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
	"github.com/BrainSurfing-tech/swarph-jail/internal/poll"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRequest returns a repository that script has changed, a store, and a request for a fork.
func newRequest(t *testing.T, script string) (gittest.Bench, Store, Request) {
	b := gittest.System.New(t)
	b.Run(script)
	time.Sleep(2 * tick)
	r := Request{Run: "first", Scan: scan.Options{Dir: b.Repo}, Overlay: func() bool { return true }}
	var err error
	r.Scan.Repo, err = preflight.Discover(r.Scan.Dir)
	check(t, err)
	r.Tree, err = scan.Walk(r.Scan)
	check(t, err)
	return b, At(b.Top + "/state"), r
}

// The first copy finds a list that names a table which was not there when the directory
// was read, as it does when git compacts them meanwhile.
func TestAReftableThatLacksATableIsCopiedAgain(t *testing.T) {
	_, s, r := newRequest(t, "mkdir -p .git/reftable; echo late.ref >>.git/reftable/tables.list")
	const table = "/.git/reftable/late.ref"
	tree, written := s.path(forksDir, r.Run, treeDir), make(chan error)
	go func() {
		poll.Until(time.Minute, func() bool { return len(names(tree+"/.git/objects")) > 0 })
		written <- os.WriteFile(r.Scan.Dir+table, nil, 0o600)
	}()
	f, err := s.Create(r)
	check(t, <-written)
	check(t, err)
	defer f.Unlock()
	_, err = os.Stat(tree + table)
	check(t, err)
}

// Renaming a parent changes no stamp in the ignored directory.
func TestALayerCopiedWhileItsParentWasAwayIsNotReused(t *testing.T) {
	for name, meanwhile := range map[string]string{"nothing": "true", "another directory": "mkdir -p app/big; echo wrong >app/big/1"} {
		t.Run(name+" in its place", func(t *testing.T) {
			b, s, r := newRequest(t, "echo big >.gitignore; mkdir -p app/big; echo right >app/big/1; truncate -s 65M app/big/2")
			c := &creation{Request: r, fork: &Fork{ID: "earlier", Scan: r.Scan, store: s}}
			boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
			c.boot = string(boot)
			ig := c.listIgnored(r.Scan.Dir + "/app/big")
			b.Run("mv app away;" + meanwhile)
			_, err := c.layer(ig)
			check(t, err)
			b.Run("rm -rf app; mv away app")

			f, err := s.Create(r)
			check(t, err)
			defer f.Unlock()
			if got, err := os.ReadFile(f.locate("app/big/1")); string(got) != "right\n" || len(f.Layers) != 1 {
				t.Errorf("the next fork has %q in %v: %v", got, f.Layers, err)
			}
		})
	}
}

func TestADirectoryThatWasAwayIsNotListedAsEmpty(t *testing.T) {
	b, _, r := newRequest(t, "mkdir -p app/big; echo 1 >app/big/file")
	var c copier
	ig := c.listIgnored(r.Scan.Dir + "/app/big")
	b.Run("mv app away")
	c.listOne(ig.dirs[0], func(string) bool { return true })
	b.Run("mv away app")
	if l, _ := decodeListing(ig.encode()); l.describes(ig.path, ig.seen) {
		t.Error("a listing with no file describes a directory with one")
	}
}
