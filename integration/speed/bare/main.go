// Command bare runs true behind a jail's namespaces and seccomp filter, with the mounts of
// the hand-written bubblewrap. It plans, records and checks nothing, so no launch can be faster.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/opencontainers/runtime-spec/specs-go"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

func main() {
	status, err := launch()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bare:", err)
		status = 1
	}
	os.Exit(status)
}

func launch() (int, error) {
	workspace, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	isolation := sandbox.NewIsolation(false)
	jail, err := sandbox.Spawn(isolation)
	if err != nil {
		return 0, err
	}
	defer jail.Close()
	process := specs.Process{Args: []string{"true"}, Env: os.Environ(), Cwd: workspace}
	plan := sandbox.Plan{Spec: isolation.Spec(process, mountsFor(os.Getenv("HOME"), workspace))}
	if err := jail.Build(plan); err != nil {
		return 0, err
	}
	cmd, err := jail.Start(plan, sandbox.OwnStreams(), sandbox.NotifySignals())
	if err != nil {
		return 0, err
	}
	status := cmd.Wait()
	return status, cmd.Flush()
}

func mountsFor(home, workspace string) (list []specs.Mount) {
	add := func(kind, source, path string, options ...string) {
		list = append(list, specs.Mount{Type: kind, Source: source, Destination: path, Options: append(options, mounts.Create)})
	}
	for _, name := range []string{"bin", "sbin", "lib", "lib64"} {
		add(mounts.Symlink, "usr/"+name, "/"+name)
	}
	for path := range strings.FieldsSeq("/usr /etc/ssl /etc/passwd /etc/hosts /dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty") {
		add(mounts.Bind, path, path, mounts.ReadOnly)
	}
	add(mounts.Devpts, "", "/dev/pts")
	add(mounts.Proc, "", "/proc")
	add(mounts.Tmpfs, "", "/tmp")
	add(mounts.Tmpfs, "", home)
	add(mounts.Bind, workspace, workspace)
	return list
}
