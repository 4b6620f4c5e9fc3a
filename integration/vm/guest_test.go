//go:build vm

// Package vm tests the Debian package in a Vagrant guest that has systemd as PID
// 1 and cgroup v2. `make test-vm` builds what the guest needs, and runs these
// tests on the host, from where they drive the guest over ssh.
package vm

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var keep = flag.Bool("keep", false, "leave the guest running")

// sshConfig is the file that tells ssh how to reach the guest.
var sshConfig string

func TestMain(m *testing.M) {
	flag.Parse()
	status, err := runInGuest(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func runInGuest(m *testing.M) (status int, err error) {
	dir, err := os.MkdirTemp("", "vm")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if !*keep {
		defer func() { err = errors.Join(err, vagrant("destroy", "--force")) }()
	}
	if err := vagrant("up", "--no-tty"); err != nil {
		return 0, err
	}
	if err := vagrant("rsync"); err != nil { // up does not, for a guest that was kept
		return 0, err
	}
	config, err := exec.Command("vagrant", "ssh-config", "--host", "guest").Output()
	if err != nil {
		return 0, fmt.Errorf("vagrant ssh-config: %w", err)
	}
	sshConfig = filepath.Join(dir, "ssh")
	shared := "ControlMaster auto\nControlPersist 60\nControlPath " + dir + "/socket\nConnectTimeout 20\nServerAliveInterval 20\n"
	if err := os.WriteFile(sshConfig, append([]byte(shared), config...), 0o600); err != nil {
		return 0, err
	}
	out, err := root.try(`dpkg --install /vagrant/bin/vm/swarph-jail.deb; uname -sr; systemctl --version | sed -n 1p`)
	fmt.Fprint(os.Stdout, out)
	if err != nil {
		return 0, fmt.Errorf("installing the package: %w", err)
	}
	return m.Run(), nil
}

func vagrant(args ...string) error {
	if out, err := exec.Command("vagrant", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("vagrant %s: %w\n%s", args[0], err, out)
	}
	return nil
}

// An account is the command that gives a shell in the guest.
type account string

const (
	user account = "bash"
	root account = "sudo -H bash"
)

// try runs a bash script, after prelude.sh, and returns what it printed.
func (a account) try(script string) (string, error) {
	// Output goes through a file, or ssh would wait for whatever the script left running.
	remote := `log=$(mktemp); timeout --kill-after 10 40m ` + string(a) + ` >$log 2>&1; status=$?; cat $log; exit $status`
	cmd := exec.Command("ssh", "-F", sshConfig, "guest", remote)
	// The braces make bash read the whole script before a command can eat it.
	cmd.Stdin = strings.NewReader("{ . /vagrant/integration/vm/testdata/prelude.sh\n" + script + "\n} </dev/null")
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// must runs a script whose commands are its assertions.
func (a account) must(t *testing.T, script string) string {
	t.Helper()
	out, err := a.try(script)
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return out
}

func reboot(t *testing.T) {
	t.Helper()
	const bootID = "cat /proc/sys/kernel/random/boot_id"
	before := root.must(t, bootID)
	root.must(t, "systemd-run --quiet --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot")
	for start := time.Now(); time.Since(start) < 15*time.Minute; time.Sleep(3 * time.Second) {
		if after, err := root.try(bootID); err == nil && after != before {
			return
		}
	}
	t.Fatal("the guest did not come back")
}
