#!/usr/bin/env bash
# Runs Haruspex in a virtual machine with what most hosts have: Docker, cgroup v2 and DMI. It has no network device.
#
#   hack/vm.sh HARUSPEX [FLAGS OF `haruspex run`...]
#
# KVM=1      use KVM; otherwise the processor is emulated, and deadlines are stretched
# SELINUX=1  load Debian's SELinux policy, permissive, and show it to the nodes
# JOB=FILE   run this script in the machine in place of `haruspex run`; it gets the flags
# QEMU_ARGS  more arguments for QEMU
set -euo pipefail
PATH=$PATH:/usr/sbin
here=$(cd "$(dirname "$0")" && pwd)
haruspex=$(realpath "$1")
flags=("${@:2}")
machine=${HARUSPEX_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/haruspex}/vm-$(cat "$here"/vm/* | sha256sum | cut -c1-16)
out=${ARTIFACTS:-_artifacts}/vm-$(date -u +%Y%m%d-%H%M%S)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for tool in qemu-system-x86_64 faketime mmdebstrap mke2fs $([ "$(id -u)" = 0 ] || echo fakeroot); do
	command -v "$tool" >/dev/null || { echo "$tool is missing; install qemu-system-x86, faketime, mmdebstrap, e2fsprogs and fakeroot" >&2 && exit 3; }
done
[ -d "$machine" ] || "$here/vm/build.sh" "$machine"

# A plain processor, and a kernel that does no needless work, are quicker to emulate. The machine's clock runs at a quarter
# of the speed: that stretches the deadlines that have no setting, and an idle cluster no longer takes all of the processor.
qemu=(faketime -m -f '+0 x0.25' qemu-system-x86_64 -accel tcg,thread=multi,tb-size=2047 -cpu Nehalem)
scale=4 tuning="tsc=reliable mitigations=off init_on_alloc=0 clearcpuid=rep_good"
[ -z "${KVM:-}" ] || qemu=(qemu-system-x86_64 -accel kvm -cpu host) scale=1 tuning=
# With several claims at once, emulated processors miss deadlines that nothing stretches, such as runc's minute for a mount.
[ -n "${KVM:-}" ] || [[ " ${flags[*]}" == *" --parallel"* ]] || flags=(--parallel 1 "${flags[@]}")
security=selinux=0
if [ -n "${SELINUX:-}" ]; then
	security="security=selinux enforcing=0 audit=0"
	flags+=(--kind-config kind-configs/selinux.yaml)
fi

# The machine has neither Go nor a registry, so it gets every image and add-on ready-made, and a key whose public half stays here.
mkdir -p "$work/in/out" "$out"
"$haruspex" images fetch "$work/in/cache" "${flags[@]}"
"$haruspex" keygen --out "$work/in" >/dev/null
cp "$work/in/haruspex.pub" "$out/"
cp -r "$haruspex" "$here/../kind-configs" "$work/in/"
{
	echo "export PATH=/work:\$PATH HARUSPEX_CACHE_DIR=/work/cache HARUSPEX_IMAGES=${HARUSPEX_IMAGES:-auto} HARUSPEX_TIMEOUT_SCALE=${HARUSPEX_TIMEOUT_SCALE:-$scale}"
	echo "set -- ${flags[*]@Q}"
	[ -z "${SELINUX:-}" ] || echo 'grep -q : /proc/self/attr/current || { echo "The SELinux policy did not load."; exit; }'
	cat "${JOB:-$here/vm/run.sh}"
} >"$work/in/job"
mke2fs -q -t ext4 -d "$work/in" "$work/work.ext4" 8G
rm -rf "$work/in"

# shellcheck disable=SC2086 # QEMU_ARGS is a list of words
"${qemu[@]}" -smp "$(nproc)" -m 10G -nic none -nographic -no-reboot \
	-kernel "$machine/vmlinuz" -initrd "$machine/initrd.img" -append "root=/dev/vda rw console=ttyS0 quiet panic=-1 $tuning $security" \
	-drive "file=$machine/root.ext4,format=raw,if=virtio,snapshot=on" -drive "file=$work/work.ext4,format=raw,if=virtio,cache=unsafe" \
	${QEMU_ARGS:-} </dev/null | tee "$out/console.log"

debugfs -R "rdump /out \"$out\"" "$work/work.ext4" 2>/dev/null
[ -d "$out/out/report" ] || { echo "The machine wrote no report; see $out/console.log" >&2 && exit 3; }
"$haruspex" verify "$out/out/report" --key "$out/haruspex.pub"
