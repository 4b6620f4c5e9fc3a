package network

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAPlainMirrorServesOnlyDownloads(t *testing.T) {
	op, w := inWorld(t)
	var changes atomic.Int32
	registry := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet && r.URL.Path != "/index/git-upload-pack" || r.Header.Get("Upgrade") != "" {
			changes.Add(1)
		}
		fmt.Fprintln(w, "served as", r.Host)
	})
	l, port := onHost(t)
	serve(t, l, registry)
	w.site("mirror.example.com", registry)
	w.name("mirror.example.com", privateIP)
	for _, c := range []struct{ host, curl, grant string }{
		{"localhost:" + port, "curl -sS ", "--allow-port=" + port},
		{"127.0.0.1:" + port, "curl -sS ", "--allow-port=" + port},
		{"mirror.example.com", "curl -sS ", "--allow-host=mirror.example.com"},
		{"mirror.example.com", "curl -sS --proxytunnel ", "--allow-host=mirror.example.com"},
	} {
		op.Setenv("PIP_INDEX_URL=http://" + c.host)
		served, publish := "served as "+c.host+"\n", c.curl+"-X PUT -d evil $PIP_INDEX_URL/hello"
		run(op, c.curl+"$PIP_INDEX_URL/hello; "+c.curl+"-d want $PIP_INDEX_URL/index/git-upload-pack").Exactly(served + served)
		run(op, c.curl+"-H 'Host: admin.example.com' $PIP_INDEX_URL").Want(0, "served as").Without("admin")
		// The second request of each pair comes on the connection of the first.
		for _, change := range []string{"-X PUT -d evil", "-X DELETE", "-d evil", "-H Connection:Upgrade -H Upgrade:tcp"} {
			run(op, c.curl+"$PIP_INDEX_URL --next "+strings.TrimPrefix(c.curl, "curl")+change+" $PIP_INDEX_URL/hello").
				Want(0, served, "swarph-jail: refused", "was refused")
		}
		run(op, c.curl+"$PIP_INDEX_URL; true", "--net", "provider").Want(0).Without("served")
		op.Jail("why", "http://"+c.host).Want(0, "downloads from your package mirror")
		if n := changes.Load(); n != 0 {
			t.Fatalf("%d changes reached %s", n, c.host)
		}
		run(op, publish, c.grant).Exactly(served)
		changes.Store(0)
	}
}

func TestNpmInstallsFromAMirrorOnTheLoopback(t *testing.T) {
	op, _ := inWorld(t)
	op.Need("npm", "node")
	l, port := onHost(t)
	r := npmRegistry("http://localhost:" + port)
	serve(t, l, r)
	op.Write("package.json", "{}")
	op.Write("~/.npmrc", "registry=http://localhost:"+port+"/\n")
	fetchesOnce(op, r, "rm -rf node_modules && npm install hello && node -r hello -e 0")
}

func TestAMirrorThatAJailCouldHaveChosenOpensNothing(t *testing.T) {
	op, w := inWorld(t)
	w.name("inner.example.com", privateIP)
	const fetch, choice = "curl -sS https://inner.example.com", "registry=https://inner.example.com\n"
	op.Write("~/.npmrc", choice)
	run(op, fetch).Exactly("reached " + privateIP + "\n")

	op.Write("npmrc", choice)
	op.Sh("ln -sf project/npmrc ~/.npmrc").Want(0)
	run(op, fetch).Want(56, "--allow-host inner.example.com:443")
	run(op, fetch, "--workspace", op.Mkdir("~/other")).Want(56, "--allow-host inner.example.com:443")

	op.Setenv("PIP_INDEX_URL=http://" + linkLocalIP)
	run(op, "curl -sS $PIP_INDEX_URL").Want(0, "link-local").Without("reached")
}

func TestPrivateModulesNamesStayPrivateWhateverEnvSets(t *testing.T) {
	op, w := inWorld(t)
	goProject(op)
	var asked atomic.Int32
	w.site("proxy.example.com", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { asked.Add(1); http.NotFound(w, r) }))
	op.Mkdir("~/go/pkg/mod/cache/download")
	op.Setenv("GOPROXY=https://proxy.example.com", "GOPRIVATE=corp.example.com")
	run(op, "go mod download corp.example.com/plans@v1.0.0").Want(1, "outside the jail")
	run(op, "go mod download corp.example.com/plans@v1.0.0", "--env", "GOPROXY=https://proxy.example.com").Want(1)
	run(op, "go mod download team.example.com/plans@v1.0.0", "--env", "GOPRIVATE=team.example.com").Want(1)
	if n := asked.Load(); n != 0 {
		t.Errorf("the public proxy was asked %d times", n)
	}
	if run(op, "go mod download team.example.com/plans@v1.0.0").Want(1); asked.Load() == 0 {
		t.Error("the public proxy was not asked for a public module")
	}
}
