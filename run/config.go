package run

import (
	"net/url"
	"strings"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/liveness"
	"github.com/BrainSurfing-tech/swarph-jail/liveness/gateway"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/network/gitremote"
	"github.com/BrainSurfing-tech/swarph-jail/network/registry"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/cgroup"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/secrets"
)

// Config is everything that was asked of a run. Its zero value has the defaults.
// A flag is a field here and a row in [Flags].
type Config struct {
	Command []string

	Provider  *creds.Provider // if nil, the command's name decides
	Creds     Creds
	LoginFrom string
	// storedCreds says that Creds comes from jail.yaml, and so is meant only for
	// commands that have a provider.
	storedCreds bool
	Setup       Setup

	Workspace   string
	NoWorkspace bool
	Grants      []Grant // a later one wins
	Hide        []string
	Fork        bool
	NoGuard     bool
	NoUndo      bool

	Env   []string
	Cache string

	Net        network.Mode
	AllowHosts []network.Grant
	AllowPorts []uint16
	Publish    []network.PortMapping

	Fetch      bool
	Push       []string
	Remotes    []string
	Registries []registry.Server

	Untrusted bool
	Base      string

	Name      string
	Peer      string // its name at the gateway, if that is not Name
	Claims    []liveness.Claim
	Gateway   *url.URL
	Keep      bool
	NoHistory bool
	Timeout   time.Duration

	Limits  cgroup.Limits
	User    string
	Profile string

	// The rest has no flag. It is for our own commands that start a jail.

	// Dir is where the run counts as launched, if not in the current directory.
	Dir string
	// Detached says that Detach started this process.
	Detached bool
	// Entries replace what the run itself would put at their paths.
	Entries []rootfs.Entry
	// Protected are host paths that the jail must neither change nor replace.
	Protected []string
	// Programs are made visible as the command is. Each is an absolute path, or a name on PATH.
	Programs []string
	// Streams are this process's own unless set.
	Streams sandbox.Streams
	// Started is called with the host pid of the jail's PID 1, once the root is
	// built and the run is recorded, and before the command starts.
	Started func(pid int)
	// Warn is told whatever the operator should know that does not end the run.
	Warn func(error)

	// helper marks a jail that does a job of ours, such as comparing a checkout with --base.
	helper bool
}

// A Grant is one --ro or --rw.
type Grant struct {
	Path     string
	Writable bool
	file     string // the settings that it comes from, if any
}

// Creds says how a jail gets its provider's login. Empty means CredsLease, or with
// Untrusted CredsBroker where that works.
type Creds string

// The values of --creds.
const (
	CredsLease  Creds = "lease"
	CredsBroker Creds = "broker"
	CredsNone   Creds = "none"
)

// Flags returns run's flags, which are also the keys of jail.yaml and of a
// recipe's jail block. The help, the man page and the completions come from here.
func Flags() []Flag {
	return []Flag{
		once(single("provider", "lend the login of `NAME`: "+strings.Join(creds.Names(), ", ")+" (default: the command's name)",
			creds.Find, func(c *Config, p *creds.Provider) { c.Provider = p })),
		single("creds", "give the login by `MODE`: lease (default), broker (default with --untrusted) or none",
			parseCreds, func(c *Config, mode Creds) { c.Creds = mode }),
		single("setup", "bring in your agent's set-up by `MODE`: full (default if it is interactive) or minimal",
			parseSetupMode, func(c *Config, mode SetupMode) { c.Setup.Mode = mode }),
		list("setup-grant", "leave the setting or file `NAME` in that set-up, though it holds a secret",
			anyText, func(c *Config, name string) { c.Setup.Grants = append(c.Setup.Grants, name) }),
		single("login-from", "take the login from another machine, by the shell `COMMAND` that prints its lease",
			anyText, func(c *Config, command string) { c.LoginFrom = command }),

		single("workspace", "make just `DIR` writable and start there (default: the current work tree)",
			anyText, func(c *Config, dir string) { c.Workspace, c.NoWorkspace = dir, false }),
		boolean("no-workspace", "start in the empty HOME, with no workspace",
			func(c *Config, on bool) { c.NoWorkspace = on }),
		list("ro", "show the file or directory `PATH` read-only",
			anyText, func(c *Config, path string) { c.Grants = append(c.Grants, Grant{Path: path}) }),
		list("rw", "show the file or directory `PATH` writable",
			anyText, func(c *Config, path string) { c.Grants = append(c.Grants, Grant{Path: path, Writable: true}) }),
		list("hide", "also mask the workspace's files and directories that match `GLOB`",
			secrets.ParseGlob, func(c *Config, glob string) { c.Hide = append(c.Hide, glob) }),
		boolean("fork", "work on a private copy of the workspace, for apply or discard",
			func(c *Config, on bool) { c.Fork = on }),
		boolean("no-guard", "let the jail change git's config and hooks, and skip the check at the end",
			func(c *Config, on bool) { c.NoGuard = on }),
		boolean("no-undo", "save no restore point, so that the run cannot be undone",
			func(c *Config, on bool) { c.NoUndo = on }),

		list("env", "pass or set the variable `NAME[=VALUE]`; NAME may be a glob",
			parseEnv, func(c *Config, entry string) { c.Env = append(c.Env, entry) }),
		single("cache", "use the build caches called `NAME`, or none (default: the repository's)",
			parseCacheName, func(c *Config, name string) { c.Cache = name }),

		single("net", "reach the network by `MODE`: public (default), provider, none or host",
			network.ParseMode, func(c *Config, mode network.Mode) { c.Net = mode }),
		list("allow-host", "also reach `HOST[:PORT]`: a name, *.suffix or an address",
			network.ParseGrant, func(c *Config, g network.Grant) { c.AllowHosts = append(c.AllowHosts, g) }),
		list("allow-port", "also reach `PORT` on the host's loopback",
			network.ParsePort, func(c *Config, port uint16) { c.AllowPorts = append(c.AllowPorts, port) }),
		list("publish", "open the jail's server at `[HOSTPORT:]PORT` on the host's loopback",
			network.ParsePortMapping, func(c *Config, m network.PortMapping) { c.Publish = append(c.Publish, m) }),

		boolean("fetch", "let git read the repository's remotes, without your credential in the jail",
			func(c *Config, on bool) { c.Fetch = on }),
		list("push", "as --fetch, and let git create or update the branches that match `GLOB`",
			gitremote.ParseGlob, func(c *Config, glob string) { c.Push = append(c.Push, glob) }),
		list("remote", "let git read the repository at `URL` too, but never push to it",
			parseRemote, func(c *Config, url string) { c.Remotes = append(c.Remotes, url) }),
		list("registry", "download from the private package registry at `HOST`, without your token in the jail",
			registry.Parse, func(c *Config, s registry.Server) { c.Registries = append(c.Registries, s) }),

		boolean("untrusted", "check the repository first, work on a throw-away copy, and ignore its agent settings",
			func(c *Config, on bool) { c.Untrusted = on }),
		single("base", "refuse a checkout that does not differ from `REF`",
			anyText, func(c *Config, ref string) { c.Base = ref }),

		single("name", "call the run `NAME`, which only one live run can hold",
			parseName, func(c *Config, name string) { c.Name = name }),
		list("claim", "hold the gateway's task `TABLE:KEY` while the jail lives",
			liveness.ParseClaim, func(c *Config, claim liveness.Claim) { c.Claims = append(c.Claims, claim) }),
		single("gateway", "tell the gateway at `URL` that a run with a claim or a name lives (default: $"+gateway.URLVariable+")",
			gateway.ParseURL, func(c *Config, u *url.URL) { c.Gateway = u }),
		boolean("keep", "keep HOME, without its login, for the next run of the same name",
			func(c *Config, on bool) { c.Keep = on }),
		boolean("no-history", "keep no conversation, and see none of earlier runs",
			func(c *Config, on bool) { c.NoHistory = on }),
		single("timeout", "send TERM after `DURATION`, and KILL "+killAfter.String()+" later",
			parseTimeout, func(c *Config, d time.Duration) { c.Timeout = d }),

		single("memory", "limit memory to `SIZE`, such as 2G",
			parseWithSet, func(c *Config, n cgroup.Bytes) { c.Limits.Memory = n }),
		single("cpus", "limit processor time to `N` cores",
			parseWithSet, func(c *Config, n cgroup.Cores) { c.Limits.CPUs = n }),
		single("pids", "limit processes and threads to `N`",
			parseWithSet, func(c *Config, n cgroup.Count) { c.Limits.Pids = n }),

		single("user", "become the user `NAME` first (root only)",
			anyText, func(c *Config, name string) { c.User = name }),
		single("profile", "take defaults from the profile `NAME` in jail.yaml",
			anyText, func(c *Config, name string) { c.Profile = name }),
	}
}
