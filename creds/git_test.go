package creds

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGitConfigFollowsIncludes(t *testing.T) {
	for condition, holds := range map[string]bool{
		"gitdir:~/work/":          true,
		"gitdir:./work/**/.git":   true,
		"gitdir:a/*/.git":         true,
		"gitdir/i:~/WORK/":        true,
		"gitdir:~/WORK/":          false,
		"gitdir:~/work":           false,
		"gitdir:~/wor/":           false,
		"hasconfig:remote.*.url:": false,
	} {
		home := t.TempDir()
		for name, text := range map[string]string{
			".gitconfig": "[user]\nemail = home\n[include]\npath = cycle\n[includeIf \"" + condition + "\"]\npath = ~/other\n",
			"cycle":      "[include]\npath = cycle\npath = missing\n[filter \"lfs\"]\nclean = mine\n",
			"other":      "[user]\nemail = work\n",
		} {
			if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got := string(ReadGit(Operator{Home: home, Environ: []string{"GIT_CONFIG_NOSYSTEM=1"}}, func() string { return home + "/work/a/b/.git" }).Config())
		if strings.Contains(got, "work") != holds || !strings.Contains(got, lfsFilter) || strings.Contains(got, "mine") {
			t.Errorf("%s: got\n%s", condition, got)
		}
	}
}
