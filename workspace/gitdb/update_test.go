package gitdb

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
)

// saveRefs returns a function that puts the refs back as they are now.
func saveRefs(t *testing.T, gitDir, commonDir string) func() error {
	saved, err := ReadRefs(gitDir, commonDir)
	must(t, err)
	stashes, err := ReadLog(gitDir, commonDir, "refs/stash")
	must(t, err)
	return func() error {
		var updates []RefUpdate
		now, _ := ReadRefs(gitDir, commonDir)
		for name := range now {
			if _, ok := saved[name]; !ok {
				updates = append(updates, RefUpdate{Name: name, Delete: true})
			}
		}
		for name, ref := range saved {
			if updates = append(updates, RefUpdate{Name: name, Ref: ref}); name == "refs/stash" {
				updates[len(updates)-1].Log = stashes
			}
		}
		return UpdateRefs(gitDir, commonDir, updates)
	}
}

func TestAHalfWrittenRefDisturbsNoGit(t *testing.T) {
	b := gittest.New(t)
	b.Run(someRefs)
	want := b.Run(listRefs)
	b.Run("echo 12 >'.git/refs/" + temporaryFor("stash") + "'; git fsck; git gc -q")
	if got := b.Run(listRefs); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	wantRefsAsGit(t, b)
}

func TestUpdateRefsUndoesDamage(t *testing.T) {
	eachHash(t, func(t *testing.T, b gittest.Bench) {
		b.Run(someRefs + `seq -f 'create refs/heads/many/%g main' 100 | git update-ref --stdin`)
		const state = listRefs + ";" + listStashes + "; cd ../linked;" + listRefs
		want, common := b.Run(state), b.Repo+"/.git"
		restore, restoreLinked := saveRefs(t, common, common), saveRefs(t, common+"/worktrees/linked", common)
		for _, damage := range []string{
			`git branch -qD other; git branch other/below; git tag -am new v2; git stash drop -q; git switch -q --detach; git pack-refs --all`,
			`cd ../linked; git switch -qc new; git branch -qD topic/a; git branch topic; write file x; git stash -q; commit; git update-ref -d refs/worktree/own`,
			`git stash clear; git branch -qD other; git branch other/x/y`,
			`git pack-refs --all; for f in .git/packed-refs $(find .git -name '*.ref'); do echo junk >$f; done`,
			`cd .git; rm -rf HEAD refs logs packed-refs reftable; cd worktrees/linked; rm -rf HEAD refs logs reftable`,
		} {
			b.Run(damage)
			must(t, restore())
			must(t, restoreLinked())
			for _, then := range []string{":", "git pack-refs --all; git fsck --no-dangling >/dev/null 2>&1 || git fsck"} {
				if b.Run(then); b.Run(state) != want {
					t.Fatalf("after %s, and then %s:\n%s\nwant\n%s", damage, then, b.Run(state), want)
				}
			}
			wantRefsAsGit(t, b)
		}
	})
}

func moveMain(t *testing.T, b gittest.Bench) func() error {
	id := revParse(t, b, "other")
	return func() error {
		return UpdateRefs(b.Repo+"/.git", b.Repo+"/.git", []RefUpdate{{Name: "refs/heads/main", Ref: Ref{ID: id}, Message: "moved"}})
	}
}

func TestUpdateRefsLogsAndRunsNoHook(t *testing.T) {
	b := gittest.New(t)
	b.Run("payload .git/hooks/reference-transaction")
	old := revParse(t, b, "main")
	must(t, moveMain(t, b)())
	if got := b.Run("git log -g -1 --format=%gs main"); got != "moved\n" || revParse(t, b, "main@{1}") != old {
		t.Errorf("the log says %q", got)
	}
	if b.Fires(":") || !b.Fires("git branch new") {
		t.Error("the hook ran for us, or not for git")
	}
}

func TestUpdateRefsRespectsGitsLockAndClearsItsOwn(t *testing.T) {
	b := gittest.New(t)
	lock := b.Repo + "/.git/refs/heads/main.lock"
	if gittest.Selected() == gittest.Reftable {
		lock = b.Repo + "/.git/reftable/tables.list.lock"
	}
	must(t, os.WriteFile(lock, nil, 0o644))
	if err := moveMain(t, b)(); !errors.Is(err, ErrLocked) || revParse(t, b, "main") == revParse(t, b, "other") {
		t.Fatalf("under git's lock: %v", err)
	}
	must(t, os.Chmod(lock, lockMode))
	must(t, moveMain(t, b)())
	b.Run(`test $(git rev-parse main) = $(git rev-parse other); commit`)
}

func TestUpdateRefsFollowsNoLink(t *testing.T) {
	b := gittest.New(t)
	move := moveMain(t, b)
	b.Run(`cd .git; dir=refs/heads; [ ! -d reftable ] || dir=reftable; mv $dir $TOP/out; ln -s $TOP/out $dir`)
	before := b.Run("cd ../out; ls -A; cat *")
	if err := move(); err == nil || !strings.Contains(err.Error(), "link") || b.Run("cd ../out; ls -A; cat *") != before {
		t.Errorf("through a linked directory: %v", err)
	}
	b = gittest.System.New(t)
	b.Run(`write ../victim safe; ln -sf $TOP/victim .git/logs/refs/heads/main; ln -sf $TOP/victim .git/refs/heads/main`)
	must(t, moveMain(t, b)())
	b.Run(`test "$(cat ../victim)" = safe; test -z "$(grep -r safe .git/logs)"; test $(git rev-parse main) = $(git rev-parse other)`)
}

func TestUpdateRefsRefusesBadUpdates(t *testing.T) {
	b := gittest.New(t)
	ref, before := Ref{ID: revParse(t, b, "main")}, b.Run(listRefs)
	for _, u := range []RefUpdate{
		{Name: "refs/../config", Ref: ref}, {Name: "config", Delete: true}, {Name: "refs/heads/main/below", Ref: ref},
		{Name: "refs/heads/a"}, {Name: "HEAD", Ref: Ref{Target: "refs/heads/a\nb"}},
	} {
		if UpdateRefs(b.Repo+"/.git", b.Repo+"/.git", []RefUpdate{{Name: "refs/heads/fine", Ref: ref}, u}) == nil || b.Run(listRefs) != before {
			t.Errorf("%v was taken, or changed something", u)
		}
	}
}

func TestRootsNewFilesGetTheirDirectorysOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files away")
	}
	b := gittest.New(t)
	update, dir := RefUpdate{Name: "refs/heads/a/b/c", Ref: Ref{ID: revParse(t, b, "main")}}, b.Repo+"/.git"
	b.Run("chown -R 1234:5678 .git")
	must(t, UpdateRefs(dir, dir, []RefUpdate{update}))
	must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, _ error) error {
		if st := info.Sys().(*syscall.Stat_t); st.Uid != 1234 || st.Gid != 5678 {
			t.Errorf("%s belongs to %d:%d", path, st.Uid, st.Gid)
		}
		return nil
	}))
}
