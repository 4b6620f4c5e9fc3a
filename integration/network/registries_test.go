package network

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

// A registry serves one small package, which prints greeting.
type registry struct {
	files     map[string]string
	archive   string // the path of the package itself
	downloads atomic.Int32
	logins    atomic.Int32
}

const greeting = "hello from the registry"

func (r *registry) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, ok := r.files[req.URL.Path]
	if req.Header.Get("Authorization") != "" {
		r.logins.Add(1)
	}
	switch {
	case !ok:
		http.NotFound(w, req)
		return
	case req.URL.Path == r.archive:
		r.downloads.Add(1)
		w.Header().Set("Cache-Control", "public, max-age=86400")
	case strings.HasPrefix(body, "{"):
		w.Header().Set("Content-Type", "application/json")
	case strings.HasPrefix(body, "<"):
		w.Header().Set("Content-Type", "text/html")
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	fmt.Fprint(w, body)
}

func goRegistry() *registry {
	const at, mod = "/example.com/hello/@v/", "module example.com/hello\n"
	r := &registry{archive: at + "v1.0.0.zip", files: map[string]string{at + "list": "v1.0.0\n"}}
	r.files[at+"v1.0.0.info"] = `{"Version":"v1.0.0"}`
	r.files[at+"v1.0.0.mod"] = mod
	r.files[r.archive] = zipOf("example.com/hello@v1.0.0/", "go.mod", mod, "hello.go", "package hello\nconst Text = \""+greeting+"\"\n")
	return r
}

func npmRegistry(base string) *registry {
	const archive = "/hello/-/hello-1.0.0.tgz"
	tarball := tarOf("package/", "package.json", `{"name":"hello","version":"1.0.0"}`, "index.js", "console.log('"+greeting+"')")
	return &registry{archive: archive, files: map[string]string{
		archive: tarball,
		"/hello": fmt.Sprintf(`{"name":"hello","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"hello","version":"1.0.0",`+
			`"dist":{"tarball":%q,"shasum":"%x"}}}}`, base+archive, sha1.Sum([]byte(tarball))),
	}}
}

func pipRegistry() *registry {
	const archive, info = "/hello-1.0-py3-none-any.whl", "hello-1.0.dist-info/"
	return &registry{archive: archive, files: map[string]string{
		"/simple/hello/": `<!DOCTYPE html><a href="` + archive + `">` + archive[1:] + `</a>`,
		archive: zipOf("", "hello.py", "print('"+greeting+"')", info+"METADATA", "Metadata-Version: 2.1\nName: hello\nVersion: 1.0\n",
			info+"WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n", info+"RECORD", ""),
	}}
}

func cargoRegistry(base string) *registry {
	const archive = "/crates/hello/1.0.0/download"
	crate := tarOf("hello-1.0.0/", "Cargo.toml", "[package]\nname = 'hello'\nversion = '1.0.0'\n", "src/lib.rs", `pub const TEXT: &str = "`+greeting+`";`)
	return &registry{archive: archive, files: map[string]string{
		archive:        crate,
		"/config.json": `{"dl":"` + base + `/crates"}`,
		"/he/ll/hello": fmt.Sprintf(`{"name":"hello","vers":"1.0.0","deps":[],"features":{},"yanked":false,"cksum":"%x"}`, sha256.Sum256([]byte(crate))),
	}}
}

// zipOf and tarOf take names and contents in turn. Writes to memory cannot fail.
func zipOf(prefix string, files ...string) string {
	var buf bytes.Buffer
	z := zip.NewWriter(&buf)
	for i := 0; i < len(files); i += 2 {
		f, _ := z.Create(prefix + files[i])
		fmt.Fprint(f, files[i+1])
	}
	z.Close()
	return buf.String()
}

func tarOf(prefix string, files ...string) string {
	var buf bytes.Buffer
	z := gzip.NewWriter(&buf)
	archive := tar.NewWriter(z)
	for i := 0; i < len(files); i += 2 {
		_ = archive.WriteHeader(&tar.Header{Name: prefix + files[i], Mode: 0o644, Size: int64(len(files[i+1]))})
		fmt.Fprint(archive, files[i+1])
	}
	archive.Close()
	z.Close()
	return buf.String()
}
