#!/usr/bin/env bash
# Installs HAMi on a kept cluster of the shape kind-configs/gpu.yaml. It takes Docker, helm and NVIDIA's container toolkit.
# The nodes reach no registry, so the toolkit and the images go in from this host.
set -euo pipefail
cluster=${1:?name the cluster}
kubeconfig=${HARUSPEX_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/haruspex}/clusters/$cluster/kubeconfig
worker=$cluster-worker
toolkit=(nvidia-ctk nvidia-cdi-hook nvidia-container-runtime)

fail() {
	echo "hami.sh: $*" >&2
	exit 1
}

for program in docker helm "${toolkit[@]}"; do
	command -v "$program" >/dev/null || fail "$program is not on the PATH; see docs/gpus.md"
done
# From 1.18, the runtime gives a container its GPUs by CDI, and needs no libnvidia-container.
version=$(nvidia-ctk --version | awk 'NR == 1 { print $NF }')
printf '1.18\n%s\n' "$version" | sort --version-sort --check=quiet ||
	fail "NVIDIA's container toolkit is $version, and must be 1.18 or later"
[ -e "$kubeconfig" ] || fail "Haruspex keeps no cluster named $cluster"
docker exec "$worker" nvidia-smi --list-gpus || fail "$worker sees no GPU; see docs/gpus.md"

for program in "${toolkit[@]}"; do
	docker cp --follow-link "$(command -v "$program")" "$worker:/usr/bin/$program"
done
# The host's runtime covers a part of /proc/driver/nvidia, and no pod with a user namespace can then mount /proc.
# Any pod can set NVIDIA_VISIBLE_DEVICES, so the node's runtime takes only the device plugin's mounts as a request.
docker exec "$worker" sh -ec 'findmnt --list --noheadings --output TARGET | grep ^/proc/driver/nvidia | sort --reverse | xargs -r umount
nvidia-ctk config --in-place --set accept-nvidia-visible-devices-envvar-when-unprivileged=false \
	--set accept-nvidia-visible-devices-as-volume-mounts=true
nvidia-ctk runtime configure --runtime=containerd --set-as-default
systemctl restart containerd'

# The plugin's container gets its GPUs by its image's variable, which counts because it is privileged.
chart=(hami hami --repo https://project-hami.github.io/HAMi --version 2.10.0 --kubeconfig "$kubeconfig" --namespace kube-system
	--set devicePlugin.deviceListStrategy=volume-mounts
	--set scheduler.kubeScheduler.image.registry=registry.k8s.io,scheduler.kubeScheduler.image.repository=kube-scheduler)
for image in $(helm install --dry-run=server "${chart[@]}" | awk '$1 == "image:" { gsub(/"/, ""); print $2 }' | sort -u); do
	docker pull "$image"
	docker save "$image" | docker exec --interactive "$worker" ctr --namespace k8s.io images import -
done
helm install --wait "${chart[@]}"
