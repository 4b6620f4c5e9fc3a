package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// A draft is a sandbox.Plan that is not yet complete. newDraft starts it from the
// Config, and then each part adds its mounts, variables and ports.
type draft struct {
	// interruptible waits until a signal can no longer kill the supervisor, and
	// returns a context that ends when one calls the launch off.
	interruptible func() context.Context
	cfg           *Config
	// dry says that the plan will only be shown: leave nothing behind.
	dry bool
	// onlyReadsCaches goes by what was asked for, since a gateway turns the login off too.
	onlyReadsCaches bool

	id        string
	isolation sandbox.Isolation
	dirs      place.Dirs
	operator  creds.Operator
	provider  *creds.Provider // nil if there is none
	allowed   creds.Env
	git       creds.Git
	repo      preflight.Repository // the workspace's; zero if the jail gets no git

	cwd       string // the launcher's, or / if it has none
	workspace string // its real path, or ""
	fork      string // the id of the copy that the jail gets in its place, or ""
	dir       string // where the command starts, in the jail
	program   string // the command's host path, or "" if it has none
	cli       string // the host path of the provider's CLI, or ""

	ignored   []byte       // more lines for the global ignore file of the jail's git
	settings  []creds.File // the operator's and the administrator's, for the provider's CLI
	scanned   *scan.Tree   // see tree
	scannedAt time.Time    // when that scan began

	kept           *keptHome         // nil if HOME is in memory
	remoteSettings []gitconfig.Entry // that send the jail's git to the broker
	caFiles        map[string][]byte // the lists of authorities that were made for the jail, by path

	root  *rootfs.Builder
	view  *rootfs.View // what root comes to; nil until complete
	args  []string
	env   []string
	ports []uint16 // on the jail's loopback

	// facts are shown by --dry-run.
	facts []Fact
	// checks can refuse the finished view, in a dry run too.
	checks []func(*rootfs.View) error
	// withView are called with the finished view, before it is built. A dry run has none.
	withView []func(*rootfs.View) error
	// explainHost gives `why` the network policy's verdict on a host.
	explainHost func(string) (Answer, error)
}

// newDraft settles what the operator asked for: the workspace, the grants, the
// environment and the command.
func newDraft(interruptible func() context.Context, cfg *Config, isolation sandbox.Isolation, dry bool) (*draft, error) {
	dirs, err := place.Find()
	if err != nil {
		return nil, err
	}
	d := &draft{interruptible: interruptible, cfg: cfg, dry: dry, id: liveness.NewID(), isolation: isolation, dirs: dirs, args: slices.Clone(cfg.Command)}
	d.onlyReadsCaches = cfg.onlyReadsCaches()
	d.operator = creds.Operator{Home: dirs.Home, Environ: os.Environ()}
	d.provider = cmp.Or(cfg.Provider, creds.ForCommand(cfg.Command[0]))
	if d.allowed, err = creds.ParseEnv(cfg.Env); err != nil {
		return nil, err
	}
	if !dry {
		// The state folder can be hidden from the jail only if it exists. If this fails,
		// so does writing the run's record, which reports it.
		_ = os.MkdirAll(dirs.JailState(), 0o700)
	}
	user := jailUser(isolation, dirs)
	d.root = rootfs.NewBuilder(user, d.secrets(user))
	d.root.PrefixParts, d.root.WrapperDirs = creds.Installations()
	cwd, err := os.Getwd()
	if err != nil && !cfg.NoWorkspace && !filepath.IsAbs(cfg.Workspace) {
		return nil, hint.With(fmt.Errorf("cannot find the current directory: %w", err), "change to a directory that exists")
	}
	d.cwd = cmp.Or(cwd, "/")
	if err := d.addGrants(); err != nil {
		return nil, err
	}
	if err := d.startEnv(user.Name); err != nil {
		return nil, err
	}
	d.addPrograms()
	d.git = creds.ReadGit(d.operator, d.repo)
	return d, nil
}

// secrets lists what no grant may show.
func (d *draft) secrets(user rootfs.User) []rootfs.Secret {
	list := []rootfs.Secret{
		{Path: d.dirs.State, What: "swarph's state"},
		{Path: d.dirs.JailState(), What: "swarph-jail's state", Sealed: true},
		{Path: d.dirs.Config, What: "swarph's settings"},
		{Path: filepath.Join(d.dirs.Config, settingsName), What: "swarph-jail's settings"},
	}
	for _, home := range user.Homes {
		for _, path := range creds.Secrets(creds.Operator{Home: home, Environ: d.operator.Environ}) {
			list = append(list, rootfs.Secret{Path: path, What: "a provider's login"})
		}
	}
	return list
}

// addGrants adds the workspace, each --ro and --rw, and the git directories.
func (d *draft) addGrants() (err error) {
	var repo preflight.Repository
	d.dir = d.root.Home()
	if !d.cfg.NoWorkspace {
		if repo, err = d.addWorkspace(); err != nil {
			return err
		}
	}
	for _, g := range d.cfg.Grants {
		if err := d.root.Grant(d.absolute(g.Path), g.Writable); err != nil && g.file != "" {
			return fmt.Errorf("%s: %w", g.file, err)
		} else if err != nil {
			return err
		}
	}
	d.addRepository(repo)
	return nil
}

// absolute resolves ~ and a relative path. It does not clean the result, since ..
// after a symbolic link leads to the parent of the link's target.
func (d *draft) absolute(path string) string {
	if path = d.dirs.Expand(path); filepath.IsAbs(path) {
		return path
	}
	return strings.TrimSuffix(d.cwd+"/"+path, "/")
}

// warn tells the operator something that does not end the run.
func (d *draft) warn(err error) {
	if d.cfg.Warn != nil {
		d.cfg.Warn(err)
	}
}

// note adds a line to what --dry-run shows under topic.
func (d *draft) note(topic, text string) { d.facts = append(d.facts, Fact{topic, text}) }

// complete turns the draft into a plan, once every part has added to it.
func (d *draft) complete() (_ sandbox.Plan, err error) {
	d.root.Add(d.cfg.Entries...)
	if d.view, err = d.root.View(); err != nil {
		return sandbox.Plan{}, err
	}
	for _, check := range d.checks {
		if err := check(d.view); err != nil {
			return sandbox.Plan{}, err
		}
	}
	if slices.ContainsFunc(d.env, func(entry string) bool { return strings.ContainsRune(entry, 0) }) {
		return sandbox.Plan{}, errors.New("a variable holds a NUL byte")
	}
	d.warnOfHiddenPaths(d.view)
	for _, use := range d.withView {
		if err := use(d.view); err != nil {
			return sandbox.Plan{}, err
		}
	}
	list, contents := d.view.Mounts()
	spec := d.isolation.Spec(specs.Process{Args: d.args, Env: d.env, Cwd: d.dir}, list)
	spec.Linux.Resources = d.cfg.Limits.Resources()
	return sandbox.Plan{Spec: spec, Contents: contents, Ports: d.ports}, nil
}
