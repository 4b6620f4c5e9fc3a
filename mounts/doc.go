// Package mounts builds a root file system from a list of OCI mounts, with the
// descriptor-based mount API, and makes it the root of the calling process:
//
//	host, err := mounts.OpenHost(nil)
//	root, err := mounts.Build(list, contents, host.CloneMount)
//	host.Close()
//
// It decides nothing: the list gives the order, and says where a mount point
// may be made. No source or destination is resolved through a symbolic link, so
// one swapped in after the list was made cannot redirect the build. A link in the
// middle of a path is an error. A link at its end is mounted, or mounted on, itself.
//
// Paths are absolute and clean. It needs Linux 5.12, and Build needs a mount
// namespace of its own.
package mounts

// The values of Type that a list may use. Those that start with x- are ours:
// Dir, File and Symlink create that thing, and mount nothing.
const (
	Bind    = "bind"
	Tmpfs   = "tmpfs"
	Proc    = "proc"
	Devpts  = "devpts"
	Dir     = "x-dir"
	File    = "x-file"  // with a mode= option
	Symlink = "x-link"  // Source is the link's target
	Lease   = "x-lease" // a file on a private tmpfs that Root.Leases can rewrite
)

// Options besides those of the form key=value, which go to the file system.
const (
	Recursive = "rbind"
	ReadOnly  = "ro"
	NoSuid    = "nosuid"
	NoDev     = "nodev"
	NoExec    = "noexec"
	// IDMap shows a bind's owner as the jail's user.
	IDMap = "ridmap"
	// Create allows making the destination and the directories above it.
	Create = "x-create"
	// Inside says that a bind's Source lies in the new root, and may be a link.
	Inside = "x-inside"
	// Optional is for what the host may remove at any moment. If a path of this
	// mount or of one below it is missing, they are all left out.
	Optional = "x-optional"
)

// Contents holds what File and Lease entries start with, by destination.
type Contents map[string][]byte
