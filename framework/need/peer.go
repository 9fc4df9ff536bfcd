package need

import (
	"context"
	"fmt"

	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/kube/mcsapi"
	"github.com/haruspex/haruspex/internal/session"
)

// PeerCluster is a second cluster, which shares Services with this one through the Multi-Cluster Services API.
// The lab's Peer is then set. The claim takes its rights on both clusters.
var PeerCluster = Need{
	Name: "peer-cluster", AddOn: "cluster-mesh", Check: hasPeer,
	Rights: []Right{
		ToMake("services"),
		To("create get list delete", "serviceexports."+mcsapi.Group),
		To("get", "serviceimports."+mcsapi.Group),
	},
}

func hasPeer(ctx context.Context, cluster Cluster) (*Missing, error) {
	s := session.From(ctx)
	if s.PeerCluster == nil && !cluster.Existing {
		return &Missing{
			Finding:       "this cluster's network cannot join a second cluster",
			Supply:        "create the cluster with --network cilium",
			NotApplicable: true,
		}, nil
	}
	if missing, err := lacksServicesAPI(cluster.Client, "this cluster"); missing != nil || err != nil {
		if missing != nil {
			missing.NotApplicable = s.PeerCluster == nil // nothing says that it is meant to have a peer
		}
		return missing, err
	}
	if s.PeerCluster == nil {
		return &Missing{Finding: "no peer cluster was named", Supply: "give --peer-kubeconfig or --peer-context"}, nil
	}
	peer, err := s.OnPeer().Client()
	if err != nil {
		return nil, err
	}
	return lacksServicesAPI(peer, "the peer cluster")
}

func lacksServicesAPI(client kubernetes.Interface, which string) (*Missing, error) {
	version, err := mcsapi.Served(client.Discovery())
	if err != nil || !version.Empty() {
		return nil, err
	}
	return &Missing{
		Finding: fmt.Sprintf("%s does not serve ServiceExport and ServiceImport of %s", which, mcsapi.Group),
		Supply:  "join two clusters with an implementation of that API, and give --peer-kubeconfig",
	}, nil
}
