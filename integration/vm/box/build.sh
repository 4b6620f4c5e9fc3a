#!/bin/bash
# usage: build.sh SUITE FILE
#
# Builds a Vagrant box for libvirt from the Debian mirror that this machine's
# apt uses. It holds every package that the tests need, so its guest needs no
# network. Run it as root in a mount namespace of its own.
set -euo pipefail

suite=$1 box=$2
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
chmod 755 "$work" # apt downloads as a user of its own
cd "$work"

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
system=linux-image-cloud-amd64,apparmor,systemd-sysv,udev,kmod,dbus,openssh-server,rsync,sudo
mmdebstrap --quiet --mode=root --variant=apt \
	--include="$system,$(paste -sd, "$here/../../packages.txt")" \
	"$suite" root ${mirror:+"$mirror"}

ssh-keygen -q -t ed25519 -N '' -C vagrant -f key
chroot root useradd --create-home --shell /bin/bash vagrant
install -D -m 600 key.pub root/home/vagrant/.ssh/authorized_keys
chroot root chown -R vagrant: /home/vagrant/.ssh
echo 'vagrant ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/vagrant

echo box >root/etc/hostname
echo '127.0.0.1 localhost box' >root/etc/hosts
truncate -s 0 root/etc/resolv.conf
echo '/dev/vda / ext4 defaults 0 0' >root/etc/fstab
cat >root/etc/systemd/network/wired.network <<END
[Match]
Type=ether
Kind=!*
[Network]
DHCP=ipv4
LinkLocalAddressing=no
[DHCPv4]
ClientIdentifier=mac
END
systemctl --quiet --root=root enable systemd-networkd
systemctl --quiet --root=root mask systemd-networkd-wait-online.service {apt-daily,apt-daily-upgrade,man-db}.timer

cp -L root/boot/vmlinuz-* kernel
cp -L root/boot/initrd.img-* initrd
mke2fs -q -t ext4 -d root disk 8G
qemu-img convert -O qcow2 disk box.img
echo '{"provider": "libvirt", "format": "qcow2", "virtual_size": 8}' >metadata.json
cp "$here/Vagrantfile" .
tar -cf "$box.part" metadata.json Vagrantfile box.img kernel initrd key
mv "$box.part" "$box"
