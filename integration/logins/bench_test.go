package logins_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/integration/fake"
	"github.com/BrainSurfing-tech/swarph-jail/integration/rig"
)

// BenchmarkLease compares a launch that lends a login with one that has the same
// CLI and settings but no login.
func BenchmarkLease(b *testing.B) {
	op := rig.User(b)
	op.NeedCLI("claude")
	fake.Start(b).Login(b, "claude", op.Home, time.Hour)
	launch := func(mode string) func() {
		return func() { rig.Must(b, op.Command(rig.Binary(), "run", "--provider", "claude", "--creds", mode, "true")) }
	}
	t := rig.Medians(200, launch("lease"), launch("none"))
	b.ReportMetric(t[0].Seconds()/t[1].Seconds(), "lease/none")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkOneShot compares a real CLI's whole answer with the same unjailed.
func BenchmarkOneShot(b *testing.B) {
	for _, args := range [][]string{{"claude", "-p", "hello"}, {"codex", "exec", "hello"}} {
		b.Run(args[0], func(b *testing.B) {
			op, server := rig.User(b), fake.Start(b)
			op.NeedCLI(args[0])
			op.Need("git")
			op.Setenv(server.Env()...)
			server.Login(b, args[0], op.Home, 24*time.Hour)
			op.Sh("git init -q").Want(0)
			const rounds = 31
			t := rig.RestedMedians(rounds,
				func() { rig.Must(b, op.Command(rig.Binary(), append([]string{"run"}, args...)...)) },
				func() { rig.Must(b, op.Command(args[0], args[1:]...)) },
				withNewHomes(b, op, rounds+1, args))
			b.ReportMetric(rig.Milliseconds(t[1]), "unjailed-ms")
			b.ReportMetric(t[0].Seconds()/t[1].Seconds(), "x-unjailed")
			b.ReportMetric(t[0].Seconds()/t[2].Seconds(), "x-unjailed-in-a-new-HOME")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// withNewHomes returns an unjailed run that can be made n times. Each has a HOME as a jail's
// is: in memory, and holding only the login.
func withNewHomes(b *testing.B, op *rig.Operator, n int, args []string) func() {
	dir := strings.TrimSpace(op.Sh("mktemp -d -p /dev/shm").Want(0).Stdout)
	b.Cleanup(func() { os.RemoveAll(dir) })
	op.Sh(fmt.Sprintf("cd %s && for i in $(seq %d); do mkdir $i && cp -r ~/.%s $i; done", dir, n, args[0])).Want(0)
	return func() {
		cmd := op.Command(args[0], args[1:]...)
		cmd.Env = append(slices.Clone(cmd.Env), fmt.Sprintf("HOME=%s/%d", dir, n))
		rig.Must(b, cmd)
		n--
	}
}
