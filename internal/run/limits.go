package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type limits struct{}

func (*limits) plan(*draft) error { return nil }

func (*limits) start(*sandbox.Jail) error { return nil }

func (*limits) finish(*Result) {}
