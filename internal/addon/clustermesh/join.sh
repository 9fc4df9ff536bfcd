# Runs on a control plane. The argument names one function below. Each may be run again.
k() { kubectl --kubeconfig /etc/kubernetes/admin.conf --namespace kube-system "$@"; }

prepare() {
	# A change to a pod makes its kubelet mount the new Secrets now, and not in a minute.
	k annotate pods --selector k8s-app=cilium --overwrite "haruspex.dev/joined=$(date +%s)"

	# Cilium's operator defines the API, and CoreDNS is not ready without it.
	until k get serviceimports.multicluster.x-k8s.io >/dev/null 2>&1; do sleep 1; done
	k apply --filename - <<-RBAC
		---
		{apiVersion: v1, kind: List, items: [
		{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: coredns-multicluster},
		rules: [{apiGroups: [multicluster.x-k8s.io], resources: [serviceimports], verbs: [list, watch]}]},
		{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: coredns-multicluster},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: coredns-multicluster},
		subjects: [{kind: ServiceAccount, namespace: kube-system, name: coredns}]}]}
	RBAC
	# The zone is served, and left out of the cache, as the cluster's own is.
	corefile=$(k get configmap coredns --output 'jsonpath={.data.Corefile}' | sed -E '/clusterset\.local/! {
		s/^( *kubernetes [^ ]+) (.*\{)$/\1 clusterset.local \2\n       multicluster clusterset.local/
		s/^ *disable (success|denial) .*/& clusterset.local/
	}')
	k create configmap coredns --from-literal "Corefile=$corefile" --dry-run=client --output yaml | k replace --filename -
	k rollout restart deployment coredns
	k rollout status deployment coredns
}

await_connection() {
	agents=$(k get pods --selector k8s-app=cilium --output name)
	for agent in $agents; do
		until k exec "$agent" --container cilium-agent -- cilium-dbg status | grep -q '1/1 remote clusters ready'; do
			sleep 2
		done
	done
}

"$1"
