package network

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// isHostAddress asks the kernel whether it would deliver addr to this machine. Unlike
// a list of interface addresses, that is never stale and covers local routes.
func isHostAddress(addr netip.Addr) (bool, error) {
	kind, err := routeType(addr)
	if err != nil {
		return false, fmt.Errorf("cannot tell whether %s is the host's own address: %w", addr, err)
	}
	return kind == unix.RTN_LOCAL || kind == unix.RTN_ANYCAST, nil
}

// isNeighbour reports whether addr is on a subnet of one of the host's interfaces. With
// IPv6, the router and the printers of a home network have public addresses.
func isNeighbour(addr netip.Addr) (bool, error) {
	own, err := net.InterfaceAddrs()
	if err != nil {
		return false, fmt.Errorf("cannot list the host's subnets: %w", err)
	}
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		subnet, ok := a.(*net.IPNet)
		return ok && (subnet.Contains(addr.AsSlice()) || subnet.Contains(embeddedIPv4(addr).AsSlice()))
	}), nil
}

// routeType is `ip route get`.
func routeType(addr netip.Addr) (uint8, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)

	request := struct {
		unix.NlMsghdr
		route unix.RtMsg
		attr  unix.RtAttr
	}{
		unix.NlMsghdr{Type: unix.RTM_GETROUTE, Flags: unix.NLM_F_REQUEST},
		unix.RtMsg{Family: unix.AF_INET6, Dst_len: uint8(addr.BitLen())},
		unix.RtAttr{Type: unix.RTA_DST, Len: uint16(unix.SizeofRtAttr + addr.BitLen()/8)},
	}
	if addr.Is4() {
		request.route.Family = unix.AF_INET
	}
	request.Len = unix.SizeofNlMsghdr + unix.SizeofRtMsg + uint32(request.attr.Len)
	buf, err := binary.Append(make([]byte, 0, 1024), binary.NativeEndian, request)
	if err != nil {
		return 0, err
	}
	if _, err := unix.Write(fd, append(buf, addr.AsSlice()...)); err != nil {
		return 0, err
	}

	// The kernel has answered by the time the write returns.
	buf = buf[:cap(buf)]
	n, err := unix.Read(fd, buf)
	if err != nil {
		return 0, err
	}
	if n < unix.SizeofNlMsghdr+unix.SizeofRtMsg {
		return 0, errors.New("short reply from the kernel")
	}
	body := buf[unix.SizeofNlMsghdr:]
	if binary.NativeEndian.Uint16(buf[4:]) == unix.RTM_NEWROUTE {
		return body[7], nil // rtm_type
	}
	switch errno := unix.Errno(-int32(binary.NativeEndian.Uint32(body))); errno {
	case unix.ENETUNREACH, unix.EHOSTUNREACH, unix.EACCES, unix.EINVAL, unix.EOPNOTSUPP:
		return unix.RTN_UNREACHABLE, nil // no route, a route that rejects, or no IPv6
	default:
		return 0, errno
	}
}
