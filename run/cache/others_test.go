package cache

import (
	"slices"
	"strings"
	"testing"
)

func TestCondaAndComposerKeepTheirRegistriesAndNoLogin(t *testing.T) {
	m := operator(t, map[string]string{"CONDA_TOKEN": "SECRET"}, map[string]string{
		".condarc": "\ufeffchannels: # SECRET\r\n  - https://a.example/t/SECRET/main\r\n  - https://a.example/t/${CONDA_TOKEN}/more\r\n  - conda-forge\r\n" +
			"channel_alias: https://ana:SECRET@b.example\r\nproxy_servers: {https: SECRET}\r\n",
		".config/composer/config.json": `{"config": {"github-oauth": {"github.com": "SECRET"}}, "repositories": {
			"z": {"type": "composer", "url": "https://ana:SECRET@z.example", "options": {"http": {"header": ["SECRET"]}}},
			"packagist": {"type": "composer", "url": "https://a.example"}, "old": false}}`,
	}).Mirrors()
	for tool, want := range map[string]string{
		"conda": "channel_alias: https://b.example channels: - https://a.example/main - https://a.example/more - conda-forge",
		"Composer": `{"repositories":[{"type":"composer","url":"https://z.example"},{"packagist.org":false},` +
			`{"type":"composer","url":"https://a.example"},{"old":false}]}`,
	} {
		if got := strings.Join(strings.Fields(m.file(tool)), " "); got != want {
			t.Errorf("%s has %s, want %s", tool, got, want)
		}
	}
}

func TestABadFileCountsOnlyIfItNamesTheRegistryOfAnInstalledTool(t *testing.T) {
	op := operator(t, nil, map[string]string{".condarc": "channels: [", ".gemrc": "gem: ["})
	if m := op.Mirrors(); len(m.Unusable) != 0 {
		t.Errorf("with no tool installed: %v", m.Unusable)
	}
	op.Find = func(name string) string { return map[string]string{"conda": "/bin/conda", "gem": "/bin/gem"}[name] }
	if m := op.Mirrors(); len(m.Unusable) != 1 || m.Unusable[0].File != op.Home+"/.condarc" {
		t.Errorf("with both installed: %v", m.Unusable)
	}
}

func TestRegistriesAreFoundInAToolsOtherFiles(t *testing.T) {
	m := operator(t, nil, map[string]string{
		".condarc":              "auto_activate: false\n",
		".mambarc":              "channels: [https://near.example/main]\n",
		".config/conda/condarc": "channels: [https://far.example/main]\n",
		".config/gem/gemrc":     ":sources: [https://gems.example]\n",
	}).Mirrors()
	if got := strings.Join(strings.Fields(m.file("conda")), " "); got != "channels: - https://near.example/main - https://far.example/main" {
		t.Errorf("conda has %s", got)
	}
	if got := m.file("RubyGems"); !strings.Contains(got, "gems.example") {
		t.Errorf("RubyGems has %s", got)
	}
}

func TestACondaInstallationsSettingsJoinTheUsers(t *testing.T) {
	op := operator(t, nil, map[string]string{
		"forge/.condarc":           "channels: [corp, shared]\nchannel_alias: https://ana:SECRET@corp.example #!final\n",
		"forge/condarc.d/more.yml": "custom_channels: {a: https://a.example}\n",
		".condarc":                 "channels: [shared, mine]\nchannel_alias: https://other.example\ncustom_channels: {b: https://b.example}\n",
	})
	op.Find = func(name string) string { return map[string]string{"conda": op.Home + "/forge/condabin/conda"}[name] }
	const want = "channel_alias: https://corp.example channels: - shared - mine - corp custom_channels: a: https://a.example b: https://b.example"
	if got := strings.Join(strings.Fields(op.Mirrors().file("conda")), " "); got != want {
		t.Errorf("conda has %s, want %s", got, want)
	}
}

func TestVariablesOfCondaAndBundlerAreCarriedOrRefused(t *testing.T) {
	m := operator(t, map[string]string{
		"CONDA_CHANNELS": "https://a.example/t/SECRET/main, conda-forge,https://conda.anaconda.org/bio", "CONDA_TOKEN": "SECRET",
		"CONDA_DEFAULT_CHANNELS":                "https://b.example/${CONDA_TOKEN}",
		"BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/": "https://ana:SECRET@gems.example", "BUNDLE_GEMS__EXAMPLE": "ana:SECRET",
	}, nil).Mirrors()
	for _, want := range []string{
		"CONDA_CHANNELS=https://a.example/main,conda-forge,https://conda.anaconda.org/bio", "BUNDLE_MIRROR__HTTPS://RUBYGEMS__ORG/=https://gems.example",
	} {
		if !slices.Contains(m.Environ, want) || strings.Contains(strings.Join(m.Environ, " "), "SECRET") {
			t.Errorf("want %s and no secret in %q", want, m.Environ)
		}
	}
	if len(m.Sources) != 2 || len(m.Unusable) != 1 || m.Unusable[0].Variable != "CONDA_DEFAULT_CHANNELS" {
		t.Errorf("the mirrors are %v, and unusable is %v", m.Sources, m.Unusable)
	}
}
