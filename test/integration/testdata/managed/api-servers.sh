# Starts two more API servers on the same etcd, on ports 6444 and 6445. $1 is the address of a slow way to etcd.
cd /etc/kubernetes

# As behind Konnectivity, a webhook that is named by its URL is not looked for in the cluster's network.
cat >pki/egress.yaml <<CONFIG
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - {name: cluster, connection: {proxyProtocol: Direct}}
  - {name: controlplane, connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: /nowhere}}}}
CONFIG

start() {
	port=$1 flags=
	shift
	for flag in --endpoint-reconciler-type=none --egress-selector-config-file=/etc/kubernetes/pki/egress.yaml "$@"; do
		flags="$flags\n    - $flag"
	done
	sed "s/6443/$port/; s/^  name: kube-apiserver\$/&-$port/; s|^    - kube-apiserver\$|&$flags|" \
		manifests/kube-apiserver.yaml >server.yaml
	mv server.yaml "manifests/kube-apiserver-$port.yaml"
}

start 6444

# The third is late to hear of policies, webhooks and roles.
echo "${1%:*} slow-etcd" >>/etc/hosts
iptables --wait -t mangle -I HARUSPEX-EGRESS -d "${1%:*}" -p tcp --dport "${1#*:}" -j RETURN
slow="#https://slow-etcd:${1#*:}" admission=admissionregistration.k8s.io
start 6445 --etcd-healthcheck-timeout=12s --etcd-readycheck-timeout=12s \
	"--etcd-servers-overrides=$admission/mutatingadmissionpolicybindings$slow" \
	"--etcd-servers-overrides=$admission/mutatingwebhookconfigurations$slow" \
	"--etcd-servers-overrides=rbac.authorization.k8s.io/clusterrolebindings$slow"
