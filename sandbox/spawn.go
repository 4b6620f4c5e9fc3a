package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/opencontainers/runc/libcontainer/utils"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/proc"
	_ "github.com/BrainSurfing-tech/swarph-jail/sandbox/internal/pid1" // takes over in the program that startPID1 starts
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/internal/wire"
)

// Inside reports whether this process is in a jail.
func Inside() bool {
	cmdline, _ := os.ReadFile("/proc/1/cmdline")
	return string(cmdline) == wire.Name+"\x00"
}

// Spawn starts a jail's PID 1, which waits for Build.
func Spawn(iso Isolation) (*Jail, error) {
	// Descriptors that we inherited must reach neither the jail nor anything else we start.
	if err := utils.CloseExecFrom(3); err != nil {
		return nil, explain(fmt.Errorf("cannot close inherited descriptors: %w", err))
	}
	var flags uintptr
	for _, ns := range iso.namespaces() {
		flags |= ns.flag
	}
	pid, sockets, err := startPID1(flags, iso.capabilities())
	if err != nil {
		return nil, explain(fmt.Errorf("cannot create namespaces: %w", err))
	}
	j := &Jail{isolation: iso, pid: pid, control: wire.NewConn(sockets[0]), command: wire.NewConn(sockets[1])}
	if err = writeIDMaps(pid, iso); err == nil {
		err = preferForOOM(pid)
	}
	if err == nil {
		err = j.control.Send(wire.Setup{UID: iso.UID, GID: iso.GID, Hostname: Hostname, ByRoot: iso.ByRoot, HostNetwork: iso.HostNetwork}.Encode())
	}
	if err != nil {
		j.Close()
		return nil, err
	}
	return j, nil
}

// capabilities returns those with which PID 1 builds the jail.
func (iso Isolation) capabilities() []uintptr {
	list := []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP, unix.CAP_SETUID, unix.CAP_SETGID}
	if iso.Overlays { // one enters its work directory, of mode 0, as whoever mounted it
		list = append(list, unix.CAP_DAC_OVERRIDE)
	}
	return list
}

// startPID1 runs this program again in new namespaces, and returns our ends of
// its control and command sockets.
func startPID1(namespaces uintptr, capabilities []uintptr) (pid int, ours []int, err error) {
	const closed = ^uintptr(0)
	files := []uintptr{closed, closed, uintptr(unix.Stderr)}
	for range 2 {
		pair, err := unix.Socketpair(unix.AF_UNIX, wire.SocketType, 0)
		if err != nil {
			wire.Close(ours...)
			return 0, nil, err
		}
		defer unix.Close(pair[1])
		ours, files = append(ours, pair[0]), append(files, uintptr(pair[1]))
	}
	pid, err = startSelf(files, &syscall.SysProcAttr{
		Cloneflags:  namespaces,
		Setsid:      true,
		AmbientCaps: capabilities,
	})
	if err != nil {
		wire.Close(ours...)
	}
	return pid, ours, err
}

func startSelf(files []uintptr, sys *syscall.SysProcAttr) (pid int, err error) {
	// Go copies our address space for a new user namespace, since it would write
	// the id maps before the exec. We write them after it.
	sys.Cloneflags |= unix.CLONE_VFORK | unix.CLONE_VM
	return syscall.ForkExec("/proc/self/exe", []string{wire.Name}, &syscall.ProcAttr{Env: []string{"GOMAXPROCS=1"}, Files: files, Sys: sys})
}

func writeIDMaps(pid int, iso Isolation) error {
	write := func(name, text string) error { return os.WriteFile(proc.Path(pid, name), []byte(text), 0) }
	line := func(inside, outside int) string { return strconv.Itoa(inside) + " " + strconv.Itoa(outside) + " 1" }
	err := write("uid_map", line(iso.UID, iso.HostUID))
	if err == nil && !iso.ByRoot { // root's jail has root's groups to drop
		err = write("setgroups", "deny")
	}
	if err == nil {
		err = write("gid_map", line(iso.GID, iso.HostGID))
	}
	if err != nil && iso.ByRoot {
		return hintNotAsRoot(fmt.Errorf("cannot give the jail the unused host uid %d: %w", iso.HostUID, err))
	}
	if err != nil {
		return explain(fmt.Errorf("cannot map your uid into the jail: %w", err))
	}
	return nil
}
