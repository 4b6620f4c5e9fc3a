package wire

import (
	"reflect"
	"slices"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/mounts"
)

func samplePlan() Plan {
	return Plan{
		Mounts:   []specs.Mount{{Type: mounts.Bind, Source: "/a\xff", Destination: "/b\n", Options: []string{"ro", ""}}},
		Contents: mounts.Contents{"/c": {0, 1, 0xfe}},
		Ports:    []uint16{80, 65535},
	}
}

func connect(t *testing.T) (supervisor, pid1 Conn) {
	pair, err := unix.Socketpair(unix.AF_UNIX, SocketType, 0)
	if err != nil {
		t.Fatal(err)
	}
	supervisor, pid1 = NewConn(pair[0]), NewConn(pair[1])
	t.Cleanup(supervisor.Close)
	t.Cleanup(pid1.Close)
	return supervisor, pid1
}

func TestAPlanCrossesThatNoOneWriteHolds(t *testing.T) {
	supervisor, pid1 := connect(t)
	want := samplePlan()
	want.Trees = slices.Repeat([]int{unix.Stderr}, maxFDsAtOne+10)
	want.Contents["/large"] = make([]byte, 4<<20)
	sent := make(chan error, 1)
	go func() { sent <- supervisor.Send(want.Encode()) }()
	m, err := pid1.Receive()
	if err != nil {
		t.Fatal(err)
	}
	defer mounts.Close(m.FDs)
	got, err := DecodePlan(m)
	if sendErr := <-sent; sendErr != nil || err != nil || len(got.Trees) != len(want.Trees) {
		t.Fatalf("%d descriptors crossed: %v, %v", len(got.Trees), sendErr, err)
	}
	if got.Trees = want.Trees; !reflect.DeepEqual(got, want) {
		t.Errorf("the plan changed on the way: %+v, %v", got.Mounts, got.Ports)
	}
}

func TestLastWordsOutrankABrokenPipe(t *testing.T) {
	supervisor, pid1 := connect(t)
	if err := supervisor.Send(Walls{}.Encode()); err != nil { // left unread
		t.Fatal(err)
	}
	pid1.Answer(&mounts.Error{Op: "fsmount", Path: "proc", Err: unix.EPERM})
	pid1.Close()
	_, err := supervisor.Call(samplePlan().Encode())
	if want := (&Failure{"fsmount", "fsmount proc: operation not permitted", unix.EPERM}); !reflect.DeepEqual(err, error(want)) {
		t.Errorf("got %#v", err)
	}
}

func FuzzDecodePlan(f *testing.F) {
	f.Add(samplePlan().Encode().body)
	f.Fuzz(func(t *testing.T, body []byte) {
		plan, err := DecodePlan(&Message{body: body})
		if err != nil {
			return
		}
		if again, err := DecodePlan(plan.Encode()); err != nil || !reflect.DeepEqual(again, plan) {
			t.Errorf("%+v came back as %+v, %v", plan, again, err)
		}
	})
}
