package seccomp

import (
	"encoding/binary"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"
)

func machine(t *testing.T, filter program) func(arch, number uint32, args [6]uint32) uint32 {
	instructions := make([]bpf.Instruction, len(filter))
	for i, f := range filter {
		instructions[i] = bpf.RawInstruction{Op: f.Code, Jt: f.Jt, Jf: f.Jf, K: f.K}.Disassemble()
	}
	vm, err := bpf.NewVM(instructions)
	if err != nil {
		t.Fatal(err)
	}
	return func(arch, number uint32, args [6]uint32) uint32 {
		// This machine loads words as a packet has them. The high halves are noise.
		data := slices.Repeat([]byte{0xff}, offsetArgs+8*len(args))
		binary.BigEndian.PutUint32(data[offsetNumber:], number)
		binary.BigEndian.PutUint32(data[offsetArch:], arch)
		for i, arg := range args {
			binary.BigEndian.PutUint32(data[offsetArgs+8*i:], arg)
		}
		action, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return uint32(action)
	}
}

// described judges a call as an OCI runtime would from our printed plan.
func described(filter *specs.LinuxSeccomp, name string, args [6]uint32) uint32 {
	for _, s := range filter.Syscalls {
		if s.Names[0] == name && !slices.ContainsFunc(s.Args, func(a specs.LinuxSeccompArg) bool { return uint64(args[a.Index])&a.Value != a.ValueTwo }) {
			return unix.SECCOMP_RET_ERRNO | uint32(*s.ErrnoRet)
		}
	}
	return unix.SECCOMP_RET_ALLOW
}

// callNames reads x/sys's tables, which are generated from the kernel's headers.
func callNames(t *testing.T, goarch string) map[uint32]string {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output()
	if err != nil {
		t.Fatal(err)
	}
	table, err := os.ReadFile(strings.TrimSpace(string(dir)) + "/zsysnum_linux_" + goarch + ".go")
	if err != nil {
		t.Fatal(err)
	}
	names := map[uint32]string{}
	for _, m := range regexp.MustCompile(`SYS_(\w+) += (\d+)`).FindAllStringSubmatch(string(table), -1) {
		number, _ := strconv.Atoi(m[2])
		names[uint32(number)] = strings.ToLower(m[1])
	}
	return names
}

func TestTheFilterIsWhatThePlanSays(t *testing.T) {
	arg := rapid.OneOf(rapid.Uint32(), rapid.SampledFrom([]uint32{0, 1, 0o755, 0o4755, 0o2000, unix.O_CREAT, unix.O_TMPFILE, unix.O_DIRECTORY, unix.TIOCSTI, unix.TIOCSETD, unix.AF_VSOCK}))
	for _, abis := range [][]abi{amd64ABIs, arm64ABIs} {
		for _, a := range abis {
			names := callNames(t, []string{"amd64", "386", "arm64", "arm"}[a.column])
			for _, byRoot := range []bool{false, true} {
				run, description := machine(t, compile(abis, rulesFor(byRoot))), Describe(byRoot)
				rapid.Check(t, func(t *rapid.T) {
					args := [6]uint32(rapid.SliceOfN(arg, 6, 6).Draw(t, "args"))
					for number := range uint32(lastKnown + 1) {
						if got, want := run(a.audit, number, args), described(description, names[number], args); got != want {
							t.Fatalf("%s: %s (%d) gets %#x, want %#x", a.name, names[number], number, got, want)
						}
					}
				})
			}
		}
	}
}

func TestTheFilterClosesWhatItDoesNotKnow(t *testing.T) {
	const x32, missing = 0x4000_0000, unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)
	amd64, arm64 := machine(t, compile(amd64ABIs, denied)), machine(t, compile(arm64ABIs, denied))
	for name, c := range map[string]struct{ got, want uint32 }{
		"x32":             {amd64(unix.AUDIT_ARCH_X86_64, x32|1, [6]uint32{}), missing},
		"a future call":   {amd64(unix.AUDIT_ARCH_I386, lastKnown+1, [6]uint32{}), missing},
		"another machine": {amd64(unix.AUDIT_ARCH_AARCH64, 1, [6]uint32{}), unix.SECCOMP_RET_KILL_PROCESS},
		"arm's set_tls":   {arm64(unix.AUDIT_ARCH_ARM, 0xf0005, [6]uint32{}), unix.SECCOMP_RET_ALLOW},
		"past arm's own":  {arm64(unix.AUDIT_ARCH_ARM, armPrivateLast+1, [6]uint32{}), missing},
	} {
		if c.got != c.want {
			t.Errorf("%s gets %#x, want %#x", name, c.got, c.want)
		}
	}
}
