package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type login struct{}

func (*login) plan(*draft) error { return nil }

func (*login) start(*sandbox.Jail) error { return nil }

func (*login) finish(*Result) {}
