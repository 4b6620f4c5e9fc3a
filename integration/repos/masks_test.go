package repos

import (
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

const (
	maskedValue = "x9Yz81kLq0Tb"
	maskedFiles = `write .env PORT=3000 API_KEY=` + maskedValue + `; write .env.example API_KEY=yours
		write deploy.pem '-----BEGIN PRIVATE KEY-----' ` + maskedValue + `; write cert.pem '-----BEGIN CERTIFICATE-----' public
		write app/.env TOKEN=` + maskedValue + `; write app/code x; git add app/code; git commit -qm app
`
	// readEverything fails if it finds the secret.
	readEverything = `if grep -rl ` + maskedValue + ` .; then exit 9; fi`
)

func TestSecretsAreMasked(t *testing.T) {
	eachOperator(t, maskedFiles+`write .gitignore .env deploy.pem`, func(_ *testing.T, b bench) {
		const cat = `cat .env deploy.pem .env.example cert.pem`
		b.host(cat).Want(0, maskedValue)
		for _, flags := range [][]string{nil, {"--untrusted"}, {"--no-guard"}, {"--rw", "."}} {
			b.jailed(cat, flags...).Want(0, "PORT=3000", "--ro .env shows it", "--ro deploy.pem", "API_KEY=yours", "public").Without(maskedValue)
		}
		b.jailed(`. ./.env; echo $PORT; test -f .env -a ! -L .env; ! (echo x >>.env) 2>/dev/null`).Exactly("3000\n")
		b.jailed(`cat .env`, "--ro", ".env").Want(0, maskedValue)
		b.jailed(`cat .env; echo B=1 >>.env`, "--rw", ".env").Want(0, maskedValue)
		b.Jail("why", ".env").Want(0, "masked", "--ro "+b.Path(".env"))
		b.Jail("run", "--dry-run", "true").Want(0, "masked: a private key").Without(maskedValue)

		b.jailed(`git clean -fdx || true; rm -rf .env ./* || true; ` + readEverything).Want(0)
		b.host(`cat .env`).Want(0, maskedValue, "B=1")
	})
}

func TestAnIgnoredDirectoryOfSecretsIsSearched(t *testing.T) {
	setup := `write .gitignore secrets/ Certs/; write secrets/prod/.env TOKEN=` + maskedValue + `; write secrets/notes public
		write web/Certs/site.pem '-----BEGIN PRIVATE KEY-----' ` + maskedValue
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		b.host(`grep -rl ` + maskedValue + ` . | wc -l`).Exactly("2\n")
		for _, flags := range [][]string{nil, {"--fork"}} {
			b.jailed(`cat secrets/notes secrets/prod/.env; `+readEverything, flags...).Want(0, "public", "--ro secrets/prod/.env shows it")
		}
		b.jailed(`cat web/Certs/site.pem`, "--ro", "web/Certs/site.pem").Want(0, maskedValue)
	})
}

func TestGitLeavesMasksAlone(t *testing.T) {
	for name, setup := range map[string]string{
		"untracked":           ``,
		"global ! rule":       `write ~/.config/git/ignore '!.env'`,
		"its own ignore file": `write .mine x; git config core.excludesFile .mine`,
		"skip-worktree":       `mv .env was; : >.env; git add .env; git commit -qm env; git update-index --skip-worktree .env; mv was .env`,
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, maskedFiles+setup, func(_ *testing.T, b bench) {
				b.jailed(`echo a >>file; git stash -qu; git stash pop -q; git commit -qam a; git add -A; git commit -qm b
					git mv app/code code; git commit -qm c; git status -s; `+readEverything).Want(0).Without("swarph-jail:", ".env")
				b.host(`git log -p --all`).Want(0, "cert.pem").Without("masked", maskedValue)
				b.host(`cat .env`).Want(0, maskedValue)
			})
		})
	}
}

func TestWhatGitKeepsFromAMaskIsSaid(t *testing.T) {
	eachOperator(t, maskedFiles+`write .gitignore '!deploy.pem'; git add -f .env; git commit -qm env; echo KEY=new >>.env`, func(_ *testing.T, b bench) {
		b.jailed(`cat deploy.pem`).Want(0, "can commit the mask of "+b.Path("deploy.pem"), "git tracks it: "+b.Path(".env")).Without(maskedValue)
	})
}

func TestHideMasksMore(t *testing.T) {
	setup := `write .gitignore out; write out/a.db ` + maskedValue + `; write data/deep/.env A=` + maskedValue + `; write data/notes ` + maskedValue
	eachOperator(t, setup, func(_ *testing.T, b bench) {
		b.jailed(readEverything).Want(9)
		b.jailed(`ls -A data; ! touch data/x 2>/dev/null; `+readEverything, "--hide", "*.db", "--hide", "data").Exactly("")
		b.jailed(`cat data/notes`, "--hide", "data", "--ro", "data/notes").Want(0, maskedValue)
		b.jailed(`true`, "--hide", "[a").Want(125, "not closed")
		b.Write("~/.config/swarph/jail.yaml", "defaults:\n  hide: ['*.db', data/]\n")
		b.jailed(readEverything).Want(0)
	})
}

func TestAPipeCalledEnvIsLeftAlone(t *testing.T) {
	eachOperator(t, `mkfifo .env`, func(t *testing.T, b bench) {
		server := b.Start(b.Command("sh", "-c", "echo A=served >.env"))
		b.jailed(`true`).Want(0)
		if server.Ended() {
			t.Fatal("the launch opened the pipe")
		}
		b.jailed(`cat .env`).Want(0, "A=served")
		b.host(`test -p .env`).Want(0)
	})
}

func TestAMaskComesBackAfterAnEditorSaves(t *testing.T) {
	eachOperator(t, maskedFiles, func(t *testing.T, b bench) {
		_, resume := b.paused(``, `for _ in $(seq 200); do if grep -q masked app/.env; then break; fi; sleep .05; done; `+readEverything)
		before := b.Read("~/.local/state/swarph/jail/masked.json")
		b.host(`cp app/.env new; mv new app/.env`).Want(0)
		rig.Eventually(t, "the new file is remembered", func() bool { return b.Read("~/.local/state/swarph/jail/masked.json") != before })
		resume().Want(0)
		b.host(`mv app/.env notes`).Want(0)
		b.jailed(readEverything).Want(0)
	})
}

func TestAJailCannotUnmaskForTheNext(t *testing.T) {
	for name, script := range map[string]string{
		"ignore the directory": `write .gitignore app`,
		"move the directory":   `write .gitignore out; mkdir out; mv app out/x`,
		"track the mask":       `git add -f .env deploy.pem; git commit -qm x`,
		"rename the mask": `unshare -Urm python3 - 3<. <<-END
			import ctypes, os
			libc = ctypes.CDLL(None)
			libc.mount(b"none", b"/tmp", b"tmpfs", 0, None); os.chdir("/tmp")
			libc.pivot_root(b".", b"."); libc.umount2(b".", 2); os.fchdir(3)
			os.rename(".env", "notes")
			END`,
	} {
		t.Run(name, func(t *testing.T) {
			eachOperator(t, maskedFiles, func(_ *testing.T, b bench) {
				b.Need("python3", "unshare")
				b.jailed(script + "\n" + readEverything).Want(0)
				b.jailed(readEverything).Want(0)
				b.host(`grep -rl ` + maskedValue + ` . | wc -l`).Exactly("3\n")
			})
		})
	}
}

func TestAClosedDirectoryHidesNoSecretFromTheLaunch(t *testing.T) {
	b := newBench(rig.User(t), maskedFiles)
	b.jailed(`chmod 0 app`)
	b.host(`chmod 0 app`).Want(0) // the check may have opened it again
	b.jailed(`chmod 755 app; cat app/.env`).Want(125, "chmod u+rx").Without(maskedValue)
}

func TestAMaskThatGitAddsIsUnstaged(t *testing.T) {
	eachOperator(t, maskedFiles+`write .gitignore '!deploy.pem'`, func(_ *testing.T, b bench) {
		b.jailed(`git add -A; git add -f .env`).Want(0, "added the mask of "+b.Path("deploy.pem"), "added the mask of "+b.Path(".env"))
		b.host(`git ls-files '*.pem'; git stash -q; cat .env deploy.pem | grep -c ` + maskedValue).Exactly("cert.pem\n2\n")
	})
}
