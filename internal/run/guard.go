package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type guarded struct{}

func (*guarded) plan(*draft) error { return nil }

func (*guarded) start(*sandbox.Jail) error { return nil }

func (*guarded) finish(*Result) {}
