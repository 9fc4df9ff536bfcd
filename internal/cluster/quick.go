package cluster

// quickAdjustments save time. Their kubeadm patches yield to the user's own.
func quickAdjustments() []adjustment { return []adjustment{shortPeriods(), cheapControlPlane()} }

func shortPeriods() adjustment {
	const housekeeping = "nodeRegistration: {kubeletExtraArgs: {housekeeping-interval: 3s}}\n"
	// The first try fails, since the API server has no RBAC rules yet.
	const electSoon = "leader-elect-retry-period: 500ms"
	return adjustment{
		defaultPatches: []string{
			"kind: ClusterConfiguration\ncontrollerManager: {extraArgs: {horizontal-pod-autoscaler-sync-period: 2s, " +
				"node-monitor-period: 1s, kube-api-qps: '200', kube-api-burst: '300', " + electSoon + "}}\n" +
				"scheduler: {extraArgs: {" + electSoon + "}}\n",
			"kind: InitConfiguration\npatches: {directory: " + patchesDir + "}\n" + housekeeping,
			"kind: JoinConfiguration\n" + housekeeping,
		},
		// It still takes 30 s of failures to be no longer ready.
		podPatches: map[string]string{"corednsdeployment.yaml": "spec: {template: {spec: {containers: [{name: coredns, " +
			"readinessProbe: {periodSeconds: 1, failureThreshold: 30}}]}}}\n"},
		Adjustment: described("short-periods",
			"With the default periods, a run mostly waits for controllers.",
			"Unless --kind-config sets them: autoscalers sync every 2 s (default 15), nodes are checked every second (5), "+
				"kubelets sample CPU use every 3 s (10), and each controller may send 200 requests a second (20). "+
				"Leader election is tried every 0.5 s (2). CoreDNS's readiness is probed every second (10)."),
	}
}

func cheapControlPlane() adjustment {
	const (
		collectLess = "{extraEnvs: [{name: GOGC, value: '300'}]}"
		// An idle thread of Go's spins while it looks for work, and these programs never need a whole core.
		collectLessOnOneCore = "{extraEnvs: [{name: GOGC, value: '300'}, {name: GOMAXPROCS, value: '1'}]}"
		// A busy Go program wakes a monitor thread every 20 µs. With slack, the kernel gathers those wake-ups.
		wakeLess = "TimerSlackNSec=1ms\n"
	)
	return adjustment{
		bootStep:         "cheap_containerd",
		unitLines:        "Environment=GOGC=300\n" + wakeLess,
		kubeletUnitLines: "Environment=GOGC=300 GOMAXPROCS=1\n" + wakeLess,
		defaultPatches: []string{
			"kind: ClusterConfiguration\netcd: {local: {extraArgs: {unsafe-no-fsync: 'true'}}}\n",
			"kind: ClusterConfiguration\napiVersion: kubeadm.k8s.io/v1beta4\nencryptionAlgorithm: ECDSA-P256\n" +
				"apiServer: " + collectLess + "\n" +
				"controllerManager: " + collectLessOnOneCore + "\n" +
				"scheduler: " + collectLess + "\n" + // claims look for races in it
				"etcd: {local: " + collectLessOnOneCore + "}\n",
		},
		Adjustment: described("cheap-control-plane",
			"RSA, garbage collection, frequent wake-ups and waiting for the disk are slow. "+
				"The cluster does not outlive its host's uptime.",
			"containerd sets up a pod's loopback itself, and samples CPU use every 10 s (default 1). "+
				"It, its runtimes, and the kubelets have GOGC=300, and the kubelets have GOMAXPROCS=1. "+
				"They and all pods have a timer slack of 1 ms (default 50 µs), so a sleep may end that much late. "+
				"Unless --kind-config sets them: etcd does not call fsync. From Kubernetes 1.36, kubeadm's keys are ECDSA, "+
				"the control plane has GOGC=300, and etcd and the controller manager have GOMAXPROCS=1."),
	}
}
