package run

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/store"
)

// A mergeFunc returns what the file at name is to hold, given what the last launch brought,
// what it holds now, and what this launch brings.
type mergeFunc func(name string, lastSeed, kept, seed []byte) ([]byte, error)

func settingsFormat(name string) (creds.Format, bool) {
	format, ok := map[string]creds.Format{".json": creds.JSON, ".toml": creds.TOML}[path.Ext(name)]
	return format, ok
}

// mergeSettings is the mergeFunc for a CLI's settings.
func mergeSettings(name string, lastSeed, kept, seed []byte) ([]byte, error) {
	format, _ := settingsFormat(name)
	return creds.MergeSettings(format, lastSeed, kept, seed)
}

// merge returns what the file at name is to hold: seed, and the choices that earlier jails made there.
func (k *keptHome) merge(name string, seed []byte, combine mergeFunc, warn func(error)) []byte {
	const limit = 64 << 20
	k.seeds[name] = seed
	if at, info := k.obstacle(name); at != name || info == nil || !info.Mode().IsRegular() {
		return seed
	}
	lastSeed, err := os.ReadFile(k.seedPath(name))
	var kept, merged []byte
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		kept, err = hostile.ReadResolved(path.Join(k.dir, name), limit)
	}
	if err == nil {
		merged, err = combine(name, lastSeed, kept, seed)
	}
	if err != nil {
		broken := k.unusedName(name + ".broken")
		warn(fmt.Errorf("the kept ~/%s starts afresh, and the old one is ~/%s: %w", name, broken, errors.Join(err, k.root.Rename(name, broken))))
		return seed
	}
	return merged
}

// unusedName returns name, with a number if an earlier file has it.
func (k *keptHome) unusedName(name string) string {
	for n, next := 2, name; ; n++ {
		if _, err := k.root.Lstat(next); err != nil {
			return next
		}
		next = fmt.Sprint(name, ".", n)
	}
}

func (k *keptHome) seedPath(name string) string { return k.beside("seeds", store.Digest(name)) }

// saveSeeds lets the next merge tell a jail's choices from what this launch brought.
func (k *keptHome) saveSeeds(warn func(error)) {
	for name, seed := range k.seeds {
		if last, _ := os.ReadFile(k.seedPath(name)); string(last) == string(seed) {
			continue
		}
		if err := store.Replace(k.seedPath(name), seed, 0o600); err != nil {
			warn(fmt.Errorf("the kept ~/%s may not follow your next change of settings: %w", name, err))
		}
	}
}
