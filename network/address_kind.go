package network

import (
	"net/netip"
	"strings"
)

// An addressKind says how close to the operator an address is. Later kinds are closer.
type addressKind uint8

const (
	public addressKind = iota

	// The operator's networks. Granting a name grants these.
	private
	shared
	reserved
	neighbour

	// The operator's machine and its link. Only a grant of the address itself
	// opens these, because whoever runs a granted name's DNS could point it here.
	linkLocal
	metadata
	hostItself
	loopback
)

func (k addressKind) String() string {
	return [...]string{
		public:     "a public address",
		private:    "a private address",
		shared:     "a shared (100.64/10) address",
		reserved:   "a reserved address",
		neighbour:  "on one of the host's own subnets",
		linkLocal:  "a link-local address",
		metadata:   "a cloud's metadata address",
		hostItself: "an address of the host itself",
		loopback:   "a loopback address",
	}[k]
}

// classify goes by the address alone, so it never returns neighbour or hostItself.
func classify(addr netip.Addr) addressKind {
	addr = embeddedIPv4(addr)
	switch {
	case addr.IsLoopback(), addr.IsUnspecified(): // dialling 0.0.0.0 reaches the loopback
		return loopback
	case addr.IsLinkLocalUnicast():
		return linkLocal
	case within(addr, "168.63.129.16/32", "100.100.100.200/32", "192.0.0.192/32", "fd00:ec2::/64", "fd20:ce::254/128"):
		return metadata
	case addr.IsPrivate():
		return private
	case within(addr, "100.64.0.0/10"):
		return shared
	case within(addr, "0.0.0.0/8", "192.0.0.0/24", "198.18.0.0/15", "224.0.0.0/3", "2001::/32"),
		addr.Is6() && !within(addr, "2000::/3"):
		return reserved
	}
	return public
}

// embeddedIPv4 returns the IPv4 address that packets for addr end up at, or addr.
func embeddedIPv4(addr netip.Addr) netip.Addr {
	b := addr.As16()
	switch {
	case addr.Is4(), addr.IsLoopback():
		return addr
	case within(addr, "::ffff:0:0/96", "64:ff9b::/96", "::ffff:0:0:0/96", "::/96"): // mapped, NAT64, translated, compatible
		return netip.AddrFrom4([4]byte(b[12:]))
	case within(addr, "2002::/16"): // 6to4
		return netip.AddrFrom4([4]byte(b[2:]))
	}
	return addr
}

// within reports whether any of prefixes contains addr. It parses them on each call,
// since a package-level table would be built at every launch.
func within(addr netip.Addr, prefixes ...string) bool {
	for _, p := range prefixes {
		if netip.MustParsePrefix(p).Contains(addr) {
			return true
		}
	}
	return false
}

// isLocalName reports whether name, by its form, belongs to a local network.
func isLocalName(name string) bool {
	dot := strings.LastIndexByte(name, '.')
	switch name[dot+1:] {
	case "localhost", "localdomain", "local", "internal", "intranet", "private", "corp", "home", "lan", "arpa":
		return true
	}
	return dot < 0
}
