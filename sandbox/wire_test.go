package sandbox

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

func samplePlan() Plan {
	return Plan{
		Spec:     &specs.Spec{Mounts: []specs.Mount{{Type: mounts.Bind, Source: "/a\xff", Destination: "/b\n", Options: []string{"ro", ""}}}},
		Contents: mounts.Contents{"/c": {0, 1, 0xfe}},
		Listen:   []netip.AddrPort{netip.MustParseAddrPort("[::1]:80")},
	}
}

func TestAPlanCrossesWithMoreDescriptorsThanOneMessageHolds(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	var ends [2]conn
	for i, fd := range pair {
		if ends[i], err = newConn(fd); err != nil {
			t.Fatal(err)
		}
		defer ends[i].Close()
	}
	fds := slices.Repeat([]int{unix.Stderr}, maxFDsAtOne+10)
	if err := ends[0].send(samplePlan().encode(newMessage(kindBuild)).withFDs(fds...)); err != nil {
		t.Fatal(err)
	}
	m, err := ends[1].receive()
	if err != nil {
		t.Fatal(err)
	}
	defer mounts.Close(m.fds)
	if got, err := decodePlan(m); err != nil || !reflect.DeepEqual(got, samplePlan()) || len(m.fds) != len(fds) {
		t.Errorf("got %+v with %d descriptors, %v", got, len(m.fds), err)
	}
}

func FuzzDecodePlan(f *testing.F) {
	f.Add(samplePlan().encode(newMessage(kindBuild)).body)
	f.Fuzz(func(t *testing.T, body []byte) {
		plan, err := decodePlan(&message{body: body})
		if err != nil {
			return
		}
		if again, err := decodePlan(plan.encode(newMessage(kindBuild))); err != nil || !reflect.DeepEqual(again, plan) {
			t.Errorf("%+v came back as %+v, %v", plan, again, err)
		}
	})
}
