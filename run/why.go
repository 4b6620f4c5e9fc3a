package run

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/cgroup"
)

// An Answer says what a jail gets of one path, host or variable.
type Answer struct {
	// Verdict is a word or two, such as "read-only" or "refused".
	Verdict string
	Rule    string
	// Flag is the flag that would grant more, if there is one.
	Flag string
}

// Why explains what cfg's jail gets of subject, which is a path, a host, URL or
// local port, a variable's name, or a program on PATH.
func Why(cfg Config, subject string) (Answer, error) {
	// No answer depends on a login or a limit, so a missing one must not prevent it.
	cfg.Command, cfg.Creds, cfg.Limits = []string{"true"}, CredsNone, cgroup.Limits{}
	if cfg.Provider != nil {
		cfg.Command[0] = cfg.Provider.Name
	}
	p, err := NewPreview(cfg)
	if err != nil {
		return Answer{}, err
	}
	d := p.draft
	_, err = os.Lstat(subject)
	isFile := err == nil
	switch {
	case subject == "":
		return Answer{}, errors.New("the path, host or variable is empty")
	case strings.Contains(subject, "://"):
		return d.explainHost(subject)
	case strings.Contains(subject, "/") || subject[0] == '.' || subject[0] == '~' || isFile:
		return d.explainPath(subject)
	case strings.Trim(subject, "0123456789") == "":
		return d.explainHost("localhost:" + subject)
	case !strings.ContainsAny(subject, ".:-") && (strings.Contains(subject, "_") || subject == strings.ToUpper(subject)):
		return d.explainVariable(subject), nil
	}
	if program, err := exec.LookPath(subject); err == nil {
		answer, err := d.explainPath(program)
		answer.Rule = "it is " + program + ", and " + answer.Rule
		if answer.Verdict == rootfs.ReadOnly.String() { // which is enough to run it
			answer.Flag = ""
		}
		return answer, err
	}
	return d.explainHost(subject)
}

func (d *draft) explainPath(name string) (Answer, error) {
	// With no current directory, a relative path would be judged as if from /.
	if _, err := os.Getwd(); err != nil && name[0] != '/' && name[0] != '~' {
		return Answer{}, err
	}
	name = d.absolute(name)
	access, rule := d.view.Judge(name)
	flag, objection := d.view.FlagFor(name)
	if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) && access == rootfs.Hidden && objection == nil && flag != "" {
		flag, objection = "", errors.New("the host has no such path") // FlagFor takes it for an output
	}
	if objection != nil {
		rule += ", and " + objection.Error()
	}
	return Answer{Verdict: access.String(), Rule: rule, Flag: flag}, nil
}

func (d *draft) explainVariable(name string) Answer {
	v, inside := d.allowed.Judge(name), d.getenv(name)
	switch {
	case inside != "" && !slices.Contains(d.allowed.Apply(d.operator.Environ), name+"="+inside):
		return Answer{Verdict: "replaced", Rule: "swarph-jail sets its own"}
	case v.Passes && inside == "":
		return Answer{Verdict: "passed", Rule: v.Rule + ", but it has no value now"}
	case v.Passes:
		return Answer{Verdict: "passed", Rule: v.Rule}
	}
	answer := Answer{Verdict: "withheld", Rule: v.Rule}
	if named, err := creds.ParseEnv([]string{name}); err == nil && named.Judge(name).Passes {
		answer.Flag = "--env " + hostile.Quote(name)
	}
	return answer
}
