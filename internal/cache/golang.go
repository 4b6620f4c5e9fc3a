package cache

import (
	"cmp"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

const defaultGoProxy = "https://proxy.golang.org,direct"

func (m *Mirrors) readGo(op Operator) {
	envFile := op.path("GOENV", op.configDir()+"/go/env")
	file := settings(readText(envFile))
	get := func(name string) string { return cmp.Or(op.Getenv(name), file[name]) }

	var goProxy string
	for list, from := op.setting("GOPROXY", file["GOPROXY"], envFile); list != ""; {
		end := strings.IndexAny(list+",", ",|")
		entry, separator := strings.TrimSpace(list[:end]), (list + ",")[end:end+1]
		list = list[min(end+1, len(list)):]
		if entry != "direct" && entry != "off" {
			if !strings.Contains(entry, "://") {
				entry = "https://" + entry
			}
			entry = m.keep(entry, from)
		}
		if entry != "" {
			goProxy += entry + separator
		}
	}
	goProxy = strings.TrimRight(goProxy, ",|")
	m.set("GOPROXY", goProxy)
	sumDB, from := op.setting("GOSUMDB", file["GOSUMDB"], envFile)
	if key, address, ok := strings.Cut(sumDB, " "); ok {
		m.set("GOSUMDB", strings.TrimSpace(key+" "+m.keep(address, from)))
	} else if !strings.Contains(key, "@") {
		m.set("GOSUMDB", key)
	}
	for _, name := range []string{"GOPRIVATE", "GONOPROXY", "GONOSUMDB"} {
		m.set(name, get(name))
	}

	gopath, _, _ := strings.Cut(get("GOPATH"), ":")
	downloads := cmp.Or(get("GOMODCACHE"), cmp.Or(gopath, op.Home+"/go")+"/pkg/mod") + "/cache/download"
	if _, err := os.Stat(downloads); err == nil && filepath.IsAbs(downloads) {
		m.Modules = &Modules{downloads, cmp.Or(get("GONOPROXY"), get("GOPRIVATE")), cmp.Or(goProxy, defaultGoProxy)}
	}
}

// Modules serves the operator's Go module cache as a module proxy that knows
// exact versions only. Mounted and named as a file:// proxy, the cache would
// also answer for @latest, with whatever the operator last downloaded.
type Modules struct {
	dir      string
	private  string // GONOPROXY
	upstream string // GOPROXY
}

// Environ has go ask at address first. It overrides Mirrors.Environ.
func (s *Modules) Environ(address string) []string {
	environ := []string{"GOPROXY=" + address + "," + s.upstream}
	if s.private != "" { // or go would not ask for the modules that a jail cannot get elsewhere
		environ = append(environ, "GONOPROXY=none")
	}
	return environ
}

// ServeHTTP answers a request for MODULE/@v/VERSION.{info,mod,zip}.
func (s *Modules) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, "/")
	module, file, _ := strings.Cut(name, "/@")
	if strings.HasPrefix(file, "v/v") && slices.Contains([]string{".info", ".mod", ".zip"}, path.Ext(file)) {
		if f, err := s.open(name); err == nil {
			defer f.Close()
			w.Header().Set("Content-Type", "application/octet-stream")
			http.ServeContent(w, r, "", time.Time{}, f)
			return
		}
	}
	if s.isPrivate(module) { // after a 404, go would tell the next proxy its name
		http.Error(w, "swarph-jail: this private module is not in the operator's cache: run `go mod download` outside the jail, "+
			"or pass --env GONOPROXY=PATTERN to fetch it directly", http.StatusForbidden)
		return
	}
	http.NotFound(w, r)
}

func (s *Modules) open(name string) (*os.File, error) {
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return hostile.OpenIn(root, name)
}

// isPrivate matches as go does: each pattern against as many leading elements.
func (s *Modules) isPrivate(escaped string) bool {
	elements := strings.Split(strings.ReplaceAll(escaped, "!", ""), "/") // !a stands for A
	for pattern := range strings.SplitSeq(strings.ToLower(s.private), ",") {
		pattern = strings.TrimSuffix(pattern, "/")
		n := min(strings.Count(pattern, "/")+1, len(elements))
		if ok, _ := path.Match(pattern, strings.Join(elements[:n], "/")); ok {
			return true
		}
	}
	return false
}
