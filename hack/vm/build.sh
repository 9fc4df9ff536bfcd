#!/usr/bin/env bash
# Writes the machine's kernel and root disk into a new folder.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$(dirname "$1")"
partial=$(mktemp -d "$1.partial-XXXXXX")
trap 'rm -rf "$partial"' EXIT
cd "$partial"

# shellcheck disable=SC2016 # mmdebstrap sets $1
mmdebstrap --variant=minbase --skip=output/dev \
	--include=systemd-sysv,dbus,udev,kmod,procps,iproute2,iptables,initramfs-tools,linux-image-cloud-amd64,docker.io,docker-cli,selinux-policy-default \
	--customize-hook="upload $here/job.service /etc/systemd/system/job.service" \
	--customize-hook="upload $here/emulated.service /etc/systemd/system/emulated.service" \
	--customize-hook='chroot "$1" sh -ec "
		useradd --create-home --groups docker tester
		systemctl enable job.service emulated.service
		systemctl mask serial-getty@ttyS0.service
		mkdir -p /work /etc/systemd/system.conf.d
		printf \"[Manager]\nDefaultTimeoutStartSec=15min\nDefaultDeviceTimeoutSec=15min\n\" >/etc/systemd/system.conf.d/slow.conf
		echo /dev/vdb /work ext4 defaults >/etc/fstab
		echo fs.inotify.max_user_instances=512 >/etc/sysctl.d/kind.conf
		echo vm >/etc/hostname
		: >/etc/resolv.conf"' \
	trixie root.tar
$([ "$(id -u)" = 0 ] || echo fakeroot) sh -ec 'mkdir -p root/dev; tar -xf root.tar -C root; cp -L root/vmlinuz root/initrd.img .; mke2fs -q -t ext4 -d root root.ext4 24G; rm -r root root.tar'
mv "$partial" "$1"
