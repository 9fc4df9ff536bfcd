package need

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
var Cilium = ciliumServing("cilium", "ciliumendpoints")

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
		Name: name, PerNode: true, Applies: applies, Rights: append(rights, To("list", "ciliumendpoints.cilium.io")),
		Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
			if missing, err := applies(ctx, cluster.Client); missing != nil || err != nil || !cluster.Existing {
				return missing, err
			}
			return ciliumConnectsPods(ctx, cluster)
		},
	}
}

// ciliumConnectsPods starts one, because Cilium's APIs stay when it is removed.
func ciliumConnectsPods(ctx context.Context, cluster Cluster) (*Missing, error) {
	probe.Ask(ctx, cluster.Start(ctx), probe.Send{})     // returns once the pod runs
	hasEndpoint := func(context.Context) (bool, error) { // a slow answer is waited for, and is not taken for none
		var endpoints unstructured.UnstructuredList
		listed, err := cluster.Client.Discovery().RESTClient().Get().
			AbsPath("/apis", ciliumAPI, "namespaces", cluster.Namespace, "ciliumendpoints").Param("limit", "1").DoRaw(ctx)
		if err == nil {
			err = endpoints.UnmarshalJSON(listed)
		}
		return len(endpoints.Items) > 0, err
	}
	err := wait.PollUntilContextTimeout(ctx, time.Second, timescale.Stretch(endpointWithin), true, hasEndpoint)
	if ctx.Err() != nil || !wait.Interrupted(err) && !apierrors.IsNotFound(err) {
		return nil, err
	}
	const finding = "a new pod gets no CiliumEndpoint"
	ciliumIsUp := func(c corev1.NodeCondition) bool { return c.Reason == "CiliumIsUp" }
	if slices.ContainsFunc(cluster.Node.Status.Conditions, ciliumIsUp) {
		return &Missing{Finding: finding + ", though its node says CiliumIsUp", Supply: "check Cilium's agent"}, nil
	}
	return &Missing{Finding: finding + ", so Cilium is not its network", Supply: useCilium, NotApplicable: true}, nil
}
