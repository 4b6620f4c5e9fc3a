package rootfs

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
)

// toolchains are the programs that are followed to wherever they are installed,
// even from a directory of the system or of the workspace.
var toolchains = []string{"go", "node", "npm", "python3", "python", "cargo", "git", "java"}

// isToolchain also knows them with a version, as in python3.12.
func isToolchain(program string) bool {
	name := strings.TrimRight(path.Base(program), "0123456789.")
	return slices.Contains(toolchains, name) || name == "rustup" || name == "ruby" || name == "bun"
}

// Toolchains shows the programs on the PATH of env, the launcher's
// environment, and what they need to run. It comes after the grants.
func (b *Builder) Toolchains(env []string) {
	b.hostEnv = env
	var listed []string
	for _, dir := range filepath.SplitList(environ.Get(env, "PATH")) {
		if !path.IsAbs(dir) {
			continue
		}
		r := b.host.resolve(dir)
		if !r.isDir() {
			continue
		}
		b.showLinks(r, "on PATH")
		if !b.once(r.real) {
			continue
		}
		// A listing answers every look-up in that directory, however long PATH is.
		if b.mayList(r) {
			if names := b.host.list(r.real); names != nil && len(names) == 0 {
				continue
			}
			listed = append(listed, r.real)
		}
		b.searchPath = append(b.searchPath, r.real)
	}
	for _, name := range toolchains {
		b.program(b.LookPath(name), implicit)
	}
	b.showRustup(b.LookPath("cargo"))
	b.showUserSite()
	for _, dir := range listed {
		b.showPrograms(dir)
	}
}

// mayList reports whether every program in the directory r is to be shown.
func (b *Builder) mayList(r resolved) bool {
	const anyoneWrites = 0o002 // as in /tmp, or on a Windows drive where every file is executable
	_, planted := b.plantable(r)
	return !planted && r.mode&anyoneWrites == 0 && !place.WithinAny(r.real, systemDirs) && !place.WithinAny(r.real, b.granted) &&
		!slices.ContainsFunc(b.homes, func(home resolved) bool { return r.same(home.node) })
}

// showPrograms shows the programs in dir that any user of the machine may run,
// and nothing that lies beside them. If nothing does, one mount is enough.
func (b *Builder) showPrograms(dir string) {
	var programs []string
	names, harmless := b.host.list(dir), 0
	for _, name := range names {
		if name[0] == '.' {
			continue
		}
		file := join(dir, name)
		switch n := b.host.peek(file); {
		case n.isLink():
			harmless++
			b.program(file, implicit)
		case name == "__pycache__": // of the programs themselves
			harmless++
		case n.isProgram() && n.isShared():
			programs = append(programs, file)
		}
	}
	if base := path.Base(dir); len(programs)+harmless == len(names) && len(names) > 0 && (base == "bin" || base == "shims") {
		programs = []string{dir}
	}
	for _, program := range programs {
		b.Show(program, "on PATH")
	}
}

// LookPath returns the first program called name on PATH, or "". It comes after
// Toolchains.
func (b *Builder) LookPath(name string) string {
	for _, dir := range b.searchPath {
		if b.host.mayHold(dir, name) && b.host.resolve(join(dir, name)).isProgram() {
			return join(dir, name)
		}
	}
	return ""
}

// Command shows the program that name starts, which is an absolute path or is
// looked up on PATH, and returns its path or "". It comes after Toolchains. The
// jail cannot change a command that is a script.
func (b *Builder) Command(name string) string {
	if !path.IsAbs(name) {
		name = b.LookPath(name)
	}
	if r := b.host.resolve(name); name != "" && r.isFile() && !b.IsBinary(r.real) {
		b.Script(name)
	}
	b.program(name, named)
	return name
}

// Script shows the file that an interpreter is to run, and protects it.
func (b *Builder) Script(name string) {
	const why = "the script being run"
	r := b.host.resolve(name)
	_, planted := b.plantable(r)
	if !r.isFile() || planted && !r.isProgram() || r.throughDescriptor() {
		return
	}
	b.show(r, why, !r.isShared())
	b.Protect(name, why)
}

// trust says who chose a program.
type trust uint8

const (
	named     trust = iota // the operator
	implicit               // PATH, or the #! line of a program on it
	forgeable              // the #! line of a file that a jail could have written
)

const elfMagic = "\x7fELF"

// IsBinary tells a compiled program from a script.
func (b *Builder) IsBinary(file string) bool {
	return strings.HasPrefix(b.host.firstLine(file), elfMagic)
}

// program shows the executable at name, its installation and its interpreter.
func (b *Builder) program(name string, who trust) {
	r := b.host.resolve(name)
	if !r.isProgram() {
		return
	}
	// A planted link may lead to a toolchain, as a virtual environment's does,
	// but not to whatever else is executable.
	_, planted := b.plantable(r)
	toolchain := isToolchain(r.real) || !planted && who != forgeable && isToolchain(name)
	if who != named && !toolchain && (planted || who == forgeable || !r.isShared()) {
		return
	}
	b.show(r, "a program on PATH", who == named && !r.isShared())
	if who != named && (place.WithinAny(r.real, systemDirs) && len(r.links) == 0 || !b.once("program "+name)) {
		return
	}
	line := b.host.firstLine(r.real)
	wholly := toolchain || who == named && strings.HasPrefix(line, elfMagic)
	for _, l := range r.links {
		if l.last && isToolchain(l.path) {
			b.showInstallation(l.path, true)
		}
	}
	b.showInstallation(r.real, wholly)

	next := implicit
	if place.WithinAny(r.real, b.writable) {
		next = forgeable
	}
	for _, interpreter := range interpreters(line) {
		if !path.IsAbs(interpreter) {
			interpreter = b.LookPath(interpreter)
		}
		b.program(interpreter, next)
	}
}

// interpreters returns the program that a #! line names and, if that is env,
// the one that env will start.
func interpreters(line string) []string {
	line, ok := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !ok || len(words) == 0 {
		return nil
	}
	if path.Base(words[0]) == "env" {
		for _, word := range words[1:] {
			if word[0] != '-' && !strings.Contains(word, "=") {
				return []string{words[0], word}
			}
		}
	}
	return words[:1]
}

func (b *Builder) once(key string) bool {
	seen := b.seen[key]
	b.seen[key] = true
	return !seen
}
