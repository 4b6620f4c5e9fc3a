package liveness

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A pulse makes the kernel note when a supervisor is killed. Without that time
// nobody could tell a claim that died with a run from one made just afterwards.
//
// It is a FIFO in which a write is left blocked half way. SIGKILL ends the
// write, and a write that moved any bytes sets the file's time as it returns.
// Whatever else sets that time also shows that the supervisor lived, so the
// time is never later than its death.
type pulse struct {
	reader *os.File
	done   chan struct{}
}

// A power cut ends no write, so the time is also set this often.
const beat = time.Minute

func startPulse(path string) (*pulse, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		os.Remove(path)
		return nil, err
	}
	p := &pulse{reader, make(chan struct{})}
	writer, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		p.stop()
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	go p.block(writer)
	go p.beat()
	return p, nil
}

func (p *pulse) block(writer int) {
	defer unix.Close(writer)
	size, err := unix.FcntlInt(uintptr(writer), unix.F_SETPIPE_SZ, 1) // rounded up to a page
	buf := make([]byte, max(size, 0)+1)
	for err == nil {
		if _, err = unix.Write(writer, buf); err == nil { // a signal cut it short
			_, err = p.reader.Read(buf)
		}
	}
}

func (p *pulse) beat() {
	for tick := time.Tick(beat); ; {
		select {
		case now := <-tick:
			_ = os.Chtimes(p.reader.Name(), now, now) // a missed beat errs on the safe side
		case <-p.done:
			return
		}
	}
}

func (p *pulse) stop() {
	os.Remove(p.reader.Name())
	p.reader.Close() // which ends the write
	close(p.done)
}

// Ended returns when r, a run that has been found dead, ended. If its
// supervisor was killed, that is the last moment at which it is known to have
// lived; if its supervisor is still clearing up, it is now.
func (g Registry) Ended(r *Record) time.Time {
	if r.End == nil && r.ProbeSupervisor() != Dead {
		return time.Now()
	}
	if r.End == nil && r.Seen.IsZero() {
		if info, err := os.Lstat(g.Path(r.ID, pulseFile)); err == nil && info.ModTime().After(r.Began) {
			return info.ModTime().UTC()
		}
		if fresh := g.read(r.ID); fresh != nil { // whoever removed the pulse wrote the time first
			r = fresh
		}
	}
	switch {
	case r.End != nil:
		return r.End.At
	case !r.Seen.IsZero():
		return r.Seen
	}
	return r.Began
}
