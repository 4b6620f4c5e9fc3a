// Package proc reads what /proc says of a process. A failed read does not prove
// that the process is gone: /proc may hide it.
package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Path returns the path of one of a process's files.
func Path(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// FD returns a path that opens this process's descriptor anew.
func FD(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// ReadShort reads the first page of a file in three system calls; os.ReadFile
// takes nine.
func ReadShort(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	var buf [4096]byte
	n, err := unix.Read(fd, buf[:])
	if err != nil {
		return "", &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return string(buf[:n]), nil
}

// Write sets one of the kernel's files in three system calls; os.WriteFile takes
// eight.
func Write(path, text string) error {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer unix.Close(fd)
	if _, err := unix.Write(fd, []byte(text)); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

// Stat is what we need of /proc/PID/stat.
type Stat struct {
	Name    string
	State   byte // as ps shows it: R, S, T, Z
	Parent  int
	Group   int
	Start   uint64 // in clock ticks since boot
	Exiting bool
	Forked  bool // it still runs its parent's program, as a subshell does
}

// ReadStat describes the process pid.
func ReadStat(pid int) (Stat, error) {
	line, err := ReadShort(Path(pid, "stat"))
	if err != nil {
		return Stat{}, err
	}
	return parseStat(line)
}

func parseStat(line string) (Stat, error) {
	const (
		stateField, parentField, groupField, flagsField, startField = 0, 1, 2, 6, 19 // counted from the field after the name
		pfExiting, pfForkNoExec                                     = 0x4, 0x40
	)
	// A process chooses its name, which may hold spaces and parentheses.
	open, shut := strings.IndexByte(line, '('), strings.LastIndexByte(line, ')')
	fields := strings.Fields(line[shut+1:])
	if open >= shut || len(fields) <= startField {
		return Stat{}, fmt.Errorf("cannot parse the process status %q", line)
	}
	parent, err1 := strconv.Atoi(fields[parentField])
	group, err2 := strconv.Atoi(fields[groupField])
	flags, err3 := strconv.ParseUint(fields[flagsField], 10, 64)
	start, err4 := strconv.ParseUint(fields[startField], 10, 64)
	return Stat{
		Name: line[open+1 : shut], State: fields[stateField][0], Parent: parent, Group: group, Start: start,
		Exiting: flags&pfExiting != 0, Forked: flags&pfForkNoExec != 0,
	}, errors.Join(err1, err2, err3, err4)
}
