#!/bin/bash
# usage: libvirt.sh STATE COMMAND...
#
# Runs COMMAND beside a libvirt daemon that keeps its files in the directory
# STATE. The daemon, its network and its guests live in namespaces that end
# with COMMAND, and the machine's own libvirt, if any, is left alone.
set -euo pipefail

if [ $$ != 1 ]; then
	exec unshare --mount --net --pid --mount-proc --kill-child "$0" "$@"
fi
state=$1
shift

ip link set lo up
mount -t tmpfs tmpfs /run

# A fresh /sys shows this network namespace's devices, and no cgroups.
umount --lazy /sys
mount -t sysfs sysfs /sys

# The box is emulated, so libvirt gets a /dev with no kvm to probe.
mount --mkdir -t tmpfs tmpfs /run/dev
cp -a /dev/{null,zero,full,random,urandom,tty,fd,net} /run/dev
mount --mkdir -t devpts -o ptmxmode=666 devpts /run/dev/pts
ln -s pts/ptmx /run/dev/ptmx
mkdir /run/dev/shm
mount --move /run/dev /dev

for dir in /etc/libvirt /var/{lib,log,cache}/libvirt; do
	mkdir -p "$state$dir"
	mount --mkdir --bind "$state$dir" "$dir"
done
mkdir -p /var/lib/libvirt/images

# Debian's daemon looks this account up even when told to use another.
cp /etc/passwd /etc/group /run
echo 'libvirt-qemu:x:64055:64055::/nonexistent:/bin/false' >>/run/passwd
echo 'libvirt-qemu:x:64055:' >>/run/group
mount --bind /run/passwd /etc/passwd
mount --bind /run/group /etc/group

printf 'auth_unix_%s = "none"\n' ro rw >/etc/libvirt/libvirtd.conf
cat >/etc/libvirt/qemu.conf <<END
user = "root"
group = "root"
remember_owner = 0
security_driver = "none"
stdio_handler = "file"
namespaces = []
cgroup_controllers = []
END
libvirtd --daemon # returns once it listens

# Not exec: as PID 1, this shell reaps the daemon's orphans.
VAGRANT_HOME=$state/home VAGRANT_DOTFILE_PATH=$state/machines \
	VAGRANT_DEFAULT_PROVIDER=libvirt VAGRANT_CHECKPOINT_DISABLE=1 "$@"
exit
