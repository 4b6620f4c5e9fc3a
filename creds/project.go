package creds

// A ProjectFile is a file in a project from which a CLI takes settings.
type ProjectFile struct {
	// Path is relative to the directory in which the CLI is started.
	Path   string
	Format Format
	// Keys are the top-level keys that can run a program or send the token
	// elsewhere. With no Keys, the whole of a file can, but for a Dotenv file,
	// whose variables are judged by name.
	Keys []string
}

// Format is the syntax of a settings file.
type Format uint8

const (
	// JSON may have comments, which gemini allows.
	JSON Format = iota
	// TOML is version 1.
	TOML
	// Dotenv is lines of NAME=VALUE.
	Dotenv
	// Directory holds files that all count, such as hooks.
	Directory
)
