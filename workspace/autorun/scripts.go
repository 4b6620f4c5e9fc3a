package autorun

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/cmdline"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

// Scripts calls visit once for each hook among commands, and for each visible
// script that a command or such a file names, at any depth. It looks for more in what visit returns.
func Scripts(commands []preflight.Command, visible func(path string) bool, visit func(path string) []byte) {
	ScriptsAmong(commands, Mode, visible, visit)
}

// ScriptsAmong is Scripts for files that are yet to be written. mode answers as Mode will then.
func ScriptsAmong(commands []preflight.Command, mode func(path string) uint32, visible func(path string) bool, visit func(path string) []byte) {
	seen, followed := map[preflight.Command]bool{}, map[preflight.Command]bool{}
	for queue := slices.Clone(commands); len(queue) > 0; queue = queue[1:] {
		c := queue[0]
		if seen[c] {
			continue
		}
		seen[c] = true
		text := c.Line
		if c.Hook != "" {
			text = string(visit(c.Hook))
			// Links can give a script endless names, so it is followed under just one of those.
			if dir, err := filepath.EvalSymlinks(filepath.Dir(c.Hook)); err == nil && dir != filepath.Dir(c.Hook) {
				target := preflight.Command{Dir: c.Dir, Hook: filepath.Join(dir, filepath.Base(c.Hook))}
				if followed[target] {
					continue
				}
				followed[target] = true
			}
		}
		for _, path := range named(c, text, mode) {
			if visible(path) {
				queue = append(queue, preflight.Command{Dir: c.Dir, Hook: path})
			}
		}
	}
}

// named guesses which files the shell text of c runs.
func named(c preflight.Command, text string, mode func(path string) uint32) (paths []string) {
	if strings.Contains(text, "\x00") {
		return nil // a compiled program
	}
	dirs := []string{c.Dir}
	if c.Hook != "" {
		dirs = append(dirs, filepath.Dir(c.Hook))
		if filepath.Base(dirs[1]) == "_" { // husky's stubs run their namesakes one level up
			paths = append(paths, filepath.Join(dirs[1], "..", filepath.Base(c.Hook)))
		}
	}
	if strings.Contains(text, "lefthook") {
		for _, name := range []string{"lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook-local.yml"} {
			paths = append(paths, filepath.Join(c.Dir, name))
		}
	}
	if strings.Contains(text, "use flake") || strings.Contains(text, "use nix") { // direnv runs their shellHook
		paths = append(paths, filepath.Join(c.Dir, "flake.nix"), filepath.Join(c.Dir, "shell.nix"))
	}
	tried := map[string]bool{}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		interpreted := false
		for word := range strings.FieldsFuncSeq(line, endsWord) {
			for _, path := range candidates(word, dirs) {
				if (interpreted || !tried[path]) && isScript(path, mode(path), interpreted) {
					paths = append(paths, path)
				}
				tried[path] = true
			}
			interpreted = isInterpreter(word) || interpreted && precedesScript(word)
		}
	}
	return paths
}

func endsWord(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;|&()<>{}[],=!", r) }

// precedesScript reports whether word may stand between an interpreter and its
// script, as an option, a variable or a substitution does.
func precedesScript(word string) bool {
	return word[0] == '-' && word != "-m" || word[0] == '$' && !strings.Contains(word, "/")
}

// candidates takes whatever is computed at the start of a path for one of dirs.
func candidates(word string, dirs []string) (paths []string) {
	if filepath.IsAbs(word) {
		paths = append(paths, filepath.Clean(word))
	} else if word[0] == '$' {
		_, word, _ = strings.Cut(word, "/")
	}
	for _, dir := range dirs {
		paths = append(paths, filepath.Join(dir, word))
	}
	return paths
}

func isInterpreter(word string) bool {
	switch word {
	case ".", "source", "source_env", "source_env_if_exists": // the last two are direnv's
		return true
	}
	return cmdline.IsInterpreter(word)
}

// Mode returns that of the regular file to which path leads, or 0.
func Mode(path string) uint32 {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFREG {
		return 0
	}
	return st.Mode
}

func isScript(path string, mode uint32, interpreted bool) bool {
	if mode == 0 {
		return false
	}
	return interpreted || mode&0o111 != 0 || strings.HasSuffix(path, ".sh") ||
		strings.HasSuffix(path, "/.pre-commit-config.yaml") || strings.HasSuffix(filepath.Dir(path), "/_")
}
