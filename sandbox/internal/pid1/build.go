package pid1

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/loopback"
	"github.com/BrainSurfing-tech/swarph-jail/mounts"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/internal/seccomp"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/internal/wire"
)

// build takes the supervisor's first two requests. It returns the root, and the
// plan's leases, listeners and capture sockets.
func build(control wire.Conn) (*mounts.Root, []int, error) {
	setup, err := receive(control, wire.DecodeSetup)
	if err == nil {
		err = becomeUser(setup)
	}
	if err == nil {
		err = setUpNamespaces(setup)
	}
	if err != nil {
		return nil, nil, err
	}
	var captured []int
	if !setup.HostNetwork {
		captured = capture()
	}
	plan, err := receive(control, wire.DecodePlan)
	if err != nil {
		return nil, nil, err
	}
	root, err := buildRoot(control, plan, setup.ByRoot)
	if err != nil {
		return nil, nil, err
	}
	if err := dropOverlayCapability(); err != nil {
		return nil, nil, err
	}
	if setup.HostNetwork && len(plan.Ports) > 0 {
		return nil, nil, errors.New("a jail on the host's network has no loopback of its own to listen on")
	}
	fds := root.Leases
	for _, port := range plan.Ports {
		fd, err := listenOnLoopback(port)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot listen on port %d in the jail: %w", port, err)
		}
		fds = append(fds, fd)
	}
	return root, append(fds, captured...), nil
}

// listenOnLoopback takes port on 127.0.0.1 and ::1 with one socket, as the jail has no
// other interface. It leaves the socket open on failure, since PID 1 then exits.
func listenOnLoopback(port uint16) (int, error) {
	fd, address, err := newDualSocket(port)
	if err != nil {
		return -1, err
	}
	return fd, cmp.Or(unix.Bind(fd, address), unix.Listen(fd, unix.SOMAXCONN))
}

func buildRoot(control wire.Conn, plan wire.Plan, byRoot bool) (*mounts.Root, error) {
	if byRoot {
		return mounts.Build(plan.Mounts, plan.Contents, func(m specs.Mount) (int, error) {
			detached, err := control.ReceiveFD()
			if errors.Is(err, unix.ENOENT) {
				err = &mounts.Error{Op: mounts.OpOpen, Path: m.Source, Err: err}
			}
			return detached, err
		})
	}
	host, err := mounts.OpenHost(nil)
	if err != nil {
		return nil, err
	}
	defer host.Close()
	return mounts.Build(plan.Mounts, plan.Contents, host.CloneMount)
}

func receive[T wire.Setup | wire.Plan](c wire.Conn, decode func(*wire.Message) (T, error)) (request T, err error) {
	m, err := c.Receive()
	if err != nil {
		return request, err
	}
	return decode(m)
}

// setUpNamespaces names the host, brings up loopback and loads the seccomp filter,
// while the supervisor makes the plan.
func setUpNamespaces(setup wire.Setup) error {
	resetSignalHandlers()
	if err := unix.Sethostname([]byte(setup.Hostname)); err != nil {
		return fmt.Errorf("sethostname: %w", err)
	}
	if !setup.HostNetwork {
		if err := loopback.Up(); err != nil {
			return fmt.Errorf("cannot bring up the jail's loopback: %w", err)
		}
	}
	return seccomp.Load(setup.ByRoot)
}
