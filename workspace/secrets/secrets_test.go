package secrets

import (
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/internal/gittest"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

const helpers = `env() { write "$1" PORT=1 API_KEY=x9Yz81kLq; }; key() { write "$1" '-----BEGIN EC PRIVATE KEY-----' x9Yz81kLq; }
`

// launch returns the masked paths, with ! after a committable one, and then in
// brackets those that git's tracking keeps from being masked.
func launch(t *testing.T, b gittest.Bench, dir string, hide ...string) string {
	t.Helper()
	repo, _ := preflight.Discover(dir)
	tree, err := scan.Walk(scan.Options{Dir: dir, Repo: repo})
	if err != nil {
		t.Fatal(err)
	}
	found, err := Find(Request{Tree: tree, Cwd: dir + "/cwd", Hide: hide, Shown: []string{dir + "/shown/.env"}, StateDir: b.Top + "/state"})
	if err != nil {
		t.Fatal(err)
	}
	if err := found.Remember(); err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, m := range found.Masks {
		if strings.Contains(string(m.Data), "x9Yz81kLq") {
			t.Errorf("the mask of %s holds %s", m.Path, m.Data)
		}
		if m.Committable {
			m.Path += "!"
		}
		words = append(words, m.Path)
	}
	for _, path := range found.Tracked {
		words = append(words, "["+path+"]")
	}
	return strings.ReplaceAll(strings.Join(words, " "), dir+"/", "")
}

func TestWhatIsMasked(t *testing.T) {
	for script, want := range map[string]string{
		`env .env; env a/.env.local; env prod.env; env .env.example; env .env.local.sample; env notes`: ".env a/.env.local prod.env",
		`key a.pem; key id_ed25519; key deploy_key; key key_test.go; write config/master.key 3f9a`:     "a.pem config/master.key deploy_key id_ed25519",
		`write a.pem '-----BEGIN CERTIFICATE-----'; write a.key '-----BEGIN PUBLIC KEY-----'`:          "",
		`write .npmrc //r/:_authToken=a; write a/.npmrc 'registry=http://r/'; write .envrc 'use nix'`:  ".npmrc",
		`write .netrc x; key project-1.json; truncate -s 2300 project-1.json`:                          ".netrc project-1.json",

		`write .env PORT=1; env shown/.env; mkfifo .env.pipe; mkdir .env.d`:     "",
		`write .gitignore .env out; env .env; env out/.env`:                     ".env",
		`write .gitignore 'certs/*'; key certs/prod/a.pem`:                      "certs/prod/a.pem",
		`write .gitignore keys; key keys/a.pem; key keys/node_modules/b.pem`:    "keys/a.pem",
		`write .gitignore out; write tls/out/CACHEDIR.TAG x; key tls/out/a.pem`: "",
		`write .gitignore '.env*' '!.env.test'; env .env.test`:                  ".env.test!",
		`env real; ln -s real .env; env ../outer; ln -s ../outer .env.local`:    "real",
		`git init -q n; env n/.env; env n/.env.ci; git -C n add .env.ci`:        "n/.env",
		`env .env; commit; touch .env`:                                          "",
		`write .env API_KEY=; commit; env .env`:                                 "[.env]",
		`: >.env; commit; git update-index --skip-worktree .env; env .env`:      ".env",
		`: >.env; commit; git update-index --assume-unchanged .env; env .env`:   ".env",
	} {
		b := gittest.New(t)
		b.Run(helpers + script)
		if got := launch(t, b, b.Repo); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

func TestHide(t *testing.T) {
	b := gittest.New(t)
	b.Run(`write .gitignore out; write mixed/README; commit; ln -s . mixed/loop
		for f in a.db out/b.db cwd/a.db data/x mixed/y shown/z; do write $f; done; write shown/.env; ln -s repo ../link`)
	for glob, want := range map[string]string{
		"*.db": "a.db cwd/a.db out/b.db", "/a.db": "a.db", "./a.db": "a.db cwd/a.db", "../a.db": "a.db", "out/*": "out/b.db",
		b.Repo + "/out": "out", b.Top + "/link/a.*": "a.db", "data/": "data", "a.db/": "", ".git": "",
		"mixed": "mixed/y [mixed/README]", "shown": "shown/z", "file": "[file]",
	} {
		if got := launch(t, b, b.Repo, glob); got != want {
			t.Errorf("%s: got %q, want %q", glob, got, want)
		}
	}
	b.Run(`mv data moved`)
	if with, without := launch(t, b, b.Repo, "data/"), launch(t, b, b.Repo); with != "moved" || without != "" {
		t.Errorf("after a rename: %q with the flag, and %q without", with, without)
	}
}

func TestAMaskedFileStaysMasked(t *testing.T) {
	for script, want := range map[string]string{
		`mv d/.env "$(printf 'not\377es')"`:     "not\xffes",
		`write .gitignore d`:                    "d/.env",
		`mv d .git/d`:                           ".git/d/.env",
		`mv d e; ln -s e d; write .gitignore e`: "e/.env",
		`mv d/.env d/x; write d/.env PORT=1`:    "d/x",
		`git update-index --add --cacheinfo "100644,$(git rev-parse :file),d/.env"`: "d/.env!",

		`commit`:                   "",
		`rm d/.env; env d/example`: "",
		`echo PORT=1 >d/.env`:      "",
	} {
		b := gittest.New(t)
		b.Run(helpers + `env d/.env`)
		launch(t, b, b.Repo)
		b.Run(helpers + script)
		for range 2 {
			if got := launch(t, b, b.Repo); got != want {
				t.Errorf("%s: got %q, want %q", script, got, want)
			}
		}
	}
}

func TestWorkspacesInsideEachOtherShareWhatWasMasked(t *testing.T) {
	b := gittest.New(t)
	b.Run(helpers + `env d/.env`)
	launch(t, b, b.Repo+"/d")
	b.Run(`mv d/.env d/x`)
	outer := launch(t, b, b.Repo)
	b.Run(`mkdir e; mv d/x e/y`)
	if inner := launch(t, b, b.Repo+"/e"); outer != "d/x" || inner != "y" {
		t.Errorf("got %q, then %q", outer, inner)
	}
}
