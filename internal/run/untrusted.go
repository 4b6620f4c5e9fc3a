package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type untrusted struct{}

func (*untrusted) plan(*draft) error { return nil }

func (*untrusted) start(*sandbox.Jail) error { return nil }

func (*untrusted) finish(*Result) {}
