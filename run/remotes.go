package run

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds/renew"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/network"
	"github.com/BrainSurfing-tech/swarph-jail/network/broker"
	"github.com/BrainSurfing-tech/swarph-jail/network/gitremote"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
	"github.com/BrainSurfing-tech/swarph-jail/workspace"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/configedit"
)

// remotesPart carries out --fetch, --push and --remote. Its broker has a port of
// its own, so that other programs reach the forge as before.
type remotesPart struct {
	idle
	brokers *brokerPart

	server *gitremote.Server // nil without those flags
	broker *broker.Broker
	port   uint16
}

func parseRemote(url string) (string, error) {
	_, err := gitremote.Parse(url)
	return url, err
}

func (p *remotesPart) plan(d *draft) error {
	if d.cfg.NoGuard && !d.dry {
		if err := workspace.NoteUnguarded(d.dirs.JailState(), d.root.Writable(), d.repo); err != nil {
			return fmt.Errorf("cannot note that a jail can change the remotes: %w", err)
		}
	}
	if !d.cfg.Fetch && len(d.cfg.Push)+len(d.cfg.Remotes) == 0 {
		return nil
	}
	if err := p.brokers.check("--fetch, --push or --remote"); err != nil {
		return err
	}
	state, writable := d.dirs.JailState(), d.root.Writable()
	op := gitremote.Operator{Operator: d.operator, Host: func() (*renew.Host, error) { return renew.NewHost(d.operator, state, writable...) }}
	global, err := op.Settings(d.interruptible())
	if err != nil {
		return fmt.Errorf("cannot use your git's settings for its remotes: %w", err)
	}
	remotes, local := findRemotes(d, global)
	if len(remotes) == 0 {
		d.warn(hint.With(errors.New("the workspace has no https or ssh remote of yours to reach"), "name one with --remote URL"))
		return nil
	}
	if len(d.cfg.Push) > 0 && !slices.ContainsFunc(remotes, func(r gitremote.Remote) bool { return r.Writable }) {
		d.warn(hint.With(errors.New("--push has no remote of yours to push to"), "--remote only lets git read; outside the jail, run git remote add"))
	}
	net, trust := p.brokers.net, p.brokers.trust
	roots := trust.rootsWith(d, d.git.CAFile)
	p.server = gitremote.New(gitremote.Options{
		Remotes: remotes, Push: d.cfg.Push, Operator: op, Settings: append(global, local...), Log: net.log,
		Granted: broker.Transport(net.proxy.DialGranted, roots), Judged: broker.Transport(net.proxy.Dial, roots),
	})
	if p.broker, err = broker.New(broker.Options{Routes: p.server.Routes(), Dial: net.proxy.Dial, Roots: trust.roots, Log: net.log}); err != nil {
		return err
	}
	for p.port = d.ports[0]; slices.Contains(d.ports, p.port); {
		p.port++
	}
	d.ports = append(d.ports, p.port)
	d.remoteSettings = p.server.Settings("http://" + network.OnLoopback(p.port).String())
	p.brokers.trusted = append(p.brokers.trusted, trustedAuthority{p.broker.Authority(), []string{"GIT_SSL_CAINFO"}})
	return nil
}

// findRemotes returns the remotes that the jail is to reach, and the repository's settings.
func findRemotes(d *draft, global []gitremote.Setting) (remotes []gitremote.Remote, local []gitremote.Setting) {
	add := func(name, url, rewritten string, writable bool) {
		r, err := gitremote.Parse(rewritten)
		if err != nil {
			if strings.HasPrefix(rewritten, "http://") {
				d.warn(fmt.Errorf("the remote %s is left out: %w", hostile.Escape(name), err))
			}
			return
		}
		r.Spellings, r.Writable = []string{configedit.WithoutLogin(url), configedit.WithoutLogin(rewritten)}, writable
		remotes = append(remotes, r)
		d.note("remotes", "fetch from "+r.String())
		if writable && len(d.cfg.Push) > 0 {
			d.note("remotes", "push "+strings.Join(d.cfg.Push, ", ")+" to "+r.String())
		}
	}
	addBoth := func(name, url string, writable bool) {
		rewritten, _ := gitremote.Rewrite(global, "insteadof", url)
		forPush, differs := gitremote.Rewrite(global, "pushinsteadof", url)
		if add(name, url, rewritten, writable && !differs); writable && differs {
			add(name, url, forPush, true)
		}
	}
	var config []byte
	if d.repo.CommonDir != "" {
		config, _ = hostile.ReadResolved(d.repo.CommonDir+"/config", gitconfig.MaxSize) // then there is no remote
	}
	entries, _ := gitconfig.Parse(config)
	isOperators := workspace.OperatorsRemotes(d.dirs.JailState(), d.repo, config)
	for _, e := range entries {
		local = append(local, gitremote.Setting{Key: e.Key(), Value: e.Value})
		named := slices.ContainsFunc(d.cfg.Remotes, func(url string) bool { return url == configedit.WithoutLogin(e.Value) })
		if e.Section != "remote" || e.Name != "url" && e.Name != "pushurl" || !named && !d.cfg.Fetch && len(d.cfg.Push) == 0 {
			continue
		}
		operators := isOperators[workspace.RemoteUse{URL: e.Value}]
		if !named && !operators {
			d.warn(hint.With(fmt.Errorf("the remote %s is left out, since a jail may have added it", hostile.Escape(e.Subsection)),
				"to let git read it, pass --remote "+hostile.Quote(configedit.WithoutLogin(e.Value))))
			continue
		}
		// --remote never makes one writable, or a jail could add it as a remote, and push there in the next run.
		addBoth(e.Subsection, e.Value, operators && isOperators[workspace.RemoteUse{URL: e.Value, Push: true}])
	}
	for _, url := range d.cfg.Remotes {
		addBoth("of --remote", url, false)
	}
	return remotes, local
}

func (p *remotesPart) serve(jail *sandbox.Jail) {
	if p.server != nil {
		p.brokers.net.proxy.ServeIntercepted(jail.Listener(p.port), p.broker)
	}
}

func (p *remotesPart) finish(*Result) {
	if p.server != nil {
		p.server.Close()
	}
}
