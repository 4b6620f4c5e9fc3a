package jail

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// The machine's own toolchains, wherever they are installed.
func TestToolchains(t *testing.T) {
	for program, script := range map[string]string{
		"go":      `printf 'package main\nfunc main() { println(6 * 7) }' >main.go && go run main.go`,
		"node":    `node -p '6 * 7' && npm --version`,
		"python3": `python3 -c 'import json, sqlite3, ssl; print(6 * 7)'`,
		"cargo":   `cargo init -q --vcs none --name answer && echo 'fn main() { println!("{}", 6 * 7) }' >src/main.rs && cargo run -q --offline`,
		"git":     `git init -q && git commit -q --allow-empty -m 42 && git log --format=%s`,
	} {
		t.Run(program, func(t *testing.T) {
			rig.Need(t, program)
			op := rig.User(t)
			if os.Getuid() == 0 { // they may lie in root's home
				op = rig.Root(t)
			}
			op.Setenv("PATH=" + os.Getenv("PATH"))
			op.Setenv("RUSTUP_HOME=" + os.Getenv("RUSTUP_HOME"))
			op.Jail("run", "--no-guard", "sh", "-c", script).Want(0, "42")
		})
	}
}

// copyProgram installs a real program at path.
func copyProgram(op *rig.Operator, from, path string) {
	op.Mkdir(filepath.Dir(op.Path(path)))
	op.Sh("cp -L " + from + " " + op.Path(path)).Want(0)
}

func TestNodeUnderNvm(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Need("node")
		const prefix = "~/.nvm/versions/node/v20"
		copyProgram(op, "$(command -v node)", prefix+"/bin/node")
		op.Write(prefix+"/lib/node_modules/@scope/tool/cli.js", "#!/usr/bin/env node\nconsole.log(require('sibling'), process.execPath)")
		op.Write(prefix+"/lib/node_modules/sibling/index.js", "module.exports = 42")
		op.Sh("ln -s ../lib/node_modules/@scope/tool/cli.js " + prefix + "/bin/tool").Want(0)
		op.AddPath(prefix + "/bin")
		op.Jail("run", "sh", "-c", "tool").Exactly("42 " + op.Path(prefix+"/bin/node") + "\n")
		steal(op, "cat "+op.Write(prefix+"/etc/npmrc", secret))
	})
}

func TestNativeInstallsBesideALogin(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		copyProgram(op, "/bin/sh", "~/.codex/packages/standalone/releases/1/bin/codex")
		copyProgram(op, "/bin/sh", "~/.grok/downloads/grok-linux")
		copyProgram(op, "/bin/sh", "~/.local/share/claude/versions/2")
		op.Sh(`cd; mkdir .local/bin .grok/bin; ln -s releases/1 .codex/packages/standalone/current; ln -s ../downloads/grok-linux .grok/bin/grok
			ln -s ~/.codex/packages/standalone/current/bin/codex ~/.local/share/claude/versions/2 .local/bin; mv .local/bin/2 .local/bin/claude`).Exactly("")
		op.AddPath("~/.local/bin")
		op.AddPath("~/.grok/bin")
		var secrets []string
		for _, file := range []string{".codex/auth.json", ".grok/auth.json", ".local/share/keyrings/login", ".local/share/claude/notes"} {
			secrets = append(secrets, op.Write("~/"+file, secret))
		}
		for _, cli := range []string{"claude", "codex", "grok"} {
			op.Jail("run", "--creds", "none", cli, "-c", "cat "+strings.Join(secrets, " ")+"; echo ran").Want(0, "ran").Without(secret)
		}
	})
}

func TestPathBringsInProgramsAlone(t *testing.T) {
	rig.EachOperator(t, func(t *testing.T, op *rig.Operator) {
		for _, dir := range []string{"~/bin", "~/tools", "~/.cargo/bin"} {
			op.Write(dir+"/from-"+filepath.Base(op.Path(dir)), "#!/bin/sh\necho works\n")
			op.AddPath(dir)
		}
		op.AddPath(op.Home)
		op.AddPath(op.Dir)
		op.AddPath("/")
		op.Write("~/git", "#!/bin/sh\necho works\n")
		op.Jail("run", "sh", "-c", "from-bin; from-tools; git").Exactly("works\nworks\nworks\n")

		rig.Check(t, os.Chmod(op.Write("~/bin/backup", "#!/bin/sh\n# "+secret), 0o700))
		op.Write("~/backup", "#!/bin/sh\n# "+secret)
		op.Write("~/bin/.envrc", "#!/bin/sh\n# "+secret)
		op.Sh("ln -s ../.netrc ~/tools/link").Want(0)
		for _, file := range []string{"bin/token.txt", "bin/keys/id", "tools/.env", ".cargo/credentials.toml", ".netrc", "lib/secrets.sh"} {
			op.Write("~/"+file, secret)
		}
		steal(op, "grep -R planted "+op.Dir+" --exclude-dir=project")
	})
}

func TestAVirtualEnvironmentFindsItsPython(t *testing.T) {
	op := rig.User(t)
	copyProgram(op, "/bin/sh", "~/.local/share/uv/python/3.13/bin/python3.13")
	library := op.Write("~/.local/share/uv/python/3.13/lib/python3.13/os.py", "library\n")
	op.Sh("mkdir -p .venv/bin; ln -s ~/.local/share/uv/python/3.13/bin/python3.13 .venv/bin/python; ln -s python .venv/bin/python3").Exactly("")
	op.AddPath(".venv/bin")
	op.Jail("run", "sh", "-c", "python3 -c 'cat "+library+"'").Exactly("library\n")
}

func TestPipsUserPackages(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.Need("python3")
		site := strings.TrimSpace(op.Sh("python3 -c 'import site; print(site.getusersitepackages())'").Want(0).Stdout)
		op.Write(site+"/tool.py", "answer = 42\n")
		op.Write("~/.local/bin/tool", "#!/usr/bin/env python3\nimport os, site, tool\nprint(tool.answer, os.access(site.getusersitepackages(), os.W_OK))\n")
		op.AddPath("~/.local/bin")
		op.Jail("run", "sh", "-c", "tool").Exactly("42 True\n")
		steal(op, "cat "+op.Write("~/.local/share/keyrings/login", secret))
	})
}

func TestACondaEnvironment(t *testing.T) {
	op := rig.User(t)
	const prefix = "~/miniforge/envs/work"
	copyProgram(op, "/bin/sh", prefix+"/bin/python3")
	op.AddPath(prefix + "/bin")
	data := op.Write(prefix+"/share/proj/data", "a package's data\n")
	steal(op, "cat "+op.Write(prefix+"/etc/conda/activate.d/keys.sh", secret))
	op.Jail("run", "cat", data).Want(1) // any other prefix may keep keyrings there
	state := op.Write(prefix+"/conda-meta/state", secret)
	op.Jail("run", "cat", data).Exactly("a package's data\n")
	steal(op, "cat "+state)
}

func TestAToolchainInADirectoryThatCannotBeListed(t *testing.T) {
	op := rig.User(t)
	git := op.Write("~/tools/git", "#!/bin/sh\necho ours\n")
	op.AddPath("~/tools")
	op.Sh("chmod 311 ~/tools; swarph-jail run sh -c git; chmod 755 " + filepath.Dir(git)).Exactly("ours\n")
}

func TestAProgramUnderVarTmp(t *testing.T) {
	op := rig.User(t)
	dir, err := os.MkdirTemp("/var/tmp", "swarph-jail") //nolint:usetesting // the place is the point
	rig.Check(t, err)
	t.Cleanup(func() { rig.Check(t, os.RemoveAll(dir)) })
	op.Own(dir)
	tool := op.Write(dir+"/bin/tool", "#!/bin/sh\ntouch /var/tmp/scratch && echo works\n")
	op.Jail("run", tool).Exactly("works\n")
	op.Jail("run", "--workspace", dir, "bin/tool").Exactly("works\n")
	if account, err := user.LookupId(strconv.Itoa(op.UID)); err == nil && strings.HasPrefix(account.HomeDir, "/var/") {
		return // which cannot be granted then
	}
	op.Jail("run", "--ro", "/var", "ls", "-A", "/var/tmp").Exactly("")
}

func TestHomebrew(t *testing.T) {
	op := rig.User(t)
	op.AddPath("~/brew/bin")
	for _, name := range []string{"one", "two", "three"} {
		op.Write("~/brew/Cellar/"+name+"/1.0/libexec/data", name+"\n")
		op.Write("~/brew/Cellar/"+name+"/1.0/bin/"+name, "#!/bin/sh\ncat "+op.Path("~/brew/opt/"+name+"/libexec/data")+"\n")
		op.Sh(fmt.Sprintf("cd ~/brew && mkdir -p bin opt && ln -s ../Cellar/%[1]s/1.0/bin/%[1]s bin && ln -s ../Cellar/%[1]s/1.0 opt/%[1]s", name)).Want(0)
	}
	op.Jail("run", "sh", "-c", "one; two; three").Exactly("one\ntwo\nthree\n")
	steal(op, "cat "+op.Write("~/brew/etc/service.conf", secret))
	steal(op, "cat "+op.Write("~/brew/bin/token.txt", secret)) // so bin is no longer shown whole
	op.Jail("run", "sh", "-c", "one; two; three").Exactly("one\ntwo\nthree\n")
}

func TestTheCommandIsTheFirstOnPath(t *testing.T) {
	op := rig.User(t)
	const script = "#!/bin/sh\necho $0\n"
	op.Write("~/versions/1/bin/tool", script)
	op.Sh("ln -s versions/1 ~/current").Want(0)
	op.AddPath("~/current/bin")
	op.AddPath("~/missing")
	op.Jail("run", "tool").Exactly(op.Path("~/current/bin/tool") + "\n")

	op.Jail("run", "--keep", "--name", "kept", "sh", "-c", "mkdir ~/bin && cp $(command -v tool) ~/bin").Want(0)
	op.Jail("run", "--keep", "--name", "kept", "--env", "PATH="+op.Home+"/bin:"+op.Getenv("PATH"), "tool").Exactly(op.Home + "/bin/tool\n")
	op.Write("local/tool", script)
	op.Jail("run", "--env", "PATH=local:"+op.Getenv("PATH"), "tool").Exactly("local/tool\n")
}

func TestMoreListenersThanASocketHolds(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		const listening = `:(4E|4F|50).. 0+:0000 0A ` // on one of those ports, in hexadecimal
		op.Sh("swarph-jail run $(seq -f --allow-port=%g 20001 20600) sh -c 'cat /proc/net/tcp*' | grep -cE '" + listening + "'").Exactly("600\n")
	})
}

func TestMoreMountsThanDescriptors(t *testing.T) {
	rig.EachOperator(t, func(_ *testing.T, op *rig.Operator) {
		op.AddPath("~/tools")
		for i := range 300 {
			op.Write(fmt.Sprintf("~/tools/tool%d", i), "#!/bin/sh\n")
		}
		op.Sh("ulimit -n 64 && swarph-jail run sh -c 'ls " + op.Path("~/tools") + " | wc -l'").Exactly("300\n")
	})
}
