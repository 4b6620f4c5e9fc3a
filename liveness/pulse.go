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

// lastPulse returns the zero time if r has no pulse.
func (r *Record) lastPulse() time.Time {
	info, err := os.Lstat(r.registry.Path(r.ID, pulseFile))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime().UTC()
}
