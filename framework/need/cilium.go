package need

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/timescale"
)

const (
	ciliumAPI = "cilium.io/v2"
	useCilium = "give --network cilium, or use a cluster whose pod network is Cilium"
	// endpointWithin is three of the periods in which Cilium's agent writes those objects.
	endpointWithin = 30 * time.Second
)

// Cilium is a cluster whose pod network is Cilium. On any other, the claim is not applicable.
var Cilium = ciliumServing("cilium", "ciliumidentities")

// CiliumPolicies is Cilium, for a claim that creates a CiliumNetworkPolicy. Some managed editions have none.
var CiliumPolicies = ciliumServing("cilium-policies", "ciliumnetworkpolicies",
	ToMake("ciliumnetworkpolicies.cilium.io"))

func ciliumServing(name, resource string, rights ...Right) Need {
	applies := func(_ context.Context, client kubernetes.Interface) (*Missing, error) {
		served, err := client.Discovery().ServerResourcesForGroupVersion(ciliumAPI)
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		isWanted := func(r metav1.APIResource) bool { return r.Name == resource }
		if err == nil && slices.ContainsFunc(served.APIResources, isWanted) {
			return nil, nil
		}
		finding := "the API server does not serve Cilium's " + resource
		return &Missing{Finding: finding, Supply: useCilium, NotApplicable: true}, nil
	}
	return Need{
		Name: name, PerNode: true, Applies: applies, Rights: append(rights, To("get", "ciliumendpoints.cilium.io")),
		Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
			if missing, err := applies(ctx, cluster.Client); missing != nil || err != nil || !cluster.Existing {
				return missing, err
			}
			return ciliumConnectsPods(ctx, cluster)
		},
	}
}

// ciliumConnectsPods starts a pod, because Cilium's APIs stay when it is removed.
func ciliumConnectsPods(ctx context.Context, cluster Cluster) (*Missing, error) {
	var name string
	started := cluster.Start(ctx, func(p *corev1.Pod) { name = p.Name })
	probe.Ask(ctx, started, probe.Send{})                // returns once the pod runs
	hasEndpoint := func(context.Context) (bool, error) { // a slow answer is waited for, and is not taken for none
		err := cluster.Client.Discovery().RESTClient().Get().
			AbsPath("/apis", ciliumAPI, "namespaces", cluster.Namespace, "ciliumendpoints", name).Do(ctx).Error()
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil, err
	}
	err := wait.PollUntilContextTimeout(ctx, time.Second, timescale.Stretch(endpointWithin), true, hasEndpoint)
	if ctx.Err() != nil || !wait.Interrupted(err) {
		return nil, err
	}
	return withoutEndpoint(cluster.Node), nil
}

// withoutEndpoint excuses the claim only if the node could be read, and does not speak of Cilium either.
func withoutEndpoint(node *corev1.Node) *Missing {
	const finding = "a new pod gets no CiliumEndpoint"
	conditions := node.Status.Conditions
	ciliumIsUp := func(c corev1.NodeCondition) bool { return c.Reason == "CiliumIsUp" }
	if len(conditions) == 0 || slices.ContainsFunc(conditions, ciliumIsUp) {
		return &Missing{Finding: finding, Supply: "check Cilium's agent, and that disableEndpointCRD is off"}
	}
	return &Missing{Finding: finding + ", so Cilium is not its network", Supply: useCilium, NotApplicable: true}
}
