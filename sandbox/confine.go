package sandbox

import (
	"errors"
	"fmt"
	"os/signal"
	"unsafe"

	"golang.org/x/sys/unix"
)

// confineThread leaves the calling thread, and so all that it starts, with an
// empty keyring, no capability, no way to gain one, and the seccomp filter.
func confineThread(byRoot bool) error {
	shieldFromSignals()
	// With no name, the keyring is a new one that nobody else can join.
	if _, err := unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0); err != nil && !errors.Is(err, unix.ENOSYS) {
		return fmt.Errorf("cannot give the jail a keyring of its own: %w", err)
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("cannot drop capabilities: %w", err)
	}
	if err := prctl(unix.PR_SET_NO_NEW_PRIVS, 1); err != nil {
		return fmt.Errorf("cannot set no_new_privs: %w", err)
	}
	filter := compileFilter(machineABIs(), rulesFor(byRoot))
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Before Linux 5.16 a filter otherwise turns on mitigations that slow every
	// build, and that guard the jailed process from itself.
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return fmt.Errorf("cannot load the seccomp filter: %w", errno)
	}
	return nil
}

func dropCapabilities() error {
	for capability := uintptr(0); ; capability++ {
		err := prctl(unix.PR_CAPBSET_DROP, capability)
		if errors.Is(err, unix.EINVAL) { // past this kernel's last one
			break
		}
		if err != nil {
			return err
		}
	}
	// Emptying the permitted set empties the ambient one.
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

func prctl(option int, value uintptr) error { return unix.Prctl(option, value, 0, 0, 0) }

// shieldFromSignals takes away the runtime's handlers, which would let
// `kill 1` in the jail end it: the kernel drops any signal that a PID 1 has no
// handler for. HUP and INT stay ignored if they were, for the command to inherit.
func shieldFromSignals() {
	const firstRealtime = 32
	for sig := unix.Signal(1); sig < firstRealtime; sig++ {
		if sig != unix.SIGURG && !signal.Ignored(sig) { // the runtime preempts with SIGURG
			swapAction(sig, sigaction{})
		}
	}
}

// sigaction is the kernel's struct, kept opaque. Its zero value is SIG_DFL.
type sigaction [4]uint64

// swapAction sets a signal's action behind the runtime's back, which offers no
// way to the default one, and returns the old action.
func swapAction(sig unix.Signal, action sigaction) (old sigaction) {
	const maskSize = 8
	// It fails only for SIGKILL and SIGSTOP, whose action is the default already.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}
