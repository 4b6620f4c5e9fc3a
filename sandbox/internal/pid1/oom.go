package pid1

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/dirent"
)

// OOMScore is the oom_score_adj of every jailed process: the highest there is.
const OOMScore = "1000"

// usualOOMScore is the highest that a user's own programs have: systemd gives it to
// their services. Chromium gives its renderers more.
const usualOOMScore = 200

// keepOOMScores puts back each score that a jailed process has lowered. Only a
// privileged launcher can have the kernel forbid that, and /proc must stay writable for
// the agents' own sandboxes.
//
// It avoids package os, whose garbage would grow an idle jail by a megabyte a minute.
func keepOOMScores() {
	var buf dirent.Buffer
	for pause := time.Second; ; {
		time.Sleep(pause)
		dir, err := unix.Open("/proc", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			continue
		}
		processes := 0
		_ = dirent.Read(dir, &buf, func(name []byte, _ uint8) { // the next round tries again
			if name[0] >= '1' && name[0] <= '9' && string(name) != "1" {
				keepOOMScore(dir, string(name))
				processes++
			}
		})
		unix.Close(dir)
		pause = max(time.Second, time.Duration(processes)*time.Millisecond) // at most about 1% of a core
	}
}

func keepOOMScore(procDir int, pid string) {
	name := pid + "/oom_score_adj"
	fd, err := unix.Openat(procDir, name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	var buf [16]byte
	n, err := unix.Read(fd, buf[:])
	unix.Close(fd)
	if err != nil || string(buf[:n]) == OOMScore+"\n" {
		return
	}
	// A process that is not dumpable has files that only root can write.
	err = os.WriteFile("/proc/"+name, []byte(OOMScore), 0)
	if score, _ := strconv.Atoi(strings.TrimSpace(string(buf[:n]))); errors.Is(err, fs.ErrPermission) && score <= usualOOMScore {
		number, _ := strconv.Atoi(pid)
		_ = unix.Kill(number, unix.SIGKILL) // it may have ended
	}
}
