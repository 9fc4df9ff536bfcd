package egress

import (
	"context"
	"net/netip"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/protocol/sweep"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// settlesWithin is how long new pods get to be reachable, and new policies to be enforced.
const settlesWithin = 30 * time.Second

// startingAtOnce keeps the test pods within the rate at which Cilium accepts new ones.
const startingAtOnce = 5

const markerRole = "marker"

// clusterCopy is a plan on a cluster.
type clusterCopy struct {
	plan
	lab        *lab.Lab
	namespaces []string
	// request has all but the attempts.
	request sweep.Sweep
}

// observeCopy runs in a worker. It makes every attempt before there is any policy, and again under the policies.
func observeCopy(ctx context.Context, l *lab.Lab) claim.Arms[matrixEvidence] {
	c := &clusterCopy{plan: check.WorkerInput[plan](ctx), lab: l}
	if c.UsesDefaultPolicy {
		confirmDefaultPolicy(ctx, l)
	}
	c.startStations(ctx)
	control := make([]bool, len(c.Attempts))
	lab.Within(ctx, settlesWithin, "trying the flows with no policy", func(ctx context.Context) (bool, error) {
		c.retry(ctx, control)
		return !slices.Contains(control, false), nil
	})
	var trial []bool
	if !slices.Contains(control, false) {
		c.applyPolicies(ctx)
		trial = c.tryUnderPolicies(ctx)
	}
	return claim.Arms[matrixEvidence]{
		Trial:   matrixEvidence{arm: arm{Enforcement: reach.EnforcementOf(l)}, Arrivals: trial},
		Control: matrixEvidence{Arrivals: control},
	}
}

func confirmDefaultPolicy(ctx context.Context, l *lab.Lab) {
	made := agentsandbox.TemplateOf(ctx, l, agentsandbox.Spec(l)).Policy.Spec
	if !equality.Semantic.DeepEqual(agentsandbox.Network{Ingress: made.Ingress, Egress: made.Egress}, defaultNetwork) {
		lab.Abandon("this cluster's agent-sandbox gives a template another default policy than Haruspex expects")
	}
}

func (c *clusterCopy) startStations(ctx context.Context) {
	l := c.lab
	outside, marker := l.Pod(ctx), l.Pod(ctx, reach.Role(markerRole))
	link := offset(c.Area.Addr(), areaSize)
	plug := sweep.Plug{Process: outside.Process(ctx).Marked, Area: c.Area, NodeEnd: link.Next(), PodEnd: offset(link, 2)}
	probe.Ask(ctx, l.Node, plug)
	for _, set := range c.Namespaces {
		c.namespaces = append(c.namespaces, l.NewNamespace(ctx, set))
	}
	var pods []*lab.Pod
	for i, planned := range c.Pods {
		if i >= startingAtOnce {
			pods[i-startingAtOnce].Running(ctx)
		}
		pods = append(pods, l.Pod(ctx, pod.InNamespace(c.namespaces[planned.Namespace]), func(p *corev1.Pod) {
			p.Labels, p.Spec.Containers[0].Ports = labels.Merge(planned.Labels, p.Labels), planned.Ports
		}))
	}
	for _, p := range pods { // so that the questions to the node, below, come in one conversation
		p.Running(ctx)
	}
	var stations []sweep.Station
	for _, s := range c.Stations {
		if s.StandIn.IsValid() {
			stations = append(stations, sweep.Station{Process: plug.Process, Address: s.StandIn})
		} else {
			stations = append(stations, stationOf(ctx, pods[s.Pod]))
		}
	}
	c.request.Marker = sweep.Attempt{From: len(stations), To: len(stations) + 1, Protocol: "TCP", Port: reach.Port}
	stations = append(stations, sweep.Station{Process: plug.Process, Address: plug.PodEnd}, stationOf(ctx, marker))
	c.request.Stations = stations
}

func stationOf(ctx context.Context, p *lab.Pod) sweep.Station {
	address, err := netip.ParseAddr(p.Running(ctx).Status.PodIP)
	lab.Check(err, "reading a test pod's address")
	return sweep.Station{Process: p.Process(ctx).Marked, Address: address}
}

// applyPolicies ends with one of its own, and gives that time to take effect. An agent takes them in their order.
func (c *clusterCopy) applyPolicies(ctx context.Context) {
	l := c.lab
	for _, p := range c.Policies {
		p.Object.SetName(lab.Unique("policy"))
		p.Object.SetNamespace(c.namespaces[p.Namespace])
		l.CreateObject(ctx, p.Object)
	}
	lab.Create(ctx, l, l.Client.NetworkingV1().NetworkPolicies(l.Namespace), &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: markerRole},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *reach.Selecting(markerRole),
			Ingress:     []networkingv1.NetworkPolicyIngressRule{{Ports: reach.Ports(reach.Port)}},
		},
	})
	blocked := c.request.Marker
	blocked.Port = reach.OtherPort
	c.settle(ctx, []plannedAttempt{{Attempt: blocked}})
}

// tryUnderPolicies does not judge a sweep that differs from the rules while the policies may still be on their way.
// It judges the one that follows, whatever that shows.
func (c *clusterCopy) tryUnderPolicies(ctx context.Context) []bool {
	arrived := c.tryTwice(ctx)
	if differing := differingFromRules(c.Attempts, arrived); len(differing) > 0 {
		c.settle(ctx, differing)
		return c.tryTwice(ctx)
	}
	return arrived
}

func (c *clusterCopy) settle(ctx context.Context, attempts []plannedAttempt) {
	lab.Within(ctx, settlesWithin, "waiting for the policies", func(ctx context.Context) (bool, error) {
		attempts = differingFromRules(attempts, c.try(ctx, attempts))
		return len(attempts) == 0, nil
	})
}

func differingFromRules(attempts []plannedAttempt, arrived []bool) (differing []plannedAttempt) {
	for i, a := range attempts {
		if a.Allowed != arrived[i] {
			differing = append(differing, a)
		}
	}
	return differing
}

// tryTwice keeps a packet that is lost by chance from passing for a denial.
func (c *clusterCopy) tryTwice(ctx context.Context) []bool {
	arrived := make([]bool, len(c.Attempts))
	c.retry(ctx, arrived)
	c.retry(ctx, arrived)
	return arrived
}

// retry makes the attempts that have not arrived so far.
func (c *clusterCopy) retry(ctx context.Context, arrived []bool) {
	var indexes []int
	var attempts []plannedAttempt
	for i, a := range c.Attempts {
		if !arrived[i] {
			indexes, attempts = append(indexes, i), append(attempts, a)
		}
	}
	for i, got := range c.try(ctx, attempts) {
		arrived[indexes[i]] = got
	}
}

func (c *clusterCopy) try(ctx context.Context, attempts []plannedAttempt) (arrived []bool) {
	for some := range slices.Chunk(attempts, sweep.MaxAttempts) {
		c.request.Round, c.request.Attempts = c.request.Round+1, nil
		for _, a := range some {
			c.request.Attempts = append(c.request.Attempts, a.Attempt)
		}
		arrived = append(arrived, probe.Ask(ctx, c.lab.Node, c.request)...)
	}
	if len(arrived) != len(attempts) {
		lab.Abandon("%d attempts have %d outcomes", len(attempts), len(arrived))
	}
	return arrived
}
