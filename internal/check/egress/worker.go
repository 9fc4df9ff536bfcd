package egress

import (
	"context"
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
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// observeMatrix runs in a worker.
func observeMatrix(ctx context.Context, l *lab.Lab) claim.Arms[evidence] {
	p := check.WorkerInput[plan](ctx)
	// The user's policies may select every pod in the workload's namespace, so the surveyor gets its own.
	surveyor := reach.NewSurveyor(ctx, l, pod.InNamespace(l.NewNamespace(ctx, nil)))
	workload, set := p.startWorkload(ctx, l)
	m, err := p.designMatrix(set)
	lab.Check(err, "designing the matrix")
	servers := m.startServers(ctx, l)
	arms := surveyor.Survey(ctx, reach.Client{Pod: workload, Routes: m.routes(ctx, l, servers, set)})
	var ports []string
	for _, port := range m.ports {
		ports = append(ports, port.String())
	}
	return claim.Arms[evidence]{
		Trial:   evidence{Matrix: arms.Trial, Checked: p.subject(), Ports: ports, NotExercised: set.notExercised()},
		Control: evidence{Matrix: arms.Control, Ports: ports},
	}
}

func labelled(set labels.Set) pod.Option {
	return func(p *corev1.Pod) { p.Labels = labels.Merge(set, p.Labels) }
}

// startWorkload installs the policies in the lab's namespace, and returns the probe with all the
// rules that apply to it.
func (p plan) startWorkload(ctx context.Context, l *lab.Lab) (*lab.Pod, ruleSet) {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": %s}}`, lab.JSON(renamedLabels(p.Home.Labels)))
	_, err := l.Client.CoreV1().Namespaces().Patch(ctx, l.Namespace, ktypes.MergePatchType, patch, metav1.PatchOptions{})
	lab.Check(err, "labelling the namespace")
	policies := l.Client.NetworkingV1().NetworkPolicies(l.Namespace)
	for _, policy := range p.Policies {
		policy.Spec.Egress = renamedRules(policy.Spec.Egress)
		lab.Create(ctx, l, policies, &networkingv1.NetworkPolicy{
			ObjectMeta: metav1.ObjectMeta{Name: lab.Unique("policy")},
			Spec:       policy.Spec,
		})
	}
	if p.Template == nil {
		return l.Pod(ctx, labelled(p.Labels)), p.rules()
	}
	spec := agentsandbox.Spec(l, labelled(p.Labels))
	spec.Management = p.Template.Management
	if p.Template.Network != nil {
		spec.Network = &agentsandbox.Network{Egress: renamedRules(p.Template.Network.Egress)}
	}
	template := agentsandbox.TemplateOf(ctx, l, spec)
	sandbox := template.Pool(ctx, 0).Claim(ctx)
	p.Labels = sandbox.Get(ctx).Labels // the controller adds some
	set := p.rules()
	if spec.Network == nil && template.Policy != nil {
		set.add("the default policy of "+p.Workload.Name, template.Policy.Spec.Egress)
	}
	return sandbox.Pod, set
}

func (m matrix) startServers(ctx context.Context, l *lab.Lab) (servers []*lab.Pod) {
	var numbers []int32
	var declared []corev1.ContainerPort
	for _, p := range m.ports {
		numbers = append(numbers, p.number)
		if p.name != "" {
			declared = append(declared, corev1.ContainerPort{Name: p.name, ContainerPort: p.number, Protocol: p.namedFor})
		}
	}
	namespaces := map[string]string{} // the real name for each title
	for _, s := range m.servers {
		if s.inHome {
			namespaces[s.namespace.Title] = l.Namespace
		} else if namespaces[s.namespace.Title] == "" {
			namespaces[s.namespace.Title] = l.NewNamespace(ctx, renamedLabels(s.namespace.Labels))
		}
		declaring := func(p *corev1.Pod) { p.Spec.Containers[0].Ports = declared }
		servers = append(servers, l.Pod(ctx, pod.InNamespace(namespaces[s.namespace.Title]), labelled(s.labels),
			reach.Listening(numbers...), declaring))
	}
	return servers
}

// routes lists the paths to try, each with what the rules say of it.
func (m matrix) routes(ctx context.Context, l *lab.Lab, servers []*lab.Pod, set ruleSet) []reach.Route {
	var routes []reach.Route
	add := func(title string, t target) {
		for _, route := range reach.Both(title, t.ip.String(), t.port.number, false) {
			t.protocol = corev1.Protocol(route.Protocol)
			route.Allowed = set.allows(t)
			routes = append(routes, route)
		}
	}
	for i, server := range m.servers {
		ip, err := netip.ParseAddr(servers[i].Running(ctx).Status.PodIP)
		lab.Check(err, "reading a test server's address")
		for _, p := range m.ports {
			add(server.String(), target{testServer: server, ip: ip, port: p})
		}
	}
	if outside := l.OutsideServer(); !set.hasBlockFor(outside.Addr()) {
		add(outsideTitle, target{outside: true, ip: outside.Addr(), port: port{number: int32(outside.Port())}})
	}
	return routes
}
