package remotes

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func eachProtocol(t *testing.T, test func(*testing.T, *forge)) {
	for name, sshd := range map[string]string{"https": "", "ssh": "#", "ssh version 2": "AcceptEnv GIT_PROTOCOL"} {
		t.Run(name, func(t *testing.T) {
			f := newForge(rig.User(t))
			if sshd != "" {
				f.useSSH(sshd)
			}
			test(t, f)
		})
	}
}

func TestFetchAndPush(t *testing.T) {
	eachProtocol(t, func(t *testing.T, f *forge) {
		f.Write(f.root+"/app.git/hooks/post-receive", "#!/bin/sh\ntest -z $REMOTE_USER || echo welcome "+token+"\n")
		run(f.Operator, "git fetch").Want(128)
		run(f.Operator, "git fetch; git push origin HEAD:agent/a", "--fetch", "--net", "none").Want(128, "origin/main", "--push GLOB")
		run(f.Operator, `head -c 3000000 /dev/urandom >big; git add big; git commit -qm big; git push origin HEAD:agent/a/b HEAD:agent/old
			git clone -q --depth 1 "$(git config remote.origin.url)" /tmp/c; cd /tmp/c
			for i in $(seq 60); do git commit -q --allow-empty -m $i; done; git fetch -q origin agent/old; git cat-file -s FETCH_HEAD:big
			git push -f origin HEAD:agent/old`+search, "--push", "agent/*").Want(0, "new branch", "3000000", "forced update")
		run(f.Operator, `git tag agent/t; for what in HEAD:main agent/t :agent/old '-o x HEAD:agent/c' 'HEAD:agent/d HEAD:e'; do git push origin $what && exit 1; done
			git push "$(git remote get-url origin | sed s/app.git/other.git/)" HEAD:agent/f`, "--push", "agent/*").
			Want(128, "does not match --push agent/*", "only branches", "may not be deleted", "push options", "another part", "may push only to")
		if got, want := f.refs("app"), "refs/heads/agent/a/b\nrefs/heads/agent/old\nrefs/heads/main\n"; got != want || strings.Contains(f.refs("other"), "agent/f") {
			t.Errorf("the forge has %q", got)
		}
	})
}

func TestARepositoryOfTheRemoteFlagIsOnlyRead(t *testing.T) {
	f := newForge(rig.User(t))
	other := f.url + "/other.git"
	flags := []string{"--push", "agent/*", "--remote", other, "--remote", f.url + "/app.git"}
	run(f.Operator, "git push origin HEAD:agent/a; git remote add other "+other+"; git fetch other; git push other HEAD:agent/b", flags...).
		Want(128, "new branch", "other/main", "may push only to")
	run(f.Operator, "git fetch other; git push other HEAD:agent/b", flags...).Want(128, "may push only to")
	run(f.Operator, "true", append(flags, "--no-workspace")...).Want(0, "--push has no remote")
	if !strings.Contains(f.refs("app"), "agent/a") || strings.Contains(f.refs("other"), "agent/b") {
		t.Errorf("the forge has %q and %q", f.refs("app"), f.refs("other"))
	}
}

func TestARemoteThatAForkAddedGetsNoCredential(t *testing.T) {
	for name, ending := range map[string]string{"as files": "", "committed": "; git add bare; git commit -qm bare"} {
		t.Run(name, func(t *testing.T) {
			f := newForge(rig.User(t))
			other := f.url + "/other.git"
			run(f.Operator, "git remote add other "+other+"; git init -q --bare --template= bare; touch bare/refs/keep bare/objects/keep; git -C bare remote add origin "+other+ending,
				"--fork", "--name", "work").Want(0)
			f.Jail("apply", "work").Want(1, "held")
			f.Jail("approve", "work").Want(0)
			f.Jail("apply", "work").Want(0)
			f.Sh("git remote; git -C bare ls-remote").Want(0, "refs/heads/main").Without("other\n")
			run(f.Operator, "git ls-remote", "--fetch", "--workspace", "bare").Want(128, "a jail may have added it")
			run(f.Operator, "git ls-remote", "--fetch").Want(0, "refs/heads/main")
		})
	}
}

func TestLFS(t *testing.T) {
	eachProtocol(t, func(_ *testing.T, f *forge) {
		f.Sh("git lfs install && git lfs track '*.bin' && echo large >a.bin && git add . && git commit -m lfs").Want(0)
		run(f.Operator, "git lfs push origin main", "--fetch").Want(2, "--push GLOB")
		run(f.Operator, `export GIT_TRACE=1 GIT_CURL_VERBOSE=1 LFS_DEBUG_HTTP=1; git push origin HEAD:agent/a`+search, "--push", "agent/*").Want(0)
		run(f.Operator, `git clone -b agent/a "$(git config remote.origin.url)" /tmp/c; cat /tmp/c/a.bin`, "--fetch").Want(0, "large\n")
	})
}

func TestAWrittenTokenServesAndNoServerShowsIt(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		f := newForge(op)
		f.Sh("git ls-remote "+f.url+"/broken").Want(128, token)
		run(op, "git ls-remote "+f.url+"/moved || git ls-remote "+f.url+"/broken", "--remote", f.url+"/moved", "--remote", f.url+"/broken").Want(128, "has moved", "you sent")
		f.Sh("rm ~/.git-credentials").Want(0)
		run(op, "git fetch", "--fetch").Want(128, "accepts no credential")
		f.Sh("git config http." + f.url + "/.extraHeader 'AUTHORIZATION: Basic " + basic + "'").Want(0)
		run(op, "git ls-remote"+search, "--fetch").Want(0, "refs/heads/main")
		f.Sh("git config --remove-section http." + f.url + "/; git remote set-url origin " + strings.Replace(f.url, "//", "//ana:"+token+"@", 1) + "/app.git").Want(0)
		run(op, "git ls-remote"+search, "--fetch").Want(0, "refs/heads/main")
	})
}

func TestARemoteThatAJailAddedGetsNoCredential(t *testing.T) {
	for name, flags := range map[string][]string{"guarded": nil, "unguarded": {"--no-guard"}} {
		t.Run(name, func(t *testing.T) {
			f := newForge(rig.User(t))
			other := f.url + "/other.git"
			run(f.Operator, "git remote add other "+other+"; git init -q sub; git -C sub remote add origin "+f.url+"/app.git", flags...).Want(0)
			run(f.Operator, "git fetch origin; git fetch other", "--fetch").Want(128, "origin/main", "a jail may have added it")
			run(f.Operator, "git fetch", "--fetch", "--workspace", "sub").Want(128, "a jail may have added it")
			run(f.Operator, "git fetch other", "--remote", other).Want(0, "other/main")
		})
	}
	t.Run("running", func(t *testing.T) {
		f := newForge(rig.User(t))
		f.Background("run", "sh", "-c", "git init -q sub; git -C sub remote add origin "+f.url+"/other.git; echo added; sleep 60").Await("added")
		run(f.Operator, "git fetch", "--fetch", "--workspace", "sub").Want(128, "a jail may have added it")
		run(f.Operator, "git fetch", "--fetch").Want(0, "origin/main")
	})
}

func TestAJailCannotTurnAnAddressIntoOneToPushTo(t *testing.T) {
	const (
		readOnly  = "git remote add upstream $URL; git config remote.upstream.pushurl nowhere"
		submodule = "git config submodule.other.url $URL"
	)
	for name, c := range map[string]struct {
		operator, jail, workspace string
		flags                     []string
	}{
		"under another name":       {operator: readOnly, jail: "git remote add mine $URL"},
		"a submodule's":            {operator: submodule, jail: "git remote add mine $URL"},
		"with no guard":            {operator: readOnly, jail: "git config --unset remote.upstream.pushurl", flags: []string{"--no-guard"}},
		"in a repository below it": {operator: "git clone -q . sub; cd sub; " + readOnly, jail: "git -C sub config --unset remote.upstream.pushurl", workspace: "sub"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newForge(rig.User(t))
			url := "URL=" + f.url + "/other.git; "
			f.Sh(url + c.operator + "; git push -q $URL HEAD:agent/host").Want(0)
			run(f.Operator, url+c.jail, c.flags...).Want(0)
			run(f.Operator, url+"git push $URL HEAD:agent/jail", "--push", "agent/*", "--workspace", cmp.Or(c.workspace, ".")).Want(128)
			if refs := f.refs("other"); !strings.Contains(refs, "agent/host") || strings.Contains(refs, "agent/jail") {
				t.Errorf("the forge has %q", refs)
			}
			run(f.Operator, "git push origin HEAD:agent/jail", "--push", "agent/*").Want(0)
		})
	}
}

func TestAHelperThatAJailCouldWriteIsNotRun(t *testing.T) {
	f := newForge(rig.User(t))
	f.Write("helper", "#!/bin/sh\ntouch ~/ran\n")
	f.Sh("git config --global credential.helper '!~/project/helper'").Want(0)
	if run(f.Operator, "git fetch", "--fetch").Want(125, "a jail could write"); f.Exists("~/ran") {
		t.Error("it ran")
	}
}

// BenchmarkClone compares a clone through the broker with one on the host. The aim is at most 1.1.
func BenchmarkClone(b *testing.B) {
	f := newForge(rig.User(b))
	f.Sh("for i in $(seq 200); do head -c 150000 /dev/urandom | base64 >f$i; done; git add .; git commit -qm files; git push -q origin main; git -C " + f.root + "/app.git log -1").Want(0)
	f.Workspace = f.Mkdir("~/clones")
	url := f.url + "/app.git"
	clone := func(words ...string) func() {
		return func() {
			rig.Must(b, f.Command(words[0], append(words[1:], "clone", "-q", url, "c")...))
			rig.Check(b, os.RemoveAll(f.Path("c")))
		}
	}
	times := rig.Medians(5, clone("git"), clone(rig.Binary(), "run", "--no-undo", "--remote", url, "git"))
	b.ReportMetric(rig.Milliseconds(times[0]), "direct-ms")
	b.ReportMetric(float64(times[1])/float64(times[0]), "x-direct")
}
