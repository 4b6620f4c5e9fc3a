package membrane

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

// A table is an object in a settings file. It is untyped because the keys that
// we do not know have to pass through.
type table = map[string]any

// claude's state file grows with every project that it has seen.
const maxSettings = 64 << 20

func child(t table, key string) table {
	c, _ := t[key].(table)
	return c
}

// load reads the cell's own file, which must exist, or else the operator's.
func (b *builder) load(own, operators string, f creds.Format) (table, error) {
	path, doc := cmp.Or(own, operators), table{}
	data, err := b.read(path, maxSettings)
	if own == "" && errors.Is(err, fs.ErrNotExist) {
		return doc, nil
	} else if err != nil {
		return nil, err
	}
	decoded, err := creds.Decode(data, f)
	if err != nil {
		// Without its settings the cell would run without their deny rules.
		return nil, hint.With(fmt.Errorf("%s: %w", path, err),
			"correct the file, or give the cell its own with membrane.settings or membrane.mcp")
	}
	maps.Copy(doc, decoded)
	return doc, nil
}

// read returns a file that decides what the cell gets, and so keeps the cell
// from changing it.
func (b *builder) read(path string, limit int64) ([]byte, error) {
	data, err := hostile.ReadFile(path, limit)
	if _, exposed, _ := b.resolve(path); err == nil && exposed {
		b.Membrane.Pinned = append(b.Membrane.Pinned, path)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// present shows doc at path without its secrets, and the scripts that it names.
func (b *builder) present(doc table, path string, f creds.Format) error {
	b.scrubTable(nil, doc)
	b.shareCommands(doc)
	if err := b.addDefaults(doc, path, f); err != nil {
		return err
	}
	data, err := creds.Encode(doc, f)
	b.add(rootfs.Entry{Kind: rootfs.Lease, Path: path, Data: data, Why: "your settings, without their secrets"})
	return err
}

// addDefaults gives doc whatever it lacks of the file that it replaces, which
// keeps the CLI from asking questions whose answers it could not save.
func (b *builder) addDefaults(doc table, path string, f creds.Format) error {
	// Given no settings of the operator's, the seed holds the defaults alone.
	seed, err := b.Provider.Seed(creds.Launch{Paths: creds.Paths{Dir: rootfs.Private}, Dirs: []string{b.Cwd}, Untrusted: b.Untrusted})
	for _, file := range seed.Files {
		if err == nil && rootfs.Home+"/"+file.Path == path {
			var defaults table
			defaults, err = creds.Decode(file.Data, f)
			fill(doc, defaults)
		}
	}
	return err
}

func fill(t, defaults table) {
	for key, value := range defaults {
		if _, set := t[key]; !set {
			t[key] = value
		} else if inner := child(t, key); inner != nil {
			fill(inner, child(defaults, key))
		}
	}
}

// A trail is the keys and indices that lead to a setting.
type trail []string

func (t trail) String() string      { return strings.Join(t, ".") }
func (t trail) to(key string) trail { return append(slices.Clip(t), key) }

// scrubTable removes the secrets under t. It returns false if t is a hook or a
// server that cannot do without one.
func (b *builder) scrubTable(at trail, t table) bool {
	if len(at) > 0 && holdsSecret(commandLine(t), command) {
		b.omit(at.String(), "its command or address holds a secret")
		return false
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		var keep bool
		if t[key], keep = b.scrub(at.to(key), t[key]); !keep {
			delete(t, key)
		}
	}
	return true
}

func (b *builder) scrub(at trail, value any) (scrubbed any, keep bool) {
	if b.granted(at.String()) {
		return value, true
	}
	switch v := value.(type) {
	case table:
		return v, b.scrubTable(at, v)
	case []any:
		kept := []any{}
		for i, item := range v {
			if item, keep := b.scrub(at.to(strconv.Itoa(i)), item); keep {
				kept = append(kept, item)
			}
		}
		return kept, true
	case string, float64, int64:
		if b.secretSetting(at, fmt.Sprint(v)) {
			b.omit(at.String(), "it can hold a secret or redirect a login")
			return nil, false
		}
	}
	return value, true
}

func (b *builder) secretSetting(at trail, text string) bool {
	parent, key := at[max(len(at)-2, 0)], at[len(at)-1]
	switch parent {
	case "env", "set":
		if b.Env.Judge(key).Passes && !(creds.Env{}).Judge(key).Passes { // the recipe passes it
			return false
		}
		return !reference(text) && (creds.Guarded(key) || creds.NamesSecret(key) || holdsSecret(text, value))
	case "headers", "http_headers":
		return !reference(text) && !slices.Contains([]string{"accept", "content-type", "user-agent"}, strings.ToLower(key))
	case "deny", "ask": // to drop one of these rules is no safe guess
		return holdsSecret(text, prose)
	}
	return creds.NamesSecret(key) && !reference(text) || strings.HasSuffix(key, "_base_url") || holdsSecret(text, command)
}

// reference reports whether text only names a variable, which the cell has or
// has not been granted.
func reference(text string) bool {
	name, ok := strings.CutPrefix(strings.TrimPrefix(text, "Bearer "), "$")
	return text == "" || ok && strings.Trim(strings.Trim(name, "{}"), "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

// commandLine joins what a hook or a server runs or connects to.
func commandLine(t table) string {
	return strings.Join(slices.Concat(texts(t["command"]), texts(t["args"]), texts(t["url"])), " ")
}

// texts returns a string, or the strings in a list.
func texts(value any) []string {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	var all []string
	for _, item := range list {
		if s, ok := item.(string); ok {
			all = append(all, s)
		}
	}
	return all
}
