package run

import "github.com/BrainSurfing-tech/swarph-jail/sandbox"

type caches struct{}

func (*caches) plan(*draft) error { return nil }

func (*caches) start(*sandbox.Jail) error { return nil }

func (*caches) finish(*Result) {}
