package checkegress

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// evidence is one arm of the check.
type evidence struct {
	reach.Matrix
	// Checked names what was read from the user's files. The control has none.
	Checked *subject `json:"checked,omitempty"`
	// Ports head the matrix's columns. Paths has a row for each stand-in, and in it TCP and UDP for each port.
	// After them come the two paths to the server outside the cluster, unless an ipBlock names it.
	Ports        []string `json:"ports"`
	NotExercised []string `json:"notExercised,omitempty"`
}

const outsideTitle = "a server outside the cluster"

// disguised is the key under which a namespace's label is set and selected. The run's namespaces cannot have the
// user's names, and a label such as pod-security.kubernetes.io/enforce must not act on them.
func disguised(key string) string {
	return fmt.Sprintf("haruspex.dev/label-%.8x", sha256.Sum256([]byte(key)))
}

func disguisedLabels(set labels.Set) labels.Set {
	renamed := labels.Set{}
	for key, value := range set {
		renamed[disguised(key)] = value
	}
	return renamed
}

func disguisedRules(rules []networkingv1.NetworkPolicyEgressRule) (renamed []networkingv1.NetworkPolicyEgressRule) {
	for _, original := range rules {
		r := original.DeepCopy()
		for _, peer := range r.To {
			if selector := peer.NamespaceSelector; selector != nil {
				selector.MatchLabels = disguisedLabels(selector.MatchLabels)
				for i, expression := range selector.MatchExpressions {
					selector.MatchExpressions[i].Key = disguised(expression.Key)
				}
			}
		}
		renamed = append(renamed, *r)
	}
	return renamed
}

func labelled(set labels.Set) pod.Option {
	return func(p *corev1.Pod) { p.Labels = labels.Merge(set, p.Labels) }
}

// startWorkload installs the policies in the lab's namespace, and returns the probe with all the
// rules that apply to it.
func (p plan) startWorkload(ctx context.Context, l *lab.Lab) (*lab.Pod, ruleSet) {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": %s}}`, lab.JSON(disguisedLabels(p.Home.Labels)))
	_, err := l.Client.CoreV1().Namespaces().Patch(ctx, l.Namespace, ktypes.MergePatchType, patch, metav1.PatchOptions{})
	lab.Check(err, "labelling the namespace")
	policies := l.Client.NetworkingV1().NetworkPolicies(l.Namespace)
	for _, policy := range p.Policies {
		policy.Spec.Egress = disguisedRules(policy.Spec.Egress)
		lab.Create(ctx, l, policies, &networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("policy")},
			Spec:       policy.Spec,
		})
	}
	if p.Template == nil {
		return l.Pod(ctx, labelled(p.Labels)), p.rules()
	}
	spec := agentsandbox.Spec(l, labelled(p.Labels))
	if spec.Management = p.Template.Management; p.Template.Network != nil {
		spec.Network = &agentsandbox.Network{Egress: disguisedRules(p.Template.Network.Egress)}
	}
	template := agentsandbox.TemplateOf(ctx, l, spec)
	sandbox := template.Pool(ctx, 0).Claim(ctx)
	p.Labels = sandbox.Get(ctx).Labels // the controller adds some
	set := p.rules()
	if spec.Network == nil && template.Policy != nil {
		set.add("the default policy of "+p.Workload, template.Policy.Spec.Egress)
	}
	return sandbox.Pod, set
}

func (d design) start(ctx context.Context, l *lab.Lab) (servers []*lab.Pod) {
	var numbers []int32
	var declared []corev1.ContainerPort
	for _, p := range d.ports {
		if numbers = append(numbers, p.number); p.name != "" {
			declared = append(declared, corev1.ContainerPort{Name: p.name, ContainerPort: p.number, Protocol: p.namedFor})
		}
	}
	made := map[string]string{}
	for _, s := range d.standIns {
		if s.atHome {
			made[s.namespace.Title] = l.Namespace
		} else if made[s.namespace.Title] == "" {
			made[s.namespace.Title] = l.NewNamespace(ctx, disguisedLabels(s.namespace.Labels))
		}
		declaring := func(p *corev1.Pod) { p.Spec.Containers[0].Ports = declared }
		servers = append(servers, l.Pod(ctx, pod.InNamespace(made[s.namespace.Title]), labelled(s.labels),
			reach.Listening(numbers...), declaring))
	}
	return servers
}

func observe(ctx context.Context, l *lab.Lab) claim.Arms[evidence] {
	var p plan
	lab.Check(session.From(ctx).ReadInput(&p), "reading the plan")
	// The user's policies may select every pod beside the workload, so the surveyor lives apart.
	surveyor := reach.NewSurveyor(ctx, l, pod.InNamespace(l.NewNamespace(ctx, nil)))
	workload, set := p.startWorkload(ctx, l)
	d, err := p.design(set)
	lab.Check(err, "designing the matrix")
	var routes []reach.Route
	for i, server := range d.start(ctx, l) {
		ip, err := netip.ParseAddr(server.Running(ctx).Status.PodIP)
		lab.Check(err, "reading a stand-in's address")
		for _, port := range d.ports {
			for _, route := range reach.Both(d.standIns[i].String(), ip.String(), port.number, false) {
				route.Allowed = set.allows(target{
					standIn:  d.standIns[i],
					ip:       ip,
					port:     port,
					protocol: corev1.Protocol(route.Protocol),
				})
				routes = append(routes, route)
			}
		}
	}
	if server := l.OutsideServer(); !set.names(server.Addr()) {
		for _, route := range reach.Both(outsideTitle, server.Addr().String(), int32(server.Port()), false) {
			route.Allowed = set.allows(target{
				outside:  true,
				ip:       server.Addr(),
				port:     port{number: int32(server.Port())},
				protocol: corev1.Protocol(route.Protocol),
			})
			routes = append(routes, route)
		}
	}
	arms := surveyor.Survey(ctx, reach.Client{Pod: workload, Routes: routes})
	var ports []string
	for _, port := range d.ports {
		ports = append(ports, port.String())
	}
	return claim.Arms[evidence]{
		Trial:   evidence{arms.Trial, p.subject(), ports, set.notExercised()},
		Control: evidence{arms.Control, nil, ports, nil},
	}
}
