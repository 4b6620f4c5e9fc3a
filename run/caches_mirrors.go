package run

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds/renew"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/run/cache"
)

// mirrors reads the operator's package sources, for the network and the caches.
type mirrors struct {
	idle
	cache.Mirrors
	operator cache.Operator
}

func (m *mirrors) plan(d *draft) error {
	m.operator = cache.Operator{
		Home: d.dirs.Home, Environ: d.operator.Environ, Workspace: d.workspace, State: d.dirs.JailState(), Dry: d.dry,
		Planted: func(path string) bool { return couldBePlanted(d, path) },
		Find: func(name string) (program string) {
			if program = d.root.LookPath(name); program != "" {
				program, _ = d.root.Resolve(program)
			}
			return program
		},
		Command: func(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
			host, err := renew.NewHost(d.operator, d.dirs.JailState(), d.root.Writable()...)
			if err != nil {
				return nil, err
			}
			return host.Command(ctx, name, args...)
		},
	}
	m.Mirrors = m.operator.Mirrors()
	if len(m.Unusable) == 0 {
		return nil
	}
	if p := policyFor(d); p.Mode != network.Public && p.Mode != network.Host && len(p.Grants) == 0 {
		return nil // the jail reaches no registry
	}
	for _, setting := range m.Unusable {
		if err := refuseUnlessReplaced(d, setting); err != nil {
			return err
		}
	}
	return nil
}

// refuseUnlessReplaced refuses a launch in which a tool would use its public registry in
// place of the operator's, unless they have said what it is to use.
func refuseUnlessReplaced(d *draft, s cache.Unusable) error {
	var fixes []string
	if s.Variable != "" {
		if d.isGiven(s.Variable) || d.isGiven(strings.ToUpper(s.Variable)) {
			return nil
		}
		fixes = append(fixes, "--env "+hostile.Quote(s.Variable+"=..."))
	}
	// The jail's tool finds these by itself.
	if name, _ := strings.CutPrefix(s.File, d.dirs.Home+"/"); cache.FoundIfGranted(name) {
		if d.root.GrantedInHome(name) {
			return nil
		}
		fixes = append(fixes, "--ro "+hostile.Quote(s.File))
	}
	why, advice := "it is malformed, or needs a variable that is secret or not set", "correct it, or pass "
	if s.Name == cache.GradleScript {
		why, advice = "it is a script, and may hold a login", "pass "
	}
	if s.File != "" {
		s.Name += " in " + s.File
	}
	return hint.With(fmt.Errorf("%s cannot be given to a jail, which would use the public registry instead: %s", s.Name, why),
		advice+strings.Join(append(fixes, "--net provider"), " or "))
}

func useMirrors(d *draft, m cache.Mirrors) {
	d.setenvUnlessGiven(m.Environ...)
	for _, f := range m.CAFiles {
		passCAFile(d, f.Variable, f.Path)
	}
}

// registryFiles gives the tools their settings. It comes after home, so that a kept
// HOME loses nothing to them.
type registryFiles struct {
	idle
	mirrors *mirrors
}

func (r *registryFiles) plan(d *draft) error {
	for _, f := range r.mirrors.Files {
		if f.Path == cache.NpmFile && d.root.GrantedInHome(f.Path) { // the global file's settings must still hold
			f.Path = rootfs.Private + "/npmrc"
			d.setenvUnlessGiven("npm_config_globalconfig=" + f.Path)
		}
		entry := rootfs.Entry{Kind: rootfs.File, Path: f.Path, Data: f.Data, Why: "your choice of registry for " + f.Tool}
		if !filepath.IsAbs(f.Path) {
			d.seedMerged(entry, cache.Merge)
		} else if !d.root.GrantsPartOf(f.Path) {
			d.root.Add(entry)
		}
	}
	return nil
}
