package run

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/sandbox"
)

// Capture is Run without this process's streams. It returns the first limit bytes
// that the command printed, on either stream.
func Capture(cfg Config, limit int64) (status int, output string, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, "", err
	}
	defer null.Close()
	r, w, err := outputPipe()
	if err != nil {
		return 0, "", err
	}
	defer r.Close()
	printed := make(chan []byte)
	go func() {
		start, _ := io.ReadAll(io.LimitReader(r, limit))
		_, _ = io.Copy(io.Discard, r) // so that the writer never blocks
		printed <- start
	}()
	cfg.Setup.Mode, cfg.helper = setupNone, true
	cfg.Streams = sandbox.Streams{null, w, w}
	status, err = Run(cfg)
	if closeErr := w.Close(); err == nil {
		err = closeErr
	}
	return status, string(<-printed), err
}

// outputPipe returns a pipe for a jail to write to. With os.Pipe's, a program that
// got ahead of us would fail instead of waiting.
func outputPipe() (r, w *os.File, err error) {
	if r, w, err = os.Pipe(); err == nil {
		err = unix.SetNonblock(int(w.Fd()), false)
	}
	return r, w, err
}
