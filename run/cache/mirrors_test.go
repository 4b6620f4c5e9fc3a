package cache

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

func operator(t *testing.T, env, files map[string]string) Operator {
	t.Helper()
	home := t.TempDir()
	for name, text := range files {
		if err := store.Replace(home+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	op := Operator{Home: home, Workspace: home + "/project", Planted: func(string) bool { return false }}
	op.Find = func(name string) string { return map[string]string{"go": home + "/goroot/bin/go"}[name] }
	for name, value := range env {
		op.Environ = append(op.Environ, name+"="+value)
	}
	return op
}

func (m Mirrors) file(tool string) string {
	if i := slices.IndexFunc(m.Files, func(f File) bool { return f.Tool == tool }); i >= 0 {
		return string(m.Files[i].Data)
	}
	return ""
}

func TestMirrorsCarryOverWithoutCredentials(t *testing.T) {
	files := map[string]string{
		".config/go/env": "GOPROXY=https://ana:SECRET@go.example/p|file:///x,go2.example,direct\nGOPRIVATE=corp.example\n",
		".npmrc": "; comment\nstrict-ssl=false\t; for now\nregistry = \"https://npm.example/?token=SECRET\"\n@corp:registry=https://u:${SECRET}@corp.example/ # ours\n" +
			"@odd:registry=https://u:1/SECRET@odd.example/\n//npm.example/:_authToken=SECRET\n",
		".config/pip/pip.conf": "[global]\nindex-url: https://ana:SECRET@pip.example/simple\nextra_index_url =\n  https://a.example/\n  https://SECRET@b.example/\n",
		".cargo/config.toml": "[source.crates-io]\nreplace-with = 'corp'\n[registries.corp]\nindex = 'sparse+https://ana:SECRET@cargo.example/'\ntoken = 'SECRET'\n" +
			"[build]\nrustc-wrapper = 'SECRET'\n",
		".config/uv/uv.toml": "publish-url = 'SECRET'\nindex-url = 'https://SECRET@old.example/'\n[[index]]\nurl = 'https://ana:SECRET@uv.example/'\ndefault = true\n",
		".m2/settings.xml": "<?xml version='1.0' encoding='ISO-8859-1'?>\n<settings xmlns='http://maven.apache.org/SETTINGS/1.0.0'><servers><server><password>SECRET</password></server></servers>\n" +
			"<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://a:${env.MY_TOKEN}@${env.HOST}/</url></mirror></mirrors></settings>",
	}
	for name, retype := range map[string]func(string) string{
		"clean":   strings.Clone,
		"windows": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	} {
		typed := map[string]string{}
		for path, text := range files {
			typed[path] = retype(text)
		}
		m := operator(t, map[string]string{"NPM_CONFIG_REGISTRY": "http://SECRET@env.example", "HOST": "maven.example", "MY_TOKEN": "SECRET",
			"UV_INDEX": "corp=https://a:SECRET@a.example/ https://b.example/"}, typed).Mirrors()
		for _, want := range []string{
			"UV_INDEX=corp=https://a.example/ https://b.example/",
			"GOPROXY=https://go.example/p|file:///x,https://go2.example,direct", "GOPRIVATE=corp.example", "npm_config_registry=http://env.example",
			"PIP_INDEX_URL=https://pip.example/simple", "PIP_EXTRA_INDEX_URL=https://a.example/ https://b.example/",
		} {
			if !slices.Contains(m.Environ, want) {
				t.Errorf("%s: no %s in %q", name, want, m.Environ)
			}
		}
		if got := m.file("npm"); got != "@corp:registry=https://corp.example/\nregistry=https://npm.example/\nstrict-ssl=false\n" {
			t.Errorf("%s: .npmrc is %q", name, got)
		}
		if got := m.file("cargo"); !strings.Contains(got, "'sparse+https://cargo.example/'") || !strings.Contains(got, "replace-with = 'corp'") {
			t.Errorf("%s: cargo's settings are %q", name, got)
		}
		if got := m.file("uv"); !strings.Contains(got, "url = 'https://uv.example/'\ndefault = true") || !strings.Contains(got, "index-url = 'https://old.example/'") {
			t.Errorf("%s: uv's settings are %q", name, got)
		}
		if got := m.file("Maven"); !strings.Contains(got, "<url>https://maven.example/</url>") {
			t.Errorf("%s: Maven's settings are %q", name, got)
		}
		if len(m.Unusable) != 1 || m.Unusable[0].Variable != "npm_config_@odd:registry" {
			t.Errorf("%s: unusable are %q", name, m.Unusable)
		}
		if all := fmt.Sprintf("%s %s %s", m.Environ, m.Files, m.Sources); strings.Contains(all, "SECRET") {
			t.Errorf("%s: a secret is in %s", name, all)
		}
	}
}

func TestModulesServesOnlyExactVersionsFromGoSum(t *testing.T) {
	const downloads = "go/pkg/mod/cache/download/"
	// What every go.sum has for golang.org/x/text v0.3.0.
	const mod, modSum = "module golang.org/x/text\n", "h1:NqM8EUOU14njkJ3fqMW+pc6Ldnwhi/IjpwHt7yyuwOQ="
	m := operator(t, map[string]string{"GOPRIVATE": "*.corp.example/Team"}, map[string]string{
		"project/go.sum":                                   "a.example/m v1.0.0 h1:right=\na.example/other v1.0.0 h1:guessed=\n",
		"project/tools/go.sum":                             "git.corp.example/Team v1.0.0/go.mod " + modSum + "\n",
		downloads + "a.example/m/@v/v1.0.0.zip":            "zip",
		downloads + "a.example/m/@v/v1.0.0.ziphash":        "h1:right=",
		downloads + "a.example/other/@v/v1.0.0.zip":        "zip",
		downloads + "a.example/other/@v/v1.0.0.mod":        "mod",
		downloads + "a.example/other/@v/v1.0.0.ziphash":    "h1:unknown=",
		downloads + "a.example/m/@v/list":                  "v1.0.0",
		downloads + "git.corp.example/!team/@v/v1.0.0.mod": mod,
		downloads + "git.corp.example/!team/@v/v1.0.0.zip": "zip",
		"go/pkg/mod/cache/@v/v1.0.0.mod":                   mod,
		"goroot/go.env":                                    "# A distribution's choice.\nGOPROXY=direct\n",
	}).Mirrors()
	if got := m.Modules.Environ("http://offer")[0]; got != "GOPROXY=http://offer,direct" {
		t.Errorf("got %s", got)
	}
	for path, want := range map[string]int{
		"/a.example/m/@v/v1.0.0.zip":              http.StatusOK,
		"/a.example/m/@v/v1.0.1.zip":              http.StatusNotFound,
		"/a.example/m/@v/list":                    http.StatusNotFound,
		"/a.example/m/@v/v1.0.0.ziphash":          http.StatusNotFound,
		"/a.example/other/@v/v1.0.0.zip":          http.StatusNotFound,
		"/a.example/other/@v/v1.0.0.mod":          http.StatusNotFound,
		"/git.corp.example/!team/@v/v1.0.0.zip":   http.StatusForbidden,
		"/a.example/":                             http.StatusNotFound,
		"/../@v/v1.0.0.mod":                       http.StatusNotFound,
		"/git.corp.example/!team/@v/v1.0.0.mod":   http.StatusOK,
		"/git.corp.example/!team/x/@v/v1.0.0.mod": http.StatusForbidden,
	} {
		w := httptest.NewRecorder()
		if m.Modules.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil)); w.Code != want {
			t.Errorf("%s: got %d, want %d", path, w.Code, want)
		}
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("[global]\nindex-url = https://u:p@a.example/?q\n  http://b.example\n")
	f.Fuzz(func(t *testing.T, text string) {
		var m Mirrors
		for key, value := range settings(text) {
			if kept := m.addSource(value, Unusable{}); key == "" || strings.ContainsAny(kept, "\r\n\x00") {
				t.Errorf("%q=%q gave %q", key, value, kept)
			}
		}
		for _, s := range m.Sources {
			if u := s.URL; u.User != nil || u.RawQuery != "" {
				t.Errorf("kept %s", u)
			}
		}
	})
}

func FuzzKeepProxies(f *testing.F) {
	f.Add("u:p@a.example/x?q|file:///b,,direct,")
	f.Fuzz(func(t *testing.T, list string) {
		var m Mirrors
		for entry := range strings.FieldsFuncSeq(m.addProxies(list, Unusable{}), func(r rune) bool { return r == ',' || r == '|' }) {
			if u, err := url.Parse(entry); err == nil && strings.HasPrefix(u.Scheme, "http") && (u.User != nil || u.RawQuery != "") {
				t.Errorf("%q gave %q", list, entry)
			}
		}
	})
}

func FuzzAnswers(f *testing.F) {
	f.Add("For variant 'site', will try loading '/a/pip.conf'\nglobal.index-url='\\nhttps://a.example'\n")
	f.Add(`{"registry": "https://a.example", "ignore-scripts": true, "userconfig": "/a"} ${A} <!-- ${`)
	f.Fuzz(func(t *testing.T, output string) {
		values, pipFiles := parsePip(output)
		_, npmFiles := parseNpm(output)
		for _, file := range append(pipFiles, npmFiles...) {
			if file[0] != '/' {
				t.Errorf("%q names the file %q", output, file)
			}
		}
		const name = "global.index-url"
		a := answer{"digest", []string{"/a=b"}, map[string]string{name: strings.ReplaceAll(values[name], "\x00", "")}}
		if back := decodeAnswer(string(a.encode())); !reflect.DeepEqual(a, back) {
			t.Errorf("%q came back as %q", a, back)
		}
		if same := expand(output, func(name string) string { return "${" + name + "}" }); same != output {
			t.Errorf("%q was expanded to %q", output, same)
		}
	})
}

func TestATokenInACloudsmithPathIsLeftOut(t *testing.T) {
	for given, want := range map[string]string{"SECRET": "basic", "basic": "basic", "public": "public"} {
		const address = "https://dl.cloudsmith.io/%s/corp/app/python/simple/"
		m := operator(t, map[string]string{"PIP_INDEX_URL": fmt.Sprintf(address, given)}, nil).Mirrors()
		if got := fmt.Sprint(m.Environ, m.Sources); !strings.Contains(got, fmt.Sprintf(address, want)) || strings.Contains(got, "SECRET") {
			t.Errorf("for %s, got %s", given, got)
		}
	}
}
