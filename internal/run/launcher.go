package run

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// launchingScripts returns the scripts that this process's nearest ancestors are
// running. One of them holds our command line, and so our grants.
func launchingScripts() []string {
	const generations = 4 // room for a subshell, timeout and xargs
	var scripts []string
	pid := strconv.Itoa(os.Getppid())
	for range generations {
		proc := "/proc/" + pid
		args := strings.Split(readProc(proc+"/cmdline"), "\x00")
		if i := scriptIndex(args); i > 0 {
			scripts = append(scripts, findScript(proc, args[i]))
		}
		// The parent is the second field after the name, which may hold anything.
		stat := readProc(proc + "/stat")
		fields := strings.SplitN(stat[strings.LastIndexByte(stat, ')')+1:], " ", 4)
		if len(fields) < 4 || fields[2] == "0" || fields[2] == "1" {
			break
		}
		pid = fields[2]
	}
	return scripts
}

// findScript returns the path of the script that the process at proc was given
// as name.
func findScript(proc, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	cwd, err := os.Readlink(proc + "/cwd")
	if err != nil { // another user's process, as with sudo or --user: it is likely where we are
		cwd, _ = os.Getwd()
	}
	if unix.Access(cwd+"/"+name, unix.F_OK) != nil {
		// It has changed directory, but a shell keeps its script open.
		fds, _ := filepath.Glob(proc + "/fd/*")
		for _, fd := range fds {
			if path, _ := os.Readlink(fd); filepath.Base(path) == filepath.Base(name) {
				return path
			}
		}
	}
	return cwd + "/" + name
}

// readProc returns the start of a file in /proc, or "" once its process is gone.
func readProc(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var buf [4096]byte
	n, _ := unix.Read(fd, buf[:])
	return string(buf[:max(n, 0)])
}
