package run

import (
	"errors"
	"fmt"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
	"github.com/BrainSurfing-tech/swarph-jail/workspace"
)

// guarded shows git its repository, and holds what the jail leaves to run unasked.
type guarded struct {
	id      string
	guard   *workspace.Guard // nil if there is nothing to guard
	standby *standby
	warn    func(error)
	told    int // of the reports, while the jail ran
}

func (g *guarded) plan(d *draft) (err error) {
	site := &workspace.Site{
		Workspace: d.workspace, Repo: d.repo, Grants: d.grants(), Protected: d.root.ProtectedPaths(),
		Home: d.dirs.Home, HooksPath: d.git.HooksPath, StateDir: d.dirs.JailState(),
	}
	if d.onlyForks() { // apply checks its work
		delete(site.Grants, d.workspace)
		site.Workspace, site.Repo = "", preflight.Repository{}
	}
	if len(site.Grants) == 0 {
		return nil
	}
	d.root.Add(site.GrantGitDir()...)
	if d.cfg.NoGuard {
		d.note("guard", "off")
		return nil
	}
	if site.Tree, err = d.tree(); err != nil {
		return err
	}
	if g.guard, err = workspace.NewGuard(site, d.id); err != nil {
		return err
	}
	g.id, g.warn = d.id, d.warn
	d.root.Add(g.guard.Entries...)
	for _, path := range g.guard.LockedConfigs() {
		d.warn(hint.With(fmt.Errorf("%s holds a token, so to keep it from the jail it is locked: git config, push -u and worktree add -b fail on the host until the run ends", path),
			"take the token out of it, and let a credential helper keep it: git config --global credential.helper cache, or gh auth setup-git"))
	}
	if d.dry {
		d.note("guard", "on: what the run leaves that git, an agent, a shell or an editor would run unasked is held for your approval")
		return nil
	}
	g.standby = &standby{dir: d.workspace}
	return g.guard.Begin()
}

func (g *guarded) beforeStart(*sandbox.Jail) error {
	if g.standby == nil {
		return nil
	}
	return g.standby.start()
}

func (g *guarded) serve(jail *sandbox.Jail) {
	if g.guard == nil {
		return
	}
	held := func(reports []workspace.Report) {
		g.told += len(reports)
		warnOfHeld(g.id, "", reports, g.warn)
	}
	g.guard.Watch(jail.Remount, held, func() {
		g.warn(errors.New("stopped the jail, since git status on the host was again made to run a program"))
		jail.Kill()
	})
}

func (g *guarded) finish(result *Result) {
	if g.standby == nil {
		return
	}
	reports := g.guard.Check(result.Ran)
	result.cleanUps.Go(func() {
		g.guard.Close()
		g.standby.stop()
	})
	warnOfHeld(g.id, "", reports[g.told:], g.warn)
	if result.Findings = findings(reports); len(result.Findings) > 0 && result.Status == 0 {
		result.Status = StatusHeld
	}
}

// findings returns the reports that the operator must hear of, each as a line.
func findings(reports []workspace.Report) (lines []string) {
	const most = 100 // a jail can leave any number
	reports = slices.DeleteFunc(slices.Clone(reports), func(r workspace.Report) bool {
		twin := slices.ContainsFunc(reports[:min(len(reports), most)], func(o workspace.Report) bool { return o.Kind == workspace.File && o.Path == r.Path })
		return r.Err == nil && (r.ForJails || r.Kind == workspace.Staged && twin)
	})
	for _, r := range reports[:min(len(reports), most)] {
		switch {
		case r.Err != nil:
			lines = append(lines, "could not hold "+r.String()+": "+r.Err.Error())
		case r.Kind == workspace.Committed:
			lines = append(lines, r.String())
		default:
			lines = append(lines, "held "+r.String())
		}
	}
	if len(reports) > most {
		lines = append(lines, fmt.Sprint("held ", len(reports)-most, " more"))
	}
	return lines
}

func warnOfHeld(id, prefix string, reports []workspace.Report, warn func(error)) {
	for _, r := range reports {
		if r.ForJails && r.Err == nil { // they may have been given outside the jail, and must not vanish unsaid
			warn(hint.With(fmt.Errorf("%stook the new answers out of %s, so they count in this workspace's jails only", prefix, r.Path),
				"to have them outside too: swarph-jail approve "+id))
		}
	}
	lines := findings(reports)
	fix := "to see what is held: swarph-jail diff " + id + "; to keep it: swarph-jail approve " + id
	if slices.ContainsFunc(reports, func(r workspace.Report) bool { return r.Err != nil }) {
		fix = "look at it before you run git or an agent there; if the disk is full, make room, and swarph-jail gc finishes the job"
	}
	for i, line := range lines {
		if err := errors.New(prefix + line); i < len(lines)-1 {
			warn(err)
		} else {
			warn(hint.With(err, fix))
		}
	}
}
