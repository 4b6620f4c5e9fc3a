package toolchains

import (
	"path"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

func TestAnEditOfAPackageStaysOutOfPnpmsStore(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Need("node")
		op.AddPath(installed(op, "js/node_modules/.bin"))
		op.Write("package.json", "{}")
		op.Write("pnpm-workspace.yaml", "updateNotifier: false\npackageImportMethod: hardlink\n")
		for _, name := range []string{"six", "seven"} { // the second comes after a jail has run
			op.Write("package/package.json", `{"name": "`+name+`", "version": "1.0.0"}`)
			op.Write("package/index.js", "module.exports = '"+name+"'\n")
			op.Sh("tar czf " + name + ".tgz package && rm -r package && pnpm add --offline ./" + name + ".tgz").Want(0)
			edit := func(word string) string { return "echo // " + word + " >>node_modules/" + name + "/index.js" }
			op.Sh(edit("outside-"+name) + ` && grep -r outside-` + name + ` "$(pnpm store path)"`).Want(0)
			jailed(op, edit("inside")+` && node -p 'require("`+name+`")'`).Exactly(name + "\n")
			op.Sh(`grep -r inside "$(pnpm store path)"`).Want(1)
			op.Sh("grep inside node_modules/" + name + "/index.js").Want(0)
		}
	})
}

func TestAnEditOfAPackageStaysOutOfUvsCache(t *testing.T) {
	op := rig.User(t)
	op.Need("python3")
	install(op, "uv", "~/.local")
	op.Write("wheel/six.py", "print(6)\n")
	op.Write("wheel/six-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: six\nVersion: 1\n")
	op.Write("wheel/six-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
	op.Write("wheel/six-1.dist-info/RECORD", "six.py,,\n")
	op.Sh("cd wheel && python3 -m zipfile -c ../six-1-py3-none-any.whl *").Want(0)
	op.Sh("uv venv --offline && uv pip install --offline --link-mode hardlink ./six-1-*.whl").Want(0)
	const file = ".venv/lib/*/site-packages/six.py"
	jailed(op, "stat -c %h "+file, "--ro", ".venv").Exactly("2\n")
	jailed(op, "echo '# granted' | tee -a "+file, "--rw", ".venv").Want(0)
	op.Sh("grep -r granted ~/.cache/uv").Want(0)

	before := op.Sh("stat -c '%a %y' " + file).Want(0).Stdout
	jailed(op, "stat -c '%a %y' "+file).Exactly(before)
	jailed(op, "echo '# inside' | tee -a "+file+" && .venv/bin/python -m six").Exactly("# inside\n6\n")
	op.Sh("grep -r inside ~/.cache/uv/archive-*").Want(1)
}

func TestAnEditOfAPackageStaysOutOfBunsCache(t *testing.T) {
	op := rig.User(t)
	op.Need("git")
	install(op, "bun", "~/.local")
	op.Write(".gitignore", "node_modules\n")
	op.Write("apps/web/package.json", "{}")
	op.Write("apps/web/package/package.json", `{"name": "six", "version": "1.0.0"}`)
	op.Write("apps/web/package/index.js", "module.exports = 6\n")
	op.Sh("git init -q && cd apps/web && tar czf six.tgz package && rm -r package && bun add --backend hardlink ./six.tgz").Want(0)
	const file = "apps/web/node_modules/six/index.js"
	op.Sh("echo // outside >>" + file + " && grep -r outside ~/.bun/install/cache").Want(0)
	jailed(op, "echo // inside >>"+file).Want(0)
	op.Sh("grep -r inside ~/.bun/install/cache").Want(1)
	op.Sh("grep inside " + file).Want(0)
}

func TestHardLinksAreReplacedInEveryKindOfEnvironment(t *testing.T) {
	const python = "/lib/python3.12/site-packages/six.py"
	for name, c := range map[string]struct{ ignore, mark, file string }{
		"under another name":   {"env", "api/env/pyvenv.cfg", "api/env" + python},
		"that ignores itself":  {"", "env/pyvenv.cfg", "env" + python},
		"that git would show":  {"other", "env/pyvenv.cfg", "env" + python},
		"of tox":               {".tox", ".tox/py312/pyvenv.cfg", ".tox/py312" + python},
		"of pixi":              {".pixi", ".pixi/envs/default/conda-meta/history", ".pixi/envs/default/bin/python"},
		"of Deno":              {"node_modules", "node_modules/.deno/lock", "node_modules/.deno/six/index.js"},
		"of a nested checkout": {"other", "lib/sub/.git", "lib/sub/node_modules/.pnpm/six/index.js"},
	} {
		t.Run(name, func(t *testing.T) {
			op := rig.User(t)
			op.Need("git")
			op.Write("~/store", "shared\n")
			op.Sh("git init -q && mkdir -p $(dirname " + c.file + ") && ln ~/store " + c.file).Want(0)
			if path.Base(c.mark) == ".git" {
				op.Sh("git init -q " + path.Dir(c.mark)).Want(0)
			} else {
				op.Write(c.mark, "")
			}
			if op.Write(".gitignore", c.ignore); c.ignore == "" {
				op.Write("env/.gitignore", "*")
			}
			op.Sh("echo outside >>" + c.file).Want(0)
			jailed(op, "echo inside >>"+c.file).Want(0)
			op.Sh("cat ~/store " + c.file).Exactly("shared\noutside\nshared\noutside\ninside\n")
		})
	}
}
