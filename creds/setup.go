package creds

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Setup lists what the operator and the administrator have added to a CLI: settings,
// hooks, instructions, skills, plugins and MCP servers. Its paths are the host's, and
// need not exist. Package setup brings them into a jail.
type Setup struct {
	Files []SetupFile
	// Rules are directories that every jail sees, since they restrict the agent.
	// MovedRules are more of them, by their path in the jail.
	Rules      []string
	MovedRules map[string]string
	// HookDirs are shown with any hook, Dirs only with the full set-up. So are
	// WritableDirs, which the CLI adds to, and of which each entry is shown.
	HookDirs, Dirs, WritableDirs []string
	// Instructions are Markdown files that the model reads in every conversation.
	Instructions []string
	// NoticeFile is the Markdown file, or else NoticeKey the main setting, to which
	// a jail adds its own instructions.
	NoticeFile, NoticeKey string
	// Plugins, if set, lists the installed plugins, given the table under PluginKey
	// in the main settings.
	Plugins   func(enabled map[string]any) []Plugin
	PluginKey string
	Routing   Routing
}

// A SetupFile is a settings file, in the format that its name says.
type SetupFile struct {
	Path string
	Kind SetupKind
	// As, if set, is the path in HOME of the jail's copy. Files with the same As
	// are merged, and a later one wins.
	As string
	// ReadOnly is for a file that the CLI never writes. Its copy is mounted, and so
	// leaves nothing in a kept HOME.
	ReadOnly bool
	// Minimal lists the dotted keys that a minimal set-up keeps.
	Minimal string
	// Filter, if set, returns the part of the file that a jail is to have.
	Filter func(doc map[string]any) map[string]any
	// OutrankedBy is a project's file that outranks this one in a jail, but not outside.
	OutrankedBy string
}

// SetupKind says what a SetupFile is for.
type SetupKind uint8

// The kinds of SetupFile. The operator can name another file in place of the
// MainSettings or the MCPServers.
const (
	OtherSettings SetupKind = iota
	MainSettings
	MCPServers
	ManagedSettings // the administrator's, which every jail gets whole
	PluginIndex     // a jail gets it whole, if it gets any plugin
)

// A Plugin is one that the operator has installed.
type Plugin struct {
	Name     string
	Disabled bool
	// Dir holds one version of it, which the CLI never changes in place.
	Dir string
	// Catalogue is a directory that the CLI also needs to load it, or "".
	Catalogue string
}

// BlockingEvents are the events whose hooks can stop what the agent does, in any CLI.
const BlockingEvents = "PreToolUse UserPromptSubmit BeforeTool BeforeAgent"

// blockingHookKeys are the settings that hold those hooks.
const blockingHookKeys = " hooks.PreToolUse hooks.UserPromptSubmit hooks.BeforeTool hooks.BeforeAgent "

// Setup returns where op's additions to the CLI are, for a jail whose project the CLI
// may know by any of dirs.
func (p *Provider) Setup(op Operator, dirs []string) Setup {
	return p.setup(op, p.Locate(op).Dir, dirs)
}

// Interactive reports whether args, which follow the CLI's name, start a conversation
// with a person rather than one task.
func (p *Provider) Interactive(args []string) bool {
	operands := 0
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, _, joined := strings.Cut(args[i], "=")
		isFlag := strings.HasPrefix(name, "-")
		if slices.Contains(p.oneShot, name) && (isFlag || operands == 0) {
			return false
		}
		if !isFlag {
			operands++
		} else if !joined && slices.Contains(p.valuedFlags, name) {
			i++
		}
	}
	return true
}

// SelfChanging returns the subcommand at the start of args, if that changes the
// CLI's login, settings or installation, or else "".
func (p *Provider) SelfChanging(args []string) string {
	for _, subcommand := range p.selfChanging {
		words := strings.Fields(subcommand)
		if len(args) >= len(words) && slices.Equal(args[:len(words)], words) && !slices.Equal(args[len(words):], []string{"status"}) {
			return subcommand
		}
	}
	return ""
}

// FormatOf returns the format of the settings file at path.
func FormatOf(path string) Format {
	if filepath.Ext(path) == ".toml" {
		return TOML
	}
	return JSON
}

// filesIn returns a copy of like for each file in dir whose name ends in suffix.
func filesIn(dir, suffix string, like SetupFile) []SetupFile {
	entries, _ := os.ReadDir(dir) // there is seldom such a directory
	var files []SetupFile
	for _, e := range entries {
		if !e.IsDir() && e.Name()[0] != '.' && strings.HasSuffix(e.Name(), suffix) {
			like.Path = filepath.Join(dir, e.Name())
			files = append(files, like)
		}
	}
	return files
}
