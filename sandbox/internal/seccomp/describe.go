package seccomp

import (
	"math"

	"github.com/opencontainers/runtime-spec/specs-go"
)

// Describe returns the rules in OCI's terms.
func Describe(byRoot bool) *specs.LinuxSeccomp {
	filter := &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Flags: []specs.LinuxSeccompFlag{specs.LinuxSeccompFlagSpecAllow}}
	for _, a := range machineABIs() {
		filter.Architectures = append(filter.Architectures, a.name)
	}
	for _, r := range rulesFor(byRoot) {
		for _, args := range describeConditions(r.when) {
			filter.Syscalls = append(filter.Syscalls, specs.LinuxSyscall{
				Names: []string{r.name}, Action: specs.ActErrno, ErrnoRet: new(uint(r.errno)), Args: args,
			})
		}
	}
	return filter
}

// describeConditions returns alternatives, since OCI cannot test for any of
// several bits.
func describeConditions(when []condition) [][]specs.LinuxSeccompArg {
	if len(when) == 0 {
		return [][]specs.LinuxSeccompArg{nil}
	}
	c := when[0]
	var alternatives [][]specs.LinuxSeccompArg
	add := func(mask, value uint32) {
		for _, rest := range describeConditions(when[1:]) {
			arg := specs.LinuxSeccompArg{Index: uint(c.arg), Value: uint64(mask), ValueTwo: uint64(value), Op: specs.OpMaskedEqual}
			alternatives = append(alternatives, append(rest, arg))
		}
	}
	if c.anyBits == 0 {
		add(math.MaxUint32, c.equals)
	}
	for bits := c.anyBits; bits != 0; bits &= bits - 1 {
		add(bits&-bits, bits&-bits)
	}
	return alternatives
}
