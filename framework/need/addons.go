package need

import (
	"context"
	"errors"
	"net/netip"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/protocol/canary"
	"github.com/haruspex/haruspex/internal/session"
)

// QueueStandIn names the adjustment in which a rule of Haruspex's chooses the packets that the policy agent sees.
const QueueStandIn = "nfqueue-stand-in"

// NetworkPolicies is something that enforces NetworkPolicy.
// No API tells whether a cluster has that, so only the claims do.
var NetworkPolicies = Need{
	Name: "network-policies", AddOn: "kube-network-policies", PerNode: true, Check: noOtherPolicy,
	Rights: []Right{ToMake("networkpolicies.networking.k8s.io")},
}

// noOtherPolicy looks on the user's own cluster, which may give even a new namespace some.
// Policies add up, so one of theirs would block the control or open the trial.
func noOtherPolicy(ctx context.Context, cluster Cluster) (*Missing, error) {
	s := session.From(ctx)
	if s.Existing == nil {
		return nil, nil
	}
	policies, err := cluster.Client.NetworkingV1().NetworkPolicies(cluster.Namespace).List(ctx, metav1.ListOptions{})
	for _, policy := range policies.Items {
		selector, _ := metav1.LabelSelectorAsSelector(&policy.Spec.PodSelector)
		if selector != nil && selector.Matches(labels.Set{session.RunLabel: s.RunID}) {
			return &Missing{
				Finding: "the NetworkPolicy " + policy.Name + " selects the run's pods, and would decide in place of the claim's",
				Supply:  "use a namespace without it, or have it leave out pods with the label " + session.RunLabel,
			}, nil
		}
	}
	return nil, err
}

// AgentSandbox is the agent-sandbox controller, with its extensions.
var AgentSandbox = served("agent-sandbox", "agent-sandbox", "extensions.agents.x-k8s.io/v1beta1",
	"install agent-sandbox with its extensions",
	ToMake("sandboxtemplates.extensions.agents.x-k8s.io"),
	To("create get list delete", "sandboxwarmpools.extensions.agents.x-k8s.io"),
	To("create get list delete", "sandboxclaims.extensions.agents.x-k8s.io"),
	To("create get list patch delete", "sandboxes.agents.x-k8s.io"),
	To("list", "networkpolicies.networking.k8s.io"))

// served is an add-on that shows as an API. A cluster that serves it already is left as it is.
func served(name, addOn, version, supply string, rights ...Right) Need {
	present := Serves(version)
	return Need{Name: name, AddOn: addOn, Rights: rights, Present: present, Check: lacking(present, func() Missing {
		return Missing{Finding: "the API server does not serve " + version, Supply: supply}
	})}
}

// Serves returns a Present that looks for an API, such as "example.com/v1".
func Serves(groupVersion string) func(context.Context, kubernetes.Interface) (bool, error) {
	return func(_ context.Context, client kubernetes.Interface) (bool, error) {
		_, err := client.Discovery().ServerResourcesForGroupVersion(groupVersion)
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil, err
	}
}

// lacking turns a Present into a Check.
func lacking(
	present func(context.Context, kubernetes.Interface) (bool, error), missing func() Missing,
) func(context.Context, Cluster) (*Missing, error) {
	return func(ctx context.Context, cluster Cluster) (*Missing, error) {
		if found, err := present(ctx, cluster.Client); found || err != nil {
			return nil, err
		}
		return new(missing()), nil
	}
}

// GVisorClass is the RuntimeClass that Haruspex installs.
const GVisorClass = "gvisor"

var runtimeClass = setting.Text("runtime-class", GVisorClass,
	"sandbox claims: the RuntimeClass that isolates; only gvisor is installed for you", isName)

func isName(name string) error {
	if problems := validation.IsDNS1123Subdomain(name); len(problems) > 0 {
		return errors.New("it is not the name of a Kubernetes object")
	}
	return nil
}

// RuntimeClass is the one that SandboxRuntime is about.
func RuntimeClass() string { return *runtimeClass }

// SandboxRuntime is the RuntimeClass that --runtime-class names.
var SandboxRuntime = Need{
	Name: "sandbox-runtime", AddOn: "gvisor", Wanted: func() bool { return RuntimeClass() == GVisorClass },
	PerNode: true, Rights: []Right{To("get", "runtimeclasses.node.k8s.io").In(Everywhere)},
	Check: func(ctx context.Context, cluster Cluster) (*Missing, error) {
		return checkRuntimeClass(ctx, cluster, RuntimeClass(), Missing{
			Supply: "install that runtime, or name another with --runtime-class",
		})
	},
}

func checkRuntimeClass(ctx context.Context, cluster Cluster, name string, ifAbsent Missing) (*Missing, error) {
	_, err := cluster.Client.NodeV1().RuntimeClasses().Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		ifAbsent.Finding = "there is no RuntimeClass " + name
		return &ifAbsent, nil
	}
	return nil, err
}

var namedCanary = setting.Text("canary", "",
	"egress claims: `IP:PORT` of a serve-canary outside the cluster, or one of each address family with a comma "+
		"between them (default: start a container)",
	func(text string) error {
		if text == "" {
			return nil
		}
		_, err := canary.ParseAddresses(text)
		return err
	})

// NamedCanary is the value of --canary, or "".
func NamedCanary() string { return *namedCanary }

// OutsideServer is a canary that is not in the cluster. lab.OutsideServers has its addresses.
var OutsideServer = Need{
	Name: "outside-server", AddOn: "outside-server", Wanted: func() bool { return NamedCanary() == "" },
	Check: func(ctx context.Context, _ Cluster) (*Missing, error) {
		f := session.From(ctx).Existing
		if f == nil {
			return nil, nil
		}
		if NamedCanary() != "" {
			return untriedFamily(f.PodAddresses, NamedCanary())
		}
		return &Missing{
			Finding: "no server outside the cluster was named",
			Supply:  "start `haruspex serve-canary` there, and give --canary",
		}, nil
	},
}

// untriedFamily keeps a rule that closes one address family from being proven for a pod that has two.
func untriedFamily(podAddresses []netip.Addr, named string) (*Missing, error) {
	canaries, err := canary.ParseAddresses(named)
	if err != nil {
		return nil, err
	}
	for _, own := range podAddresses {
		if slices.ContainsFunc(canaries, func(c netip.AddrPort) bool { return c.Addr().Is4() == own.Is4() }) {
			continue
		}
		family := "IPv6"
		if own.Is4() {
			family = "IPv4"
		}
		return &Missing{
			Finding: "pods have an " + family + " address, and --canary names none",
			Supply:  "give `haruspex serve-canary --listen` and --canary an address of each family that pods have",
		}, nil
	}
	return nil, nil
}
