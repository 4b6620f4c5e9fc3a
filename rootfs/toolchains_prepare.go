package rootfs

import (
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
)

const maxSettings = 1 << 20 // bytes

func readSettings(file string) string {
	data, _ := hostile.ReadFile(file, maxSettings) // the tool then has its defaults
	return strings.TrimPrefix(string(data), "\ufeff")
}

// prepareRustup makes the directories without which rustup fails.
func prepareRustup(b *Builder, dir string) {
	if dir == "" {
		return
	}
	for _, name := range []string{"update-hashes", "downloads", "tmp"} {
		b.implied = append(b.implied, Entry{Kind: Dir, Path: dir + "/" + name, Why: "expected by rustup"})
	}
}

func showToolVersions(b *Builder, _ string) {
	if text := readSettings(b.inHome(".tool-versions")); text != "" {
		b.Seed(Entry{Kind: File, Path: ".tool-versions", Data: []byte(text), Why: "your choice of versions"})
	}
}

// prepareMise gives mise the operator's choice of versions, without the variables and
// tokens in the same file, and their trust in the workspace's own settings.
func prepareMise(b *Builder, dir string) {
	showToolVersions(b, dir)
	var config struct {
		Tools    map[string]any `toml:"tools"` // a version, a list of them, or a table
		Settings struct {
			VersionFiles []string `toml:"idiomatic_version_file_enable_tools,omitempty"`
		} `toml:"settings"`
	}
	const name = ".config/mise/config.toml"
	if toml.Unmarshal([]byte(readSettings(b.locate("MISE_GLOBAL_CONFIG_FILE", name))), &config) == nil && len(config.Tools) > 0 {
		for tool, choice := range config.Tools {
			config.Tools[tool] = miseVersions(choice)
		}
		data, _ := toml.Marshal(config) // strings always encode
		b.Seed(Entry{Kind: File, Path: name, Data: data, Why: "your choice of versions"})
	}
	const trusted = ".local/state/mise/trusted-configs"
	records := b.host.resolve(b.inHome(trusted)).real
	for _, record := range b.host.list(records) {
		if target := b.host.lstat(records + "/" + record).target; target != "" && place.WithinAny(target, b.granted) {
			b.Seed(Entry{Kind: Link, Path: trusted + "/" + record, Source: target, Why: "mise's record that you trust it"})
		}
	}
}

func miseVersions(choice any) (versions []string) {
	switch choice := choice.(type) {
	case string:
		return []string{choice}
	case map[string]any:
		return miseVersions(choice["version"])
	case []any:
		for _, each := range choice {
			versions = append(versions, miseVersions(each)...)
		}
	}
	return versions
}
