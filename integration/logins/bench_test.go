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
	launch := func(mode string) time.Duration {
		start := time.Now()
		rig.Check(b, op.Command(rig.Binary(), "run", "--provider", "claude", "--creds", mode, "true").Run())
		return time.Since(start)
	}
	var with, without time.Duration
	for b.Loop() {
		with += launch("lease")
		without += launch("none")
	}
	b.ReportMetric(float64(with)/float64(without), "lease/none")
}
