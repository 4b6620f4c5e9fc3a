package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type home struct{}

func (*home) plan(*draft) error { return nil }

func (*home) start(*sandbox.Jail) error { return nil }

func (*home) finish(*Result) {}
