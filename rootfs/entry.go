package rootfs

import "io/fs"

// Private is the directory under which we put things of our own, so that they can
// never collide with a host path that the jail also sees.
const Private = "/jail"

// Kind says what an Entry puts at its path.
type Kind uint8

const (
	// Bind shows the host's file or directory Source.
	Bind Kind = iota
	// Pin mounts what is already at Path on itself, a symbolic link included,
	// so that the jail can neither rename nor remove it. It is read-only unless
	// Writable, and never more writable than what it lies in.
	Pin
	// Tmpfs is an empty directory in memory.
	Tmpfs
	// Dir is an empty directory in one of the jail's own file systems.
	Dir
	// File is a file holding Data in one of the jail's own file systems or its
	// kept HOME. It is as writable as what it lies in.
	File
	// Link is a symbolic link to Source, in the same places as a File.
	Link
	// Lease is a read-only mounted file that starts with Data, and that the
	// supervisor can rewrite.
	Lease
	// Cover mounts a symbolic link to Source, a path inside the jail, on the
	// existing host file at Path. The supervisor can put it back.
	Cover
	// Mask mounts a read-only file that holds Data, or an empty directory if Mode
	// is a directory's, on the host's at Path. It moves with the directories above
	// it, which are not pinned. The supervisor can put it back.
	Mask
	// Proc is the jail's /proc.
	Proc
	// Devpts is the jail's /dev/pts.
	Devpts
	// Device shows the host's device node Source.
	Device
)

// An Entry is one thing that a jail sees. Directories above it are made as
// needed, but never in a host directory that is not Ours.
type Entry struct {
	Kind     Kind
	Path     string // inside the jail
	Source   string // see Kind; a host path has no symbolic link in it
	Data     []byte
	Mode     fs.FileMode // of a File; 0 means 0644
	Writable bool
	// Owned makes a Bind appear to belong to the jail's user when root
	// launches. A writable Bind always does.
	Owned bool
	// Ours marks a Bind of a directory in our state folder, such as a kept
	// HOME, in which files and mount points may be made.
	Ours bool
	// Fork marks a Bind of a private copy of what the host has at Path.
	Fork bool
	// Optional marks what the host may remove during the launch. The jail then has
	// neither this entry nor any below it.
	Optional bool
	// Overlay, in a writable Bind, shows those layers in place of Source.
	Overlay *Overlay
	// Why completes "the jail sees this because it is ...".
	Why string

	isHome bool // it is HOME, or a directory in it that only holds other entries
}
