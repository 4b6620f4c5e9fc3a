package liveness

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A lastSeen is a file in whose time the kernel notes when a supervisor is killed.
// Without that, nobody could tell a claim that died with a run from one made just
// afterwards.
//
// It is a FIFO in which a write is left blocked half way. SIGKILL ends the
// write, and a write that moved any bytes sets the file's time as it returns.
// Whatever else sets that time also shows that the supervisor lived, so the
// time is never later than its death.
type lastSeen struct {
	reader *os.File
	done   chan struct{}
}

// A power cut ends no write, so the time is also set this often.
const touchInterval = time.Minute

func startLastSeen(path string) (*lastSeen, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	reader, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		os.Remove(path)
		return nil, err
	}
	p := &lastSeen{reader, make(chan struct{})}
	writer, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		p.stop()
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	go p.block(writer)
	go p.touch()
	return p, nil
}

func (p *lastSeen) block(writer int) {
	defer unix.Close(writer)
	size, err := unix.FcntlInt(uintptr(writer), unix.F_SETPIPE_SZ, 1) // rounded up to a page
	buf := make([]byte, max(size, 0)+1)
	for err == nil {
		if _, err = unix.Write(writer, buf); err == nil { // a signal cut it short
			_, err = p.reader.Read(buf)
		}
	}
}

func (p *lastSeen) touch() {
	for tick := time.Tick(touchInterval); ; {
		select {
		case now := <-tick:
			_ = os.Chtimes(p.reader.Name(), now, now) // a time that is too early is safe
		case <-p.done:
			return
		}
	}
}

func (p *lastSeen) stop() {
	os.Remove(p.reader.Name())
	p.reader.Close() // which ends the write
	close(p.done)
}

// readLastSeen returns the last moment at which r may have lived, or zero if it has no such file.
func (r *Record) readLastSeen() time.Time {
	info, err := os.Lstat(r.registry.Path(r.ID, lastSeenFile))
	if err != nil {
		return time.Time{}
	}
	seen := info.ModTime().UTC()
	if here, _ := thisHost(); r.Host.Boot == here.Boot {
		return seen
	}
	// After a power cut the run lived on until the next touch was due, and the last touch may
	// not have reached the disk. Its claims of that time would otherwise have no holder.
	var system unix.Sysinfo_t
	_ = unix.Sysinfo(&system) // it fails only for a bad address
	booted := time.Now().Add(-time.Duration(system.Uptime) * time.Second)
	return seen.Add(max(0, min(2*touchInterval, booted.Sub(seen))))
}
