package apiserver

import (
	"fmt"
	"time"

	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	loopback = "127.0.0.1"
	// These are the names of Unix sockets in the server's folder. etcd wants them in the form of an address.
	// They are relative, because the whole path of a socket may have only 107 bytes.
	etcdSocket, peerSocket = "localhost:2379", "localhost:2380"
	egressFile             = "egress.yaml"
)

// noEgress sends the calls to webhooks, aggregated API servers and kubelets to a socket that does not exist.
const noEgress = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: haruspex-allows-no-outgoing-calls}}}
  - name: controlplane
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: haruspex-allows-no-outgoing-calls}}}
`

// environment is all that the processes get, so the user's proxies and ETCD_* variables do not reach them.
var environment = []string{
	// A webhook whose URL names kubernetes.default.svc bypasses noEgress, but not a proxy. Nothing can listen on port 0.
	"HTTPS_PROXY=http://" + loopback + ":0",
	// Collecting garbage less often shortens the start.
	"GOGC=200",
}

func etcdFlags() []string {
	// A lone member still waits out an election timeout before it leads.
	heartbeat := timescale.Stretch(10 * time.Millisecond).Milliseconds()
	return []string{
		"--data-dir=etcd",
		"--listen-client-urls=unix://" + etcdSocket,
		"--advertise-client-urls=unix://" + etcdSocket,
		"--listen-peer-urls=unix://" + peerSocket,
		"--initial-advertise-peer-urls=unix://" + peerSocket,
		"--initial-cluster=default=unix://" + peerSocket,
		fmt.Sprint("--heartbeat-interval=", heartbeat),
		fmt.Sprint("--election-timeout=", 10*heartbeat),
		"--unsafe-no-fsync",
		"--log-level=error",
	}
}

func apiServerFlags(port int) []string {
	return []string{
		// As kubeadm sets them in a kind cluster. Neither sets a feature gate or a default for Pod Security.
		"--allow-privileged",
		"--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction",
		"--service-cluster-ip-range=10.96.0.0/16",
		"--service-account-issuer=https://kubernetes.default.svc.cluster.local",

		// Only this run can reach the server, and the server can reach only etcd.
		"--bind-address=" + loopback,
		"--advertise-address=" + loopback,
		fmt.Sprint("--secure-port=", port),
		"--permit-port-sharing", // with the socket of reservePort
		"--anonymous-auth=false",
		"--client-ca-file=" + authorityFile,
		"--tls-cert-file=" + servingCertFile,
		"--tls-private-key-file=" + servingKeyFile,
		"--service-account-key-file=" + tokenKeyFile,
		"--service-account-signing-key-file=" + tokenKeyFile,
		"--etcd-servers=unix://" + etcdSocket,
		"--egress-selector-config-file=" + egressFile,

		// With no garbage collector to remove them, a deletion must add no finalizers.
		"--enable-garbage-collector=false",
		// These serve pods and other clients, and there are none.
		"--endpoint-reconciler-type=none",
		"--enable-priority-and-fairness=false",
		"--profiling=false",
	}
}
