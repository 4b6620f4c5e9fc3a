package run

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/internal/yamldoc"
)

const (
	settingsName    = "jail.yaml"
	settingsVersion = "1"
	maxSettings     = 1 << 20
)

// Configure lays top over the profile that it names, and that over the defaults
// in jail.yaml. If top names a user, the process first becomes that user.
func Configure(top *Layer, warn func(error)) (Config, error) {
	asked := top.Config()
	if asked.User != "" {
		if err := Become(asked.User); err != nil {
			return Config{}, err
		}
		Resume(warn) // so far, only root's runs have been looked at
	}
	c, err := LoadSettings(asked.Profile)
	if err != nil {
		return Config{}, err
	}
	top.applyTo(&c)
	c.storedCreds, c.Warn = asked.Creds == "", warn
	return c, nil
}

// LoadSettings returns the defaults in jail.yaml, with profile laid over them unless it is "".
func LoadSettings(profile string) (Config, error) {
	dirs, err := place.Find()
	if err != nil {
		return Config{}, err
	}
	path := filepath.Join(dirs.Config, settingsName)
	// A link that leads nowhere is an error: the settings may have narrowed the jail.
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		if profile != "" {
			return Config{}, hint.With(fmt.Errorf("there is no profile %q", profile), "add it under profiles in "+path)
		}
		return Config{}, nil
	}
	data, err := hostile.ReadFile(path, maxSettings)
	if err != nil {
		return Config{}, hint.With(fmt.Errorf("cannot read the settings: %w", err), "profiles and defaults come from that file alone")
	}
	c, err := parseSettings(data, profile)
	if err != nil {
		return Config{}, fmt.Errorf("%s: %w", path, err)
	}
	for i := range c.Grants {
		c.Grants[i].file = path
	}
	return c, nil
}

// parseSettings checks the whole file, so that a mistake in one profile shows
// before the night when that profile is used.
func parseSettings(data []byte, profile string) (Config, error) {
	top, err := yamldoc.Parse(data)
	if err != nil {
		return Config{}, err
	}
	var defaults Layer
	profiles := map[string]*Layer{}
	err = yamldoc.EachKey(top, func(key, value *yaml.Node) error {
		switch key.Value {
		case "version":
			if value.Value != settingsVersion {
				return hint.With(fmt.Errorf("line %d: version %q is not one that this release reads", value.Line, value.Value), "upgrade swarph-jail, or write version: "+settingsVersion)
			}
			return nil
		case "defaults":
			return defaults.readStored(value)
		case "profiles":
			return yamldoc.EachKey(value, func(name, settings *yaml.Node) error {
				profiles[name.Value] = new(Layer)
				return profiles[name.Value].readStored(settings)
			})
		}
		return hint.With(fmt.Errorf("line %d: unknown key %q", key.Line, key.Value), "the top level holds defaults and profiles, with the flags' names under them")
	})
	c := defaults.Config()
	if err != nil || profile == "" {
		return c, err
	}
	if profiles[profile] == nil {
		return c, hint.With(fmt.Errorf("there is no profile %q", profile), "add it under profiles, which now holds: "+cmp.Or(strings.Join(slices.Sorted(maps.Keys(profiles)), ", "), "none"))
	}
	profiles[profile].applyTo(&c)
	return c, nil
}

// readStored is Read for jail.yaml. It refuses the two flags that decide which
// file, and which part of it, is read.
func (l *Layer) readStored(settings *yaml.Node) error {
	err := yamldoc.EachKey(settings, func(key, _ *yaml.Node) error {
		if key.Value == "user" || key.Value == "profile" {
			return hint.With(fmt.Errorf("line %d: %s cannot be set here", key.Line, key.Value), "pass --"+key.Value+" on the command line")
		}
		return nil
	})
	if err != nil {
		return err
	}
	return l.Read(settings)
}
