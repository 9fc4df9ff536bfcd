#!/usr/bin/env bash
# Installs HAMi on a kept cluster of the shape kind-configs/gpu.yaml. It takes Docker and helm.
# The nodes reach no registry, so the toolkit and the images go in from this host.
set -euo pipefail
cluster=${1:?name the cluster}
kubeconfig=${HARUSPEX_STATE_DIR:-${XDG_STATE_HOME:-$HOME/.local/state}/haruspex}/clusters/$cluster/kubeconfig
worker=$cluster-worker

fail() {
	echo "hami.sh: $*" >&2
	exit 1
}

for program in docker helm nvidia-ctk; do
	command -v "$program" >/dev/null || fail "$program is not on the PATH; see docs/gpus.md"
done
[ -e "$kubeconfig" ] || fail "Haruspex keeps no cluster named $cluster"
docker exec "$worker" nvidia-smi --list-gpus || fail "$worker sees no GPU; see docs/gpus.md"

for program in nvidia-ctk nvidia-container-cli nvidia-container-runtime nvidia-container-runtime-hook; do
	docker cp --follow-link "$(command -v "$program")" "$worker:/usr/bin/$program"
done
for library in libnvidia-container.so.1 libnvidia-container-go.so.1; do
	docker cp --follow-link "$(/sbin/ldconfig -p | awk -v name=$library '$1 == name && !found++ { print $NF }')" "$worker:/usr/lib/$library"
done
# The host's runtime has covered /proc/driver/nvidia, where the node's own must mount for each pod.
docker exec "$worker" sh -ec 'ldconfig
umount --recursive /proc/driver/nvidia
nvidia-ctk runtime configure --runtime=containerd --set-as-default
systemctl restart containerd'

chart=(hami hami --repo https://project-hami.github.io/HAMi --version 2.10.0 --kubeconfig "$kubeconfig" --namespace kube-system
	--set-string scheduler.overwriteEnv=true
	--set scheduler.kubeScheduler.image.registry=registry.k8s.io,scheduler.kubeScheduler.image.repository=kube-scheduler)
for image in $(helm install --dry-run=server "${chart[@]}" | awk '$1 == "image:" { gsub(/"/, ""); print $2 }' | sort -u); do
	docker pull "$image"
	docker save "$image" | docker exec --interactive "$worker" ctr --namespace k8s.io images import -
done
helm install --wait "${chart[@]}"
