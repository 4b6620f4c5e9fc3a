package run

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/BrainSurfing-tech/swarph-jail/internal/hint"
	"github.com/BrainSurfing-tech/swarph-jail/internal/hostile"
	"github.com/BrainSurfing-tech/swarph-jail/internal/place"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
)

// untrusted carries out --untrusted, which refuses a repository that could make git
// run a program, and --base, which refuses a checkout that has nothing to review.
type untrusted struct{ idle }

func (*untrusted) plan(d *draft) error {
	if d.workspace == "" {
		if d.cfg.Base != "" {
			return hint.With(errors.New("--base has no checkout to compare"), "leave out --no-workspace")
		}
		return nil
	}
	if d.cfg.Untrusted {
		if err := listFindings(d.workspace, preflight.Check(d.workspace, d.dirs.Home)); err != nil {
			return err
		}
		d.note("preflight", "nothing in the repository makes git run a program")
	}
	if d.cfg.Base == "" {
		return nil
	}
	if d.dry {
		d.note("base", "the checkout must differ from "+d.cfg.Base)
		return nil
	}
	return CheckBase(d.workspace, d.cfg.Base, d.warn)
}

// listFindings returns an error that lists findings, or nil if there are none.
func listFindings(dir string, findings []preflight.Finding) error {
	const most = 20
	var errs []error
	for _, f := range findings[:min(len(findings), most)] {
		errs = append(errs, errors.New(f.String()))
	}
	return errors.Join(append(errs, FindingsError(dir, findings))...)
}

// FindingsError returns an error that counts the findings in dir and names the fix,
// or nil if there are none.
func FindingsError(dir string, findings []preflight.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	err := fmt.Errorf("refused %s, for %d findings", dir, len(findings))
	if len(findings) == 1 {
		err = fmt.Errorf("refused %s, for 1 finding", dir)
	}
	if info, failure := os.Stat(dir); failure != nil || !info.IsDir() {
		return hint.With(err, "name a directory that you can enter")
	}
	r, _ := preflight.Discover(dir)
	// Tools such as husky set up what a clone does not carry.
	if r.WorkTree != "" && slices.ContainsFunc(findings, func(f preflight.Finding) bool {
		return (f.Kind == preflight.Setting || f.Kind == preflight.Hook) && (place.Within(f.File, r.CommonDir) || len(f.Via) > 0)
	}) {
		fresh := hostile.Quote(r.WorkTree + "-fresh")
		return hint.With(err, "if that is your own tooling, use a fresh clone: git clone --no-local "+hostile.Quote(r.WorkTree)+" "+fresh+
			" && git -C "+fresh+" config --remove-section remote.origin")
	}
	return hint.With(err, "run no git there until you have removed what is listed")
}
