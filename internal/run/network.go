package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type network struct{}

func (*network) plan(*draft) error { return nil }

func (*network) start(*sandbox.Jail) error { return nil }

func (*network) finish(*Result) {}
