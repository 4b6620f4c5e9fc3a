package run

import (
	"context"
	"slices"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/internal/environ"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

// A Preview is the jail that a Config would make.
type Preview struct {
	// Spec is the plan, without the values of variables that were asked for.
	Spec    *specs.Spec
	Entries []rootfs.Entry
	Facts   []Fact

	draft *draft
}

// A Fact is a line about a jail that its files and variables do not show.
type Fact struct{ Topic, Text string }

// Redacted stands for a value that may be a secret.
const Redacted = "<redacted>"

// NewPreview plans a run, and starts and stores nothing.
func NewPreview(cfg Config) (*Preview, error) {
	if err := cfg.check(); err != nil {
		return nil, err
	}
	s := supervisor{cfg: &cfg, isolation: cfg.isolation()}
	defer s.finish(&Result{})
	d, plan, err := s.plan(context.Background, true)
	if err != nil {
		return nil, err
	}
	if cfg.Timeout > 0 {
		d.note("timeout", cfg.Timeout.String())
	}
	env := slices.Clone(d.env)
	for i, entry := range env {
		name := environ.Name(entry)
		if asked := d.allowed.Judge(name); asked.Passes && asked != (creds.Env{}).Judge(name) {
			env[i] = name + "=" + Redacted
		}
	}
	slices.Sort(env)
	plan.Spec.Process.Env = env
	plan.Spec.Linux.Seccomp = d.isolation.Seccomp()
	return &Preview{Spec: plan.Spec, Entries: d.view.Entries(), Facts: d.facts, draft: d}, nil
}

// Workspace returns the directory that the jail would work in, or "".
func (p *Preview) Workspace() string { return p.draft.workspace }
