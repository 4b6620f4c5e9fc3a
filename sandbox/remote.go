package sandbox

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/unixsock"
	"github.com/BrainSurfing-tech/swarph-jail/sandbox/internal/wire"
)

// Serve makes a socket at path through which Exec, Terminate and OpenDir reach
// the jail. Whoever can reach path can use it, so its directory must be private.
// The caller removes it.
func (j *Jail) Serve(path string) error {
	fd, err := unixsock.Listen(path)
	if err != nil {
		return fmt.Errorf("cannot create the jail's socket: %w", err)
	}
	defer unix.Close(fd)
	j.controlMu.Lock()
	defer j.controlMu.Unlock()
	return j.control.Send(wire.New(wire.KindServe, fd))
}

// Exec starts a further command in the jail that serves socket, with the first
// command's directory and environment, and env on top of that.
func Exec(socket string, args, env []string, streams Streams, signals chan os.Signal) (*Command, error) {
	c, err := dial(socket)
	if err != nil {
		return nil, err
	}
	return start(c, wire.Start{Args: args, Env: env}, streams, signals)
}

// Terminate is Jail.Terminate for the jail that serves socket.
func Terminate(socket string) error {
	_, err := callAt(socket, wire.New(wire.KindTerminate))
	return err
}

// OpenDir opens a directory of the jail that serves socket, through no link.
// What it holds is hostile.
func OpenDir(socket, path string) (*os.File, error) {
	reply, err := callAt(socket, wire.New(wire.KindOpenDir).WithText(path))
	if err == nil {
		err = reply.Check(1)
	}
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(reply.FDs[0]), path), nil
}

func callAt(socket string, request *wire.Message) (*wire.Message, error) {
	c, err := dial(socket)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	return c.Call(request)
}

func dial(socket string) (wire.Conn, error) {
	fd, err := unixsock.Dial(socket)
	if err != nil {
		return wire.Conn{}, fmt.Errorf("cannot reach the jail: %w", err)
	}
	return wire.NewConn(fd), nil
}
