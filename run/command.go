package run

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/cmdline"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
)

// addPrograms makes the command and the toolchains visible in the jail, and keeps
// the jail from changing the files that decide what its next launch is granted.
func (d *draft) addPrograms() {
	// The jail's PATH comes first, since --env may have changed it.
	d.root.Toolchains(append([]string{"PATH=" + d.getenv("PATH")}, d.operator.Environ...))
	d.setenvUnlessAssigned(d.root.Env()...)
	d.program = d.addCommand(0)
	if d.provider != nil {
		d.cli = d.program
		if filepath.Base(d.args[0]) != d.provider.Name {
			d.cli = d.root.Command(d.provider.Name)
		} else {
			d.warnOfSelfChange()
		}
	}
	for _, name := range d.cfg.Programs {
		d.root.Command(name)
	}
	d.addVirtualEnvironments()
	for _, path := range d.cfg.Protected {
		d.root.Protect(path, "what decides this jail's grants")
	}
	if self, err := os.Executable(); err == nil {
		d.root.Protect(self, "swarph-jail itself")
	}
	for _, script := range launchingScripts() {
		d.root.Protect(script, "the script that launched this jail")
	}
}

// addVirtualEnvironments makes the workspace's Python visible, or says how to. Without it,
// uv takes the environment for broken, and deletes it.
func (d *draft) addVirtualEnvironments() {
	if d.workspace != "" {
		d.root.VirtualEnvironments(d.workspace)
		d.root.VirtualEnvironments(d.dir)
	}
	for _, u := range d.root.UnknownInstallations() {
		d.warn(hint.With(fmt.Errorf("%s leads to %s, which the jail does not see, since a jail could have made that link", u.Link, u.Dir),
			"if you made it, pass --ro "+hostile.Quote(u.Dir)))
	}
}

// addCommand makes visible the program that argument i names, and the script or
// command that it is to run. It returns the program's host path, or "".
func (d *draft) addCommand(i int) string {
	name := d.args[i]
	if strings.Contains(name, "/") {
		name = d.locate(i)
	} else {
		for dir := range strings.SplitSeq(d.getenv("PATH"), ":") {
			if !filepath.IsAbs(dir) && d.workspace != "" { // such as . or bin
				d.root.Script(d.workspace + "/" + dir + "/" + name)
			}
		}
	}
	if script := cmdline.ScriptIndex(d.args[i:]); script > 0 {
		d.root.Script(d.locate(i + script))
	} else if wrapped := cmdline.WrappedIndex(d.args[i:]); wrapped > 0 {
		d.warnOfMissedLogin(d.args[i+wrapped])
		d.addCommand(i + wrapped)
	}
	return d.root.Command(name)
}

// warnOfMissedLogin warns that a provider's CLI behind a wrapper gets no login. The
// CLI would only say that it is logged out, which points at the wrong cause.
func (d *draft) warnOfMissedLogin(wrapped string) {
	if p := creds.ForCommand(wrapped); p != nil && d.provider == nil && d.cfg.Creds != CredsNone {
		d.warn(hint.With(fmt.Errorf("%s gets no login, because the command is %s", p.Name, d.args[0]), "pass --provider "+p.Name+", or --creds none if you mean that"))
	}
}

// warnOfSelfChange is for those who have an alias. The CLI reports success for a change
// that only its copy in the jail has.
func (d *draft) warnOfSelfChange() {
	if subcommand := d.provider.SelfChanging(d.args[1:]); subcommand != "" {
		name := d.provider.Name
		d.warn(hint.With(fmt.Errorf("in a jail, `%s %s` does not change your own login, settings or installation", name, subcommand),
			"to change those, go past any alias: command "+name+" "+subcommand))
	}
}

// locate returns the host path of the file that argument i names. If the jail
// starts in another directory than the launcher, the argument becomes that path.
func (d *draft) locate(i int) string {
	name := d.args[i]
	if filepath.IsAbs(name) {
		return name
	}
	here, there := d.cwd+"/"+name, d.dir+"/"+name
	typed, err := os.Stat(here)
	if err != nil {
		return there
	}
	if found, err := os.Stat(there); err != nil || !os.SameFile(typed, found) {
		d.args[i] = filepath.Clean(here)
	}
	return here
}
