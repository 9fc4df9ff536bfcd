package cluster

import (
	"fmt"
	"time"

	"github.com/haruspex/haruspex/internal/timescale"
)

// stretchedDeadlines carries --timeout-scale into the cluster's own components. Each figure is their default.
func stretchedDeadlines() adjustment {
	stretched := func(seconds time.Duration) time.Duration {
		return timescale.Stretch(seconds * time.Second).Round(time.Second)
	}
	timeouts := fmt.Sprintf("apiVersion: kubeadm.k8s.io/v1beta4\n"+
		"timeouts: {controlPlaneComponentHealthCheck: %[1]s, kubeletHealthCheck: %[1]s, tlsBootstrap: %[2]s, "+
		"discovery: %[2]s, kubernetesAPICall: %[3]s}\n",
		stretched(240), stretched(300), stretched(60))
	// kind converts a map of arguments to the list that kubeadm's newer format has, and merges it with its own.
	leases := fmt.Sprintf("leader-elect-lease-duration: %s, leader-elect-renew-deadline: %s", stretched(15), stretched(10))
	// etcd gives a request 5 s and two election time-outs, and refuses an election time-out above 50 s.
	election := min(stretched(1), 50*time.Second).Milliseconds()
	patches := map[string]string{}
	for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		patches[component+".yaml"] = fmt.Sprintf("spec: {containers: [{name: %s, livenessProbe: {failureThreshold: %d}}]}\n",
			component, timescale.Count(8))
	}
	return adjustment{
		bootStep:   "wait_longer_for_shims",
		podPatches: patches,
		unitLines:  fmt.Sprintf("TimeoutStartSec=%.0f\n", stretched(90).Seconds()),
		kubeadmPatches: []string{
			"kind: InitConfiguration\npatches: {directory: " + patchesDir + "}\n",
			"kind: InitConfiguration\n" + timeouts,
			"kind: JoinConfiguration\n" + timeouts,
			fmt.Sprintf("kind: ClusterConfiguration\nscheduler: {extraArgs: {%s}}\n"+
				"controllerManager: {extraArgs: {%[1]s, node-monitor-grace-period: %s}}\n", leases, stretched(50)),
			fmt.Sprintf(
				"kind: ClusterConfiguration\napiVersion: kubeadm.k8s.io/v1beta3\napiServer: {timeoutForControlPlane: %s}\n",
				stretched(240),
			),
			fmt.Sprintf(
				"kind: ClusterConfiguration\netcd: {local: {extraArgs: {election-timeout: '%d', heartbeat-interval: '%d'}}}\n",
				election, election/10,
			),
			fmt.Sprintf("kind: KubeletConfiguration\nruntimeRequestTimeout: %s\n", stretched(120)),
		},
		Adjustment: described("stretched-deadlines",
			"--timeout-scale says that the host is slow.",
			fmt.Sprintf("kubeadm's and etcd's time-outs, the control plane's liveness probes and leases, "+
				"and the waits for a silent node or runtime are %g times as long.", timescale.Factor())),
	}
}
