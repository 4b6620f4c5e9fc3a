package speed

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// plan returns what `run true` builds, for runc to build too.
func plan(op *rig.Operator) specs.Spec {
	launch(op)() // makes the caches
	var spec specs.Spec
	rig.Check(op.T, json.Unmarshal([]byte(op.Jail("run", "--dry-run", "--json", "true").Want(0).Stdout), &spec))
	for i, m := range spec.Mounts {
		// It cannot mount a link, nor from inside the new root.
		if slices.Contains(m.Options, mounts.Inside) {
			spec.Mounts[i].Source = m.Destination
		} else if m.Type == mounts.Bind && !op.Exists(m.Source) { // a run makes it
			op.Mkdir(m.Source)
		}
	}
	return spec
}

// bubblewrap returns a launch with the dozen mounts that a person writes by hand for
// an agent. It has no seccomp filter, network, login, guard, undo or record.
func bubblewrap(op *rig.Operator) func() {
	op.Need("bwrap")
	args := slices.Concat(strings.Fields(`--unshare-all --die-with-parent --new-session
		--ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/sbin /sbin --symlink usr/lib /lib --symlink usr/lib64 /lib64
		--ro-bind /etc/ssl /etc/ssl --ro-bind /etc/passwd /etc/passwd --ro-bind /etc/hosts /etc/hosts --proc /proc --dev /dev --tmpfs /tmp`),
		[]string{"--tmpfs", op.Home, "--bind", op.Workspace, op.Workspace, "--chdir", op.Workspace, "true"})
	return func() { rig.Must(op.T, op.Command("bwrap", args...)) }
}

// bare returns a launch by the program of that name, which is copied as an installation is.
func bare(op *rig.Operator) func() {
	built, installed := op.Dir+"/bare.built", op.Dir+"/bare"
	build := exec.Command(rig.Need(op.T, "go"), "build", "-buildvcs=false", "-trimpath", "-ldflags=-s -w", "-o", built, "./bare")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	rig.Must(op.T, build)
	rig.Must(op.T, exec.Command("install", built, installed))
	return func() { rig.Must(op.T, op.Command(installed)) }
}

func isDev(m specs.Mount) bool { return len(m.Destination) > 5 && m.Destination[:5] == "/dev/" }

// runc returns a launch with the plan's mounts, namespaces and seccomp filter.
// Its links and files are made once, beforehand.
func runc(op *rig.Operator, spec specs.Spec) func() {
	op.Need("runc")
	bundle := op.Mkdir(op.Dir + "/bundle")
	root := op.Mkdir(bundle + "/rootfs")
	list := []specs.Mount{{Type: mounts.Tmpfs, Source: mounts.Tmpfs, Destination: "/dev"}}
	for _, m := range spec.Mounts {
		m.Options = slices.DeleteFunc(slices.Clone(m.Options), func(o string) bool { return o == mounts.Create || o == mounts.Inside || o == mounts.IDMap })
		switch {
		case isDev(m) && m.Type != mounts.Devpts && m.Type != mounts.Tmpfs: // runc makes these
		case m.Type == mounts.Symlink:
			op.Sh(fmt.Sprintf("mkdir -p $(dirname %s) && ln -s %s %[1]s", root+m.Destination, m.Source)).Want(0)
		case m.Type == mounts.File || m.Type == mounts.Dir:
		default:
			list = append(list, m)
		}
	}
	linux, process := *spec.Linux, *spec.Process
	linux.UIDMappings = []specs.LinuxIDMapping{{HostID: uint32(op.UID), Size: 1}}
	linux.GIDMappings = []specs.LinuxIDMapping{{HostID: uint32(op.GID), Size: 1}}
	linux.Seccomp = &specs.LinuxSeccomp{DefaultAction: specs.ActAllow, Architectures: linux.Seccomp.Architectures, Syscalls: linux.Seccomp.Syscalls}
	process.User = specs.User{}
	spec.Mounts, spec.Linux, spec.Process = list, &linux, &process
	config, err := json.Marshal(spec)
	rig.Check(op.T, err)
	op.Write(bundle+"/config.json", string(config))
	// Rootless, it makes no cgroup: neither do we.
	return func() {
		rig.Must(op.T, op.Command("runc", "--root", op.Dir+"/runc", "--rootless=true", "run", "--bundle", bundle, "swarph-jail-bench"))
	}
}

// srt returns a launch by Anthropic's sandbox runtime, with its defaults.
func srt(op *rig.Operator) func() {
	withTools := *op
	withTools.Env = slices.Clone(op.Env)
	withTools.Setenv("TMPDIR=" + op.Mkdir(op.Dir+"/tmp")) // it leaves a socket there at each launch
	path := withTools.NeedCLI("srt")
	withTools.Need("bwrap", "socat", "rg")
	return func() { rig.Must(op.T, withTools.Command(path, "true")) }
}
