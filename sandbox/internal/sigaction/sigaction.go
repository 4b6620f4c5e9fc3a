// Package sigaction gives a signal its default action behind the runtime's back,
// since os/signal offers no way to it.
package sigaction

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// An Action is the kernel's struct, kept opaque. Its zero value is SIG_DFL.
type Action [4]uint64

// Swap sets a signal's action, and returns the old one.
func Swap(sig unix.Signal, action Action) (old Action) {
	const maskSize = 8
	// It fails only for SIGKILL and SIGSTOP, whose action is the default already.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&old)), maskSize, 0, 0)
	return old
}
