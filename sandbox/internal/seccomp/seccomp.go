// Package seccomp is the jail's system call filter: a list of what no agent needs.
//
//	err := seccomp.Load(byRoot)
//
// It has tables for amd64 and arm64, and for the 32-bit ABI of each.
package seccomp

import (
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Load puts every thread of this process under the filter, and under
// no_new_privs. byRoot adds the rules for id-mapped mounts.
func Load(byRoot bool) error {
	filter := compile(machineABIs(), rulesFor(byRoot))
	header := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// The other threads take no_new_privs from the one that loads the filter.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot set no_new_privs: %w", err)
	}
	// Before Linux 5.16 a filter without SPEC_ALLOW turns on mitigations that slow
	// every build, and that guard the jailed process from itself.
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header))); errno != 0 {
		return fmt.Errorf("cannot load the seccomp filter: %w", errno)
	}
	return nil
}

// machineABIs is empty on a machine that we have no table for, where the filter
// then lets nothing run.
func machineABIs() []abi {
	switch runtime.GOARCH {
	case "amd64":
		return amd64ABIs
	case "arm64":
		return arm64ABIs
	}
	return nil
}

func rulesFor(byRoot bool) []rule {
	if byRoot {
		return slices.Concat(denied, deniedByRoot)
	}
	return denied
}
