package creds

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds/transcript"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
)

var providers = [...]*Provider{
	&claude,
	&codex,
	&gemini,
	&grok,
	&agy,
}

// A Provider describes one agent CLI. Callers must not change it.
type Provider struct {
	// Name is what --provider takes, and the name of the CLI's program.
	Name string
	// Dir is the CLI's directory, relative to HOME. Unless the operator's
	// environment redirects it, it holds the login.
	Dir string
	// AuthFile is the name of the login in Dir.
	AuthFile string
	// Transcripts is the directory, relative to HOME, under which the CLI
	// writes its conversations as *.jsonl files.
	Transcripts string
	// History is nil if the conversations there cannot be told from other files.
	History *History
	// Render returns what a line of a transcript adds to the conversation, as text
	// that is safe on a terminal, or "". It is nil if the format is not known.
	Render func(line []byte) string
	// Event returns what such a line says that the agent did and used. It may be nil.
	Event func(line []byte) transcript.Event
	// CAVariable names the variable that gives the CLI a file of extra
	// certificate authorities to trust, or is empty.
	CAVariable string
	// BrokeredAPI returns where the broker may send a login's token. It is nil if
	// the CLI does not work through the broker.
	BrokeredAPI func(Login) API
	// AskingFile, if set, returns an auth file with which the CLI asks url for its
	// token. It is for a CLI that would not notice a lease being renewed.
	AskingFile func(url string) []byte
	Hosts      Hosts
	// ProjectFiles are the settings that the CLI reads from a project.
	ProjectFiles []ProjectFile
	// SignIn is how the operator gets a login. It puts `command` before the CLI,
	// whose bare name may be an alias that starts a jail.
	SignIn string
	// Refresh is how the CLI renews the login on the host. Without it, a jail
	// gets a private copy of the login and renews that itself, which is safe only
	// where using a refresh token does not spend it.
	Refresh *Refresh
	// CredentialDirs are directories in HOME in which the CLI may leave a credential,
	// and which stay in memory even in a kept HOME. ConversationDirs lie within those,
	// and are kept.
	CredentialDirs, ConversationDirs []string
	// PrefixParts are what the CLI needs from beside its bin directory. WrapperDir is
	// a directory in HOME where it installs itself behind a wrapper script.
	PrefixParts []string
	WrapperDir  string
	// Cell is nil if the CLI cannot run as a cell.
	Cell *CellSupport

	// moreHosts returns the hosts that a jail's environment makes the CLI need.
	moreHosts func(env []string) []string
	// parse reads an auth file.
	parse func(data []byte) (Login, error)
	// standIn returns a lease like the given one, but for a made-up token. It is
	// nil where the broker is not supported.
	standIn func(lease []byte, secret string) (Login, error)
	// keys are the variables that the CLI uses instead of a login, and fallbackKeys
	// those that it uses only when there is none.
	keys, fallbackKeys []string
	// keyFile returns the auth file for a CLI that wants its API key in one.
	keyFile func(key string) []byte
	// storedKey returns, as NAME=VALUE, a key kept outside the auth file, or "".
	storedKey func(Operator, Paths) string
	// startup returns what the CLI needs to start in an empty HOME.
	startup func(Launch) (Startup, error)
	// ignoreProject adds whatever keeps a repository's settings from taking
	// effect. It is nil where that cannot be promised.
	ignoreProject func(Launch, *Startup) error
	// setup lists the operator's additions, given the CLI's directory and those by
	// which it may know the project.
	setup func(op Operator, dir string, project []string) Setup
	// oneShot are the flags and subcommands that make the CLI do one task and exit.
	// valuedFlags take a value, which is then no subcommand.
	oneShot, valuedFlags []string
	// selfChanging are the subcommands that change the CLI's login, settings or installation.
	selfChanging []string
	// redirects move the operator's files. A later one wins.
	redirects []redirect
	// secretFiles are files in HOME, outside Dir, that can hold secrets.
	secretFiles []string
	// variables are patterns for the names that choose the CLI's account,
	// server or settings.
	variables []string
}

// Refresh describes a command of the CLI that renews a token with less than five
// minutes left, waits for the answer however slow, and calls no model.
type Refresh struct {
	Args, Env []string
	// SettingsVariable, if set, moves all of the CLI's files but the login. The
	// refresh points it at an empty directory.
	SettingsVariable string
	// Endpoint is where the CLI sends its refresh token.
	Endpoint string
	// Erases says that the CLI erases a login whose refresh is rejected. Other CLIs
	// show no sign of it.
	Erases bool
	// KeepsLinks says that the CLI writes through a link at its auth file.
	KeepsLinks bool
}

// Hosts are the names that a CLI connects to, all on port 443.
type Hosts struct {
	// API hosts receive the login's token.
	API []string
	// Other hosts are needed too, with an API key or to start up.
	Other []string
	// Telemetry hosts are tried, and the CLI works when they are refused.
	Telemetry []string
}

// Needed returns every host that the CLI cannot work without.
func (h Hosts) Needed() []string { return slices.Concat(h.API, h.Other) }

// All returns every provider.
func All() []*Provider { return slices.Clone(providers[:]) }

// Installations returns every provider's PrefixParts and WrapperDir. A jail can run
// any CLI, and not only that of its own provider.
func Installations() (prefixParts, wrapperDirs []string) {
	for _, p := range providers {
		prefixParts = append(prefixParts, p.PrefixParts...)
		if p.WrapperDir != "" {
			wrapperDirs = append(wrapperDirs, p.WrapperDir)
		}
	}
	return prefixParts, wrapperDirs
}

// Names returns the providers' names. The first serves as the example in messages.
func Names() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.Name
	}
	return names
}

// Find returns the provider called name.
func Find(name string) (*Provider, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return providers[i], nil
	}
	return nil, hint.With(fmt.Errorf("there is no provider %q", name), "choose one of "+strings.Join(Names(), ", "))
}

// ForCommand returns the provider whose CLI command names, or nil.
func ForCommand(command string) *Provider {
	for _, p := range providers {
		if p.Name == filepath.Base(command) {
			return p
		}
	}
	return nil
}
