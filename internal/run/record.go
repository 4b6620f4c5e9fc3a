package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type record struct{}

func (*record) plan(*draft) error { return nil }

func (*record) start(*sandbox.Jail) error { return nil }

func (*record) finish(*Result) {}
