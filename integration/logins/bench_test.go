package logins_test

import (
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
