package cell

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/cell/recipe"
	"github.com/BrainSurfing-tech/swarph-jail/cell/relay"
	"github.com/BrainSurfing-tech/swarph-jail/cell/tmux"
	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/run"
)

// flags lays the recipe over the operator's jail.yaml.
func (c *Cell) flags() (run.Config, error) {
	var layer run.Layer
	layer.Add(func(cfg *run.Config) { cfg.Env = append(cfg.Env, c.environ()...) })
	if err := c.readJailBlock(&layer); err != nil {
		return run.Config{}, fmt.Errorf("%s: jail: %w", c.recipe.Path, err)
	}
	layer.Add(func(cfg *run.Config) {
		cfg.Name, cfg.Keep, cfg.Provider = string(c.Role), true, c.provider
		cfg.Peer = string(c.recipe.Name)
		cfg.Dir, cfg.Workspace, cfg.NoWorkspace = c.recipe.Cwd, "", false
	})
	cfg, err := run.Configure(&layer, c.warn)
	if err != nil {
		return cfg, err
	}
	return cfg, refuseTmuxSocket(c.granted(&cfg, false))
}

func (c *Cell) readJailBlock(layer *run.Layer) error {
	if c.recipe.Jail == nil {
		return nil
	}
	if err := layer.Read(c.recipe.Jail); err != nil {
		return err
	}
	block := layer.Config()
	switch {
	case block.User != "":
		return hint.With(errors.New("user cannot be set here, since it decides whose recipe is read"), "pass --user, or set CELL_USER for the unit")
	case block.NoWorkspace, block.Workspace != "":
		return hint.With(errors.New("a cell's workspace is its cwd"), "grant other directories with rw")
	case cmp.Or(block.Name, string(c.base)) != string(c.base), cmp.Or(block.Provider, c.provider).Name != c.provider.Name:
		return hint.With(errors.New("name and provider disagree with the rest of the recipe"), "remove them from the jail block")
	}
	layer.Add(func(cfg *run.Config) {
		for i := len(cfg.Grants) - len(block.Grants); i < len(cfg.Grants); i++ {
			if path := c.dirs.Expand(cfg.Grants[i].Path); !filepath.IsAbs(path) { // as for every path in a recipe
				cfg.Grants[i].Path = filepath.Dir(c.recipe.Path) + "/" + path
			}
		}
	})
	return nil
}

// warnOfIgnoredKeys warns of what a recipe asks for and will not get, such as a flag of
// run outside the jail block: net: none there leaves the jail wider than its owner
// thinks. It is no error, since the key may mean something to another tool.
func warnOfIgnoredKeys(r *recipe.Recipe, warn func(error)) {
	if r.AssistedMemory {
		warn(hint.With(fmt.Errorf("%s: assisted_memory is not restored into a jailed cell, and CURRENT_TASK.md is not added to its prompt", r.Path),
			"keep its conversation with swarph-jail cell checkpoint, and name CURRENT_TASK.md in its starter"))
	}
	for _, key := range r.Ignored {
		if _, ok := run.FindFlag(key); ok {
			warn(hint.With(fmt.Errorf("%s: %s has no effect at the top level", r.Path, key), "if it is meant for the jail, indent it under jail:"))
		}
	}
}

// checkRecipe refuses a recipe that could give no jail, before anything is written for
// it. It leaves out the login, which is not the recipe's fault.
func (c *Cell) checkRecipe() error {
	if err := c.dryRun(withoutLogin); err != nil {
		return refusal{err, BadRecipe}
	}
	return nil
}

const withLogin, withoutLogin = true, false

// dryRun plans the cell's jail and starts nothing. It leaves out the name, which
// may be in use, and the warnings, which a spawn gives later.
func (c *Cell) dryRun(login bool) error {
	quiet := *c
	quiet.warn = func(error) {}
	cfg, _, err := quiet.config(creds.Start{}, nil)
	if err != nil {
		return err
	}
	cfg.Name, cfg.Keep = "", false
	if !login {
		cfg.Creds = run.CredsNone
	}
	_, err = run.NewPreview(cfg)
	return err
}

// granted returns the workspace and cfg's grants, without links.
func (c *Cell) granted(cfg *run.Config, onlyWritable bool) []string {
	paths := []string{c.cwd}
	for _, g := range cfg.Grants {
		path, err := filepath.Abs(c.dirs.Expand(g.Path))
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err == nil && (g.Writable || !onlyWritable) { // the run refuses one that is missing
			paths = append(paths, path)
		}
	}
	return paths
}

// refuseTmuxSocket refuses a view of the tmux socket, through which the cell could run
// anything on the host. A read-only mount does not stop a connection.
func refuseTmuxSocket(granted []string) error {
	for _, socket := range tmux.Sockets() {
		for _, path := range granted {
			if place.Within(socket, path) {
				return hint.With(fmt.Errorf("%s holds the tmux socket %s, which would let the cell out of its jail", path, socket),
					"give the cell a directory further down")
			}
		}
	}
	return nil
}

// config describes the cell's jail, and the files to copy out of it for the watchdog.
func (c *Cell) config(s creds.Start, args []string) (run.Config, []relay.Route, error) {
	cfg, err := c.flags()
	if err != nil {
		return cfg, nil, err
	}
	cfg.Setup = run.Setup{
		Mode: cmp.Or(cfg.Setup.Mode, run.SetupFull), Grants: slices.Concat(cfg.Setup.Grants, c.recipe.Setup.Grant),
		SettingsFile: c.recipe.Setup.Settings, MCPFile: c.recipe.Setup.MCP,
	}
	routes := c.watchdogRoutes(c.granted(&cfg, true))
	cfg.Command = slices.Concat([]string{c.provider.Name}, c.provider.Cell.Args(c.describe(&observation{}), s), args)
	cfg.Entries = slices.Concat(c.watchdogEntries(routes, rootfs.HomeFor(c.dirs.Home)), c.hideUnjailedHomes())
	cfg.Protected = []string{c.recipe.Path}
	if c.recipe.Starter != "" {
		cfg.Protected = append(cfg.Protected, c.recipe.Starter)
	}
	return cfg, routes, c.joinMesh(&cfg)
}

// hideUnjailedHomes hides the HOMEs that unjailed cells of any provider have left
// in the workspace, since they can hold a login.
func (c *Cell) hideUnjailedHomes() []rootfs.Entry {
	var entries []rootfs.Entry
	for _, p := range creds.All() {
		if p.Cell == nil || p.Cell.UnjailedHome == "" {
			continue
		}
		path := filepath.Join(c.cwd, p.Cell.UnjailedHome)
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			entries = append(entries, rootfs.Entry{Kind: rootfs.Tmpfs, Path: path, Why: "empty, in place of an unjailed " + p.Name + "'s HOME"})
		}
	}
	return entries
}

// environ is what the cell is told about itself, as --env takes it.
func (c *Cell) environ() []string {
	r := c.recipe
	env := append([]string{
		"SWARPH_SPAWN=1", "SWARPH_SELF=" + string(r.Name),
		"GIT_AUTHOR_NAME=" + r.GitName, "GIT_AUTHOR_EMAIL=" + r.GitEmail,
		"GIT_COMMITTER_NAME=" + r.GitName, "GIT_COMMITTER_EMAIL=" + r.GitEmail,
	}, c.provider.Cell.Env...)
	if r.Gateway != nil {
		env = append(env, "MESH_GATEWAY_URL="+r.Gateway.String(), "MESH_GATEWAY_TOKEN")
	}
	return env
}
