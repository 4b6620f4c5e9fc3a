package cache

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func isCondaSetting(name string) bool {
	return slices.Contains([]string{
		"channels", "default_channels", "channel_alias", "custom_channels", "custom_multichannels", "mirrored_channels",
		"channel_priority", "allowlist_channels", "denylist_channels",
	}, name)
}

// withoutCondaToken removes the login that conda takes in a channel's path.
func withoutCondaToken(address string) string { return withoutPathToken(address, "/t/") }

func pickCondaChannels(text string, clean func(string) string) ([]byte, error) {
	return pickYAML(text, func(address string) string { return clean(withoutCondaToken(address)) }, isCondaSetting)
}

// readConda gives the jail one file that says what all of the operator's do together.
func (m *Mirrors) readConda(op Operator, s sourcesFile) {
	merged, final := map[string]any{}, map[string]bool{}
	for _, file := range condaFiles(op) {
		text := readText(file)
		var one map[string]any
		_ = yaml.Unmarshal(m.pickSources(op, s, file, text), &one) // we wrote it
		for name, value := range one {
			if !final[name] {
				merged[name] = mergeConda(merged[name], value)
			}
		}
		for line := range strings.Lines(text) { // by which an administrator forbids later files to differ
			if name, rest, _ := strings.Cut(line, ":"); strings.Contains(rest, "#!final") {
				final[name] = true
			}
		}
	}
	if len(merged) > 0 {
		data, _ := yaml.Marshal(merged) // it has been decoded
		m.addFile(s.tool, s.path, data)
	}
}

// mergeConda lays one file's value over an earlier file's, as conda does.
func mergeConda(earlier, later any) any {
	switch later := later.(type) {
	case nil:
		return earlier
	case []any:
		list, _ := earlier.([]any)
		named := map[string]bool{}
		return slices.DeleteFunc(append(later, list...), func(channel any) bool {
			name, isText := channel.(string)
			repeated := isText && named[name]
			named[name] = true
			return repeated
		})
	case map[string]any:
		table, _ := earlier.(map[string]any)
		for name, value := range table {
			later[name] = mergeConda(value, later[name])
		}
	}
	return later
}

// condaFiles returns the files that conda or mamba may read, the strongest last.
func condaFiles(op Operator) (files []string) {
	var seen []string
	addDir := func(dir string) {
		if dir == "" || slices.Contains(seen, dir) {
			return
		}
		seen = append(seen, dir)
		if _, err := os.Stat(dir); err != nil {
			return
		}
		files = append(files, dir+"/.condarc", dir+"/condarc")
		files = append(files, filesIn(dir+"/condarc.d", ".yml", ".yaml")...)
		files = append(files, dir+"/.mambarc")
	}
	for _, dir := range []string{"/etc/conda", "/var/lib/conda", op.prefix("conda"), op.prefix("mamba")} {
		addDir(dir)
	}
	if program := op.path("CONDA_EXE", ""); program != "" { // conda may be only a function of the shell
		addDir(filepath.Dir(filepath.Dir(program)))
	}
	if root := op.path("MAMBA_ROOT_PREFIX", ""); root != "" {
		addDir(root)
	} else if op.Find("micromamba") != "" {
		addDir(op.Home + "/micromamba")
		addDir(op.path("XDG_DATA_HOME", op.Home+"/.local/share") + "/mamba")
	}
	addDir(op.configDir() + "/conda")
	addDir(op.Home + "/.conda")
	files = append(files, op.Home+"/.condarc", op.Home+"/.mambarc")
	addDir(op.path("CONDA_PREFIX", ""))
	return append(files, op.path("CONDARC", ""), op.path("MAMBARC", ""))
}

// readCondaVariable carries a variable such as CONDA_CHANNELS, whose value is a list with commas.
func (m *Mirrors) readCondaVariable(op Operator, variable, value string) {
	if !isCondaSetting(strings.ToLower(variable[len("CONDA_"):])) {
		return
	}
	channels := strings.Split(value, ",")
	for i, channel := range channels {
		channel = os.Expand(withoutCondaToken(strings.TrimSpace(channel)), func(name string) string { return op.variable(name, "") })
		channels[i] = m.addPrivateSource(channel, variable)
	}
	m.set(variable, strings.Join(channels, ","))
}
