package run

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

// addPrograms shows the command and the toolchains, and protects the scripts
// that decide what this jail is granted.
func (d *draft) addPrograms(cwd string) {
	// The jail's PATH comes first, since --env may have changed it.
	d.root.Toolchains(append([]string{"PATH=" + d.getenv("PATH")}, d.operator.Environ...))
	for _, entry := range d.root.Env() {
		name, value, _ := strings.Cut(entry, "=")
		d.setenv(name, value)
	}
	command := d.args[0]
	if strings.Contains(command, "/") {
		command = d.locate(0, cwd)
	}
	d.program = d.root.Command(command)
	if i := scriptIndex(d.args); i > 0 {
		d.root.Script(d.locate(i, cwd))
	}
	if d.provider != nil {
		if d.cli = d.program; filepath.Base(command) != d.provider.Name {
			d.cli = d.root.Command(d.provider.Name)
		}
	}
	for _, name := range d.cfg.Programs {
		d.root.Command(name)
	}
	for _, path := range d.cfg.Pinned {
		d.root.Protect(path, "what decides this jail's grants")
	}
	if self, err := os.Executable(); err == nil {
		d.root.Protect(self, "swarph-jail itself")
	}
	for _, script := range launchingScripts() {
		d.root.Protect(script, "the script that launched this jail")
	}
}

// locate returns the host path of the file that argument i names. If the jail
// starts in another directory than cwd, the argument becomes that path.
func (d *draft) locate(i int, cwd string) string {
	name := d.args[i]
	if filepath.IsAbs(name) {
		return name
	}
	here, there := cwd+"/"+name, d.dir+"/"+name
	typed, err := os.Stat(here)
	if err != nil {
		return there
	}
	if found, err := os.Stat(there); err != nil || !os.SameFile(typed, found) {
		d.args[i] = filepath.Clean(here)
	}
	return here
}

// scriptIndex returns which of args is the file that an interpreter is to run,
// or 0 if args[0] is no interpreter or takes its program from elsewhere.
func scriptIndex(args []string) int {
	var inline string // the one-letter options after which no script follows
	shell := false
	switch strings.TrimRight(filepath.Base(args[0]), "0123456789.") {
	case "sh", "bash", "dash", "ash", "ksh", "zsh":
		inline, shell = "cs", true
	case "python", "node", "perl", "ruby":
		inline = "cemp"
	default:
		return 0
	}
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case arg == "" || arg == "-" || slices.Contains([]string{"--eval", "--print"}, arg):
			return 0
		case arg[0] != '-' && arg[0] != '+':
			return i
		case strings.HasPrefix(arg, "--"):
		case strings.ContainsAny(arg, inline):
			return 0
		case shell && strings.HasSuffix(strings.ToLower(arg), "o"): // -o pipefail
			i++
		}
	}
	return 0
}

// warnOfHiddenPaths points out arguments that name what the jail hides: the
// command would miss an input, or write its output where it is lost.
func (d *draft) warnOfHiddenPaths(view *rootfs.View) {
	const maxPath, maxWarnings = 4096, 5
	warned := 0
	for _, arg := range d.args[1:] {
		if strings.HasPrefix(arg, "-") {
			_, arg, _ = strings.Cut(arg, "=")
		}
		path := arg
		if strings.HasPrefix(arg, "../") && d.workspace != "" {
			path = d.dir + "/" + arg
		}
		if !filepath.IsAbs(path) || len(path) > maxPath || strings.Contains(path, "\n") {
			continue
		}
		access, rule := view.Judge(path)
		if access != rootfs.Hidden || !looksLikeFile(path) {
			continue
		}
		fix := "use a path in the workspace"
		if flag, err := view.FlagFor(path); err != nil {
			rule += ", and " + err.Error()
		} else if strings.HasPrefix(flag, "--ro") {
			fix = "pass " + flag + ", or --rw if the command writes it"
		} else if flag != "" {
			fix = "pass " + flag
		}
		d.warn(hint.With(fmt.Errorf("the jail does not see the host's %s: %s", arg, rule), fix))
		if warned++; warned == maxWarnings {
			return
		}
	}
}

// looksLikeFile tells an input, or an output yet to be written, from a prompt, a
// shell command or a slash command such as /review.
func looksLikeFile(path string) bool {
	if _, err := os.Lstat(path); err == nil {
		return true
	}
	dir := filepath.Dir(path)
	_, err := os.Stat(dir)
	return err == nil && dir != "/" && !strings.Contains(filepath.Base(path), " ")
}
