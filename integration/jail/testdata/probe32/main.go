// Command probe32 is the probe, to be built for the machine's 32-bit ABI.
package main

import (
	"os"

	"github.com/BrainSurfing-tech/swarph-jail/integration/jail/probe"
)

func main() { probe.Main(os.Args[1:]) }
