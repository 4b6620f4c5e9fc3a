package workspace

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
)

// keepReflogs lets git gc pass over other worktrees' logs, which it cannot lock.
const keepReflogs = "\n\n[gc]\n\treflogExpire = never\n\treflogExpireUnreachable = never\n"

// mountConfigs gives the jail a copy of the configuration in commonDirs, and of any
// other with a token.
func (g *Guard) mountConfigs(survey preflight.Survey, commonDirs []string) error {
	for _, f := range survey.Findings {
		if f.Kind == preflight.Unreadable && slices.Contains(survey.ConfigFiles, f.File) && place.WithinAny(f.File, commonDirs) {
			return hint.With(errors.New("cannot guard "+f.String()), "repair that file, or pass --no-guard")
		}
	}
	common := g.site.Repo.CommonDir
	hasWorktrees := slices.ContainsFunc(g.Entries, func(e rootfs.Entry) bool { return e.Path == common+"/"+hostWorktrees })
	for _, c := range survey.Configs {
		data, secret := configedit.WithoutSecrets(c.Data)
		if c.Route.Steps[0] == common+"/config" && hasWorktrees {
			data = append(slices.Clip(data), keepReflogs...)
		}
		if secret || place.WithinAny(c.Route.Steps[0], commonDirs) {
			g.mountConfig(c.Route, data, secret)
		}
	}
	for _, c := range g.siblingConfigs(survey) {
		if data, secret := configedit.WithoutSecrets(c.Data); secret {
			g.mountConfig(c.Route, data, secret)
		}
	}
	return nil
}

// siblingConfigs returns the configuration that other worktrees have to
// themselves, which the jail can read. Looking takes time for each of them, so
// it is done only in a repository where they can have any.
func (g *Guard) siblingConfigs(survey preflight.Survey) []preflight.Config {
	if !slices.ContainsFunc(survey.Configs, func(c preflight.Config) bool {
		text := strings.ToLower(string(c.Data))
		return strings.Contains(text, "worktreeconfig") || strings.Contains(text, "[submodule")
	}) {
		return nil
	}
	return preflight.Scope{Dirs: g.baseline.scope.SkipWorktrees, Home: g.site.Home, IndexesSince: preflight.Never}.Survey().Configs
}

// mountConfig gives the jail data in place of a configuration file.
func (g *Guard) mountConfig(route preflight.Route, data []byte, secret bool) {
	grants := g.baseline.grants
	// If the file itself is out of sight, the last link to it stands in.
	path := route.End
	for _, link := range slices.Backward(route.Links) {
		if grants.visible(path) {
			g.pin(link, "a link to git's configuration")
		} else if !place.Within(route.End, link) && kindOf(link+"/.") == 0 {
			path = link
		}
	}
	writable, visible := grants.lookup(path)
	if _, done := g.baseline.mounted[path]; done || !writable && (!visible || !secret) {
		return
	}
	g.mountCopy(privateCopy{copyOfConfig, path, []string{string(data)}}, "a private copy of git's configuration, without tokens")
	if secret && path == route.End {
		// A mount goes when the host's git renames over the file, so it must not.
		g.baseline.locks = append(g.baseline.locks, path+".lock")
		if writable {
			g.mount(rootfs.Entry{Kind: rootfs.Pin, Path: path + ".lock", Why: "held, so that the host's git cannot uncover a token"})
		}
	}
}

// pathInJail returns where the jail has the host's path. That differs only in the
// records of worktrees that it cannot write.
func (g *Guard) pathInJail(path string) string {
	for _, c := range g.baseline.copies {
		if rest, ok := strings.CutPrefix(path, c.of+"/"); ok && c.kind == copyOfWorktrees {
			if record, _, _ := strings.Cut(rest, "/"); !g.baseline.grants[c.of+"/"+record] {
				return filepath.Join(filepath.Dir(c.of), hostWorktrees, rest)
			}
		}
	}
	return path
}

// LockedConfigs returns the files that hold a token, and that the host's git cannot
// write while the jail runs.
func (g *Guard) LockedConfigs() (paths []string) {
	for _, lock := range g.baseline.locks {
		paths = append(paths, strings.TrimSuffix(lock, ".lock"))
	}
	return paths
}
