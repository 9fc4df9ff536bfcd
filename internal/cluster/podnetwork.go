package cluster

import (
	"context"
	"slices"
)

// The values of --network. All but the default are also the names of add-ons.
const (
	DefaultNetwork = "default"
	Cilium         = "cilium"
)

// CiliumAgents selects the pod that Cilium has on each node, in kube-system.
const CiliumAgents = "k8s-app=cilium"

// PodNetworks lists the values of --network.
var PodNetworks = []string{DefaultNetwork, Cilium}

// PodNetwork is a network plugin that is installed as the cluster is created.
type PodNetwork struct {
	Name string
	// Install is called once each node has a route to every other node's pods.
	Install func(context.Context, *Cluster) error
}

func (s Spec) networkName() string {
	if s.Network == nil {
		return DefaultNetwork
	}
	return s.Network.Name
}

// withNetwork rewords the adjustment that describes the default network. The node's part of it stays.
func withNetwork(network *PodNetwork, adjustments []adjustment) []adjustment {
	if network != nil {
		at := slices.IndexFunc(adjustments, func(a adjustment) bool { return a.Name == "pod-network" })
		adjustments[at].Reason = "--network is " + network.Name + "."
		adjustments[at].Change = "Pods use that plugin, and each node has a route to each other node's pods. " +
			"Beyond the pods, they have their node's address."
	}
	return adjustments
}
