#!/bin/bash
# usage: run.sh [TEST FLAGS]
#
# Runs bin/vm.test on the Vagrant box named by BOX. With none, it builds a box of
# the Debian release SUITE and runs it under a libvirt of its own, which needs
# root but neither KVM nor a network. `make test-vm` calls it.
set -euo pipefail
cd "$(dirname "$0")"
tests=(../../bin/vm.test -test.v -test.timeout 3h "$@")

if [ -n "${BOX:-}" ]; then
	exec "${tests[@]}"
fi

if [ "$(id -u)" != 0 ]; then
	echo 'building a box needs root; or use a public one: make test-vm BOX=debian/bookworm64' >&2
	exit 1
fi
needed=(dnsmasq-base e2fsprogs iproute2 iptables libvirt-daemon mmdebstrap openssh-client
	qemu-system-x86 qemu-utils rsync vagrant vagrant-libvirt)
if ! dpkg --status "${needed[@]}" >/dev/null 2>&1; then
	apt-get update -qq
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${needed[@]}" >/dev/null
fi

# A box is built again when what goes into it changes.
suite=${SUITE:-bookworm}
mkdir -p "$SWARPH_JAIL_TOOLS/vm"
box=$SWARPH_JAIL_TOOLS/vm/$suite-$(cat box/{build.sh,Vagrantfile} ../packages.txt | sha256sum | cut -c -12).box
if [ ! -e "$box" ]; then
	rm -f "$SWARPH_JAIL_TOOLS/vm/$suite"-*
	unshare --mount box/build.sh "$suite" "$box"
fi

state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
# shellcheck disable=SC2016 # the inner shell expands them
BOX=local/$suite box/libvirt.sh "$state" \
	sh -ec 'vagrant box add --name "$BOX" "$0" >/dev/null; "$@"' "$box" "${tests[@]}"
