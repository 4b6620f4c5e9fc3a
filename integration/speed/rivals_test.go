package speed

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

// plan returns what `run true` builds, for the rivals to build too.
func plan(op *rig.Operator) specs.Spec {
	launch(op)() // makes the caches
	var spec specs.Spec
	rig.Check(op.T, json.Unmarshal([]byte(op.Jail("run", "--dry-run", "--json", "true").Want(0).Stdout), &spec))
	for i, m := range spec.Mounts {
		// Neither rival can mount a link, or from inside the new root.
		if slices.Contains(m.Options, mounts.Inside) {
			spec.Mounts[i].Source = m.Destination
		}
	}
	return spec
}

// bubblewrap returns a launch with the plan's mounts and namespaces. It has no
// seccomp filter, id map, proxy, guard or record.
func bubblewrap(op *rig.Operator, spec specs.Spec) func() {
	op.Need("bwrap")
	args := []string{"--unshare-user", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--chdir", spec.Process.Cwd}
	var files []*os.File
	for _, m := range spec.Mounts {
		switch m.Type {
		case mounts.Bind:
			flag := "--bind"
			if !slices.Contains(m.Options, mounts.NoDev) {
				continue // --dev has these
			} else if slices.Contains(m.Options, mounts.ReadOnly) {
				flag = "--ro-bind"
			}
			args = append(args, flag, m.Source, m.Destination)
		case mounts.Devpts:
			args = append(args, "--dev", "/dev")
		case mounts.Proc:
			args = append(args, "--proc", m.Destination)
		case mounts.Tmpfs:
			args = append(args, "--tmpfs", m.Destination)
		case mounts.Dir:
			args = append(args, "--dir", m.Destination)
		case mounts.Symlink:
			if !isDev(m) {
				args = append(args, "--symlink", m.Source, m.Destination)
			}
		case mounts.File:
			f, err := os.Open(op.Write(op.Dir+"/file", "text"))
			rig.Check(op.T, err)
			op.T.Cleanup(func() { f.Close() })
			args, files = append(args, "--file", strconv.Itoa(3+len(files)), m.Destination), append(files, f)
		}
	}
	args = append(args, "--remount-ro", "/", "true")
	return func() {
		cmd := op.Command("bwrap", args...)
		for _, f := range files {
			_, err := f.Seek(0, io.SeekStart)
			rig.Check(op.T, err)
		}
		cmd.ExtraFiles = files
		rig.Must(op.T, cmd)
	}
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
