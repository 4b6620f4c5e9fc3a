package liveness

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// State is one of the three answers. The zero value is Unknown, so that a
// missing answer is never taken for Dead.
type State uint8

// The answers.
const (
	Unknown State = iota
	Alive
	Dead
)

func (s State) String() string { return [...]string{"unknown", "alive", "dead"}[s] }

// MarshalText spells s as String does.
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// An Answer is a state and the evidence for it.
type Answer struct {
	State State
	Why   string
}

// exitTimeout bounds the wait for a jail that is known to be exiting.
const exitTimeout = 2 * time.Second

// thisHost is the Host of this process, looked up on first use.
var thisHost = sync.OnceValues(readHost)

// Probe asks the kernel whether r's jail lives. Dead means that no jailed
// process can ever run again. A stopped jail is alive, and so is one that its
// supervisor is still building. Probe brings the record of a dead run up to date.
func (r *Record) Probe() Answer {
	answer := r.probe()
	if answer.State != Dead || r.End != nil {
		return answer
	}
	// The jail may have been built, or its end recorded, since r was read. The
	// record is read last: a supervisor writes it before exiting, and a sweep
	// before removing the lastSeen file.
	seen, supervised := time.Now().UTC(), r.probeProcess(r.Supervisor) != Dead
	if !supervised {
		seen = r.readLastSeen()
	}
	if fresh := r.registry.read(r.ID); fresh != nil {
		*r = *fresh
	}
	r.Finishing = supervised && r.End == nil
	if r.End == nil && seen.After(r.Began) {
		r.Seen = seen
	}
	return r.probe()
}

// Ended returns when a run that Probe found dead ended. If its supervisor was
// killed, that is the last moment at which it may have lived; if its
// supervisor has yet to record the end, it is the time of the probe.
func (r *Record) Ended() time.Time {
	switch {
	case r.End != nil:
		return r.End.At
	case r.Seen.IsZero():
		return r.Began
	}
	return r.Seen
}

func (r *Record) probe() Answer {
	if answer, ok := r.answerByHost(); ok {
		if answer.State == Unknown && r.End != nil { // written once no jailed process was left
			return r.dead()
		}
		return answer
	}
	if r.Jail.PID == 0 {
		return r.probeWithoutJail()
	}
	jail, st, err := r.Jail.open()
	if errors.Is(err, errGone) {
		return r.dead()
	} else if err != nil {
		return Answer{Unknown, err.Error()}
	}
	defer jail.close()
	// A supervisor records the end once every other process has been reaped,
	// and does not wait for PID 1 to take the namespaces apart.
	if r.End != nil && st.Exiting {
		return r.dead()
	}
	if (r.End != nil || st.Exiting || r.Supervisor.State() == Dead) && jail.exits(exitTimeout) {
		return r.dead()
	}
	return Answer{Alive, fmt.Sprintf("its PID 1 is process %d", r.Jail.PID)}
}

func (r *Record) probeWithoutJail() Answer {
	if r.End != nil {
		return r.dead()
	}
	switch r.Supervisor.State() {
	case Alive:
		return Answer{Alive, fmt.Sprintf("process %d is starting it", r.Supervisor.PID)}
	case Dead:
		return r.dead()
	default:
		return Answer{Unknown, fmt.Sprintf("its supervisor, process %d, cannot be examined", r.Supervisor.PID)}
	}
}

func (r *Record) dead() Answer {
	if r.End == nil {
		return Answer{Dead, "it is gone, and left no exit status"}
	}
	return Answer{Dead, fmt.Sprintf("it exited with status %d", r.End.Status)}
}

func (r *Record) probeProcess(p Process) State {
	if answer, ok := r.answerByHost(); ok {
		return answer.State
	}
	return p.State()
}

// answerByHost answers if the record alone settles it: it is unreadable, or of
// another host, boot or namespace.
func (r *Record) answerByHost() (Answer, bool) {
	if r.Unreadable != nil {
		return Answer{Unknown, r.Unreadable.Error()}, true
	}
	host, err := thisHost()
	if err != nil {
		return Answer{Unknown, err.Error()}, true
	}
	return r.Host.answerFrom(host)
}
