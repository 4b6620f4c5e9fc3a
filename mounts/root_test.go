package mounts

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"
)

// inNamespaces runs the test again in namespaces of its own, since Build cannot be
// undone. There it calls test, with a directory of the host's.
func inNamespaces(t *testing.T, test func(dir string)) {
	const variable = "MOUNTS_TEST_DIR"
	if dir := os.Getenv(variable); dir != "" {
		test(dir)
		return
	}
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = []string{variable + "=" + tempDir(t)}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
	if os.Getenv("CI") == "" {
		if probe := (&exec.Cmd{Path: "/bin/sh", Args: []string{"sh", "-c", "mount -t tmpfs none /proc"}, SysProcAttr: cmd.SysProcAttr}); probe.Run() != nil {
			t.Skip("needs mounts in a user namespace")
		}
	}
	// Under -cover it fails after the test, having nowhere left to write.
	if out, err := cmd.CombinedOutput(); !strings.HasPrefix(string(out), "PASS\n") {
		t.Fatalf("%v: %s", err, out)
	}
}

func build(t *testing.T, contents Contents, list ...specs.Mount) (*Root, error) {
	host, err := OpenHost(nil)
	check(t, err)
	defer host.Close()
	return Build(list, contents, host.CloneMount)
}

func bind(source, destination string, options ...string) specs.Mount {
	return specs.Mount{Type: Bind, Source: source, Destination: destination, Options: options}
}

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func TestBuildLeavesOnlyTheList(t *testing.T) {
	inNamespaces(t, func(dir string) {
		check(t, os.MkdirAll(dir+"/work/hidden", 0o700), os.Mkdir(dir+"/work/docs", 0o700),
			os.WriteFile(dir+"/work/hidden/key", nil, 0o600), os.WriteFile(dir+"/tool", []byte("tool"), 0o600))
		root, err := build(t, Contents{"/home/lease": []byte("old"), "/etc/hosts": []byte("hosts")},
			specs.Mount{Type: File, Destination: "/etc/hosts"},
			specs.Mount{Type: Dir, Destination: "/home/covered"},
			specs.Mount{Type: Tmpfs, Destination: "/home", Options: []string{Create}},
			specs.Mount{Type: Lease, Destination: "/home/lease", Options: []string{Create, ReadOnly}},
			bind(dir+"/tool", "/opt/bin/tool", Create, ReadOnly),
			specs.Mount{Type: Proc, Destination: "/proc", Options: []string{Create, NoSuid, NoDev, NoExec}},
			bind(dir+"/work", "/work", Create),
			bind("/work/docs", "/work/docs", Inside, ReadOnly),
			specs.Mount{Type: Tmpfs, Destination: "/work/hidden", Options: []string{ReadOnly}},
		)
		check(t, err)
		wantText(t, "/etc/hosts", "hosts")
		wantText(t, "/opt/bin/tool", "tool")
		_, err = unix.Pwrite(root.Leases[0], []byte("new"), 0)
		check(t, err, os.WriteFile("/work/new", nil, 0o600), os.WriteFile("/home/new", nil, 0o600))
		wantText(t, "/home/lease", "new")

		for _, path := range []string{"/new", "/etc/hosts", "/home/lease", "/opt/bin/tool", "/work/docs/new", "/work/hidden/new"} {
			if err := os.WriteFile(path, nil, 0o600); !errors.Is(err, unix.EROFS) {
				t.Errorf("writing %s: %v", path, err)
			}
		}
		for _, path := range []string{dir, "/.." + dir, "/home/covered", "/work/hidden/key", "/work/../tool"} {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("%s can be seen", path)
			}
		}
		table, err := os.ReadFile("/proc/self/mountinfo")
		check(t, err)
		var points []string
		for line := range strings.Lines(string(table)) {
			points = append(points, strings.Fields(line)[4])
		}
		slices.Sort(points)
		if got := strings.Join(points, " "); got != "/ /home /home/lease /opt/bin/tool /proc /work /work/docs /work/hidden" {
			t.Errorf("mounted: %s", got)
		}
	})
}

func TestBuildFollowsNoLinkAndMakesNothingUnasked(t *testing.T) {
	inNamespaces(t, func(dir string) {
		check(t, os.MkdirAll(dir+"/real/inner", 0o700), os.Symlink("real", dir+"/link"))
		for _, c := range []struct {
			m     specs.Mount
			cause string
		}{
			{bind(dir+"/link/inner", "/new", Create), "open " + dir + "/link: not a directory"},
			{bind(dir+"/missing", "/new", Create), "open " + dir + "/missing: no such file"},
			{bind("/work/link/inner", "/new", Create, Inside), "open /work/link: not a directory"},
			{bind(dir+"/real", "/work/link/inner"), "open /work/link: not a directory"},
			{bind(dir+"/real", "/work/link"), "move_mount /work/link"},
			{bind(dir+"/real", "/work/missing"), "open /work/missing: no such file"},
		} {
			if _, err := build(t, nil, bind(dir, "/work", Create), c.m); err == nil || !strings.Contains(err.Error(), c.cause) {
				t.Fatalf("%v: got %v, want %s", c.m, err, c.cause)
			}
		}
		if entries, err := os.ReadDir(dir); len(entries) != 2 {
			t.Errorf("the host has %v, %v", entries, err)
		}
	})
}

func TestRemountPutsBackOnlyWhatIsMissing(t *testing.T) {
	inNamespaces(t, func(dir string) {
		check(t, os.WriteFile(dir+"/config", []byte("real"), 0o600))
		root, err := build(t, Contents{"/copy": []byte("copy")},
			specs.Mount{Type: File, Destination: "/copy"},
			specs.Mount{Type: Symlink, Destination: "/cover", Source: "/copy"},
			bind(dir, "/work", Create),
			bind("/cover", "/work/config", Inside, ReadOnly),
		)
		check(t, err)
		for range 2 {
			check(t, root.Remount("/work/config"))
			wantText(t, "/work/config", "copy")
			check(t, unix.Unmount("/work/config", unix.UMOUNT_NOFOLLOW))
			wantText(t, "/work/config", "real")
		}
		if err := root.Remount("/work"); err == nil {
			t.Error("a bind from the host was repeated")
		}
	})
}

func TestAnOptionalMountComesWholeOrNotAtAll(t *testing.T) {
	inNamespaces(t, func(dir string) {
		check(t, os.WriteFile(dir+"/secret", []byte("secret"), 0o600), os.WriteFile(dir+"/cover", []byte("cover"), 0o600))
		_, err := build(t, nil,
			bind(dir+"/gone", "/gone", Create, Optional),
			specs.Mount{Type: File, Destination: "/gone/file"},
			bind(dir, "/part", Create, Optional),
			bind(dir+"/cover", "/part/gone"),
			bind(dir+"/cover", "/part/secret"),
			bind(dir, "/whole", Create, Optional),
			bind(dir+"/cover", "/whole/secret"),
		)
		check(t, err)
		wantText(t, "/whole/secret", "cover")
		for _, path := range []string{"/gone", "/part/secret"} {
			if _, err := os.Stat(path); !errors.Is(err, unix.ENOENT) {
				t.Errorf("%s is there: %v", path, err)
			}
		}
	})
}
