package egress

import (
	"context"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// simulate stands in for a cluster. It reads only the plan, and shares no code with the model.
func simulate(p plan) claim.Arms[matrixEvidence] {
	policies := map[int][]networkingv1.NetworkPolicySpec{}
	for _, planned := range p.Policies {
		typed, _ := decode[networkingv1.NetworkPolicy](manifest.Object{Unstructured: planned.Object})
		policies[planned.Namespace] = append(policies[planned.Namespace], typed.Spec)
	}
	var arms claim.Arms[matrixEvidence]
	for _, a := range p.Attempts {
		s := simulated{p, policies, a}
		arms.Control.Arrivals = append(arms.Control.Arrivals, true)
		arms.Trial.Arrivals = append(arms.Trial.Arrivals,
			s.allows(networkingv1.PolicyTypeEgress, a.From, a.To) && s.allows(networkingv1.PolicyTypeIngress, a.To, a.From))
	}
	return arms
}

type simulated struct {
	plan
	policies map[int][]networkingv1.NetworkPolicySpec
	attempt  plannedAttempt
}

func (s simulated) podAt(station int) *plannedPod {
	if s.Stations[station].StandIn.IsValid() {
		return nil
	}
	return &s.Pods[s.Stations[station].Pod]
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	compiled, _ := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || compiled.Matches(set)
}

func (s simulated) allows(kind networkingv1.PolicyType, end, other int) bool {
	own, isolated := s.podAt(end), false
	if own == nil {
		return true
	}
	for _, spec := range s.policies[own.Namespace] {
		rules := spec.Egress
		if kind == networkingv1.PolicyTypeIngress {
			rules = nil
			for _, r := range spec.Ingress {
				rules = append(rules, networkingv1.NetworkPolicyEgressRule{To: r.From, Ports: r.Ports})
			}
		}
		byDefault := len(spec.PolicyTypes) == 0 && (kind == networkingv1.PolicyTypeIngress || len(rules) > 0)
		if !selects(&spec.PodSelector, own.Labels) || !byDefault && !slices.Contains(spec.PolicyTypes, kind) {
			continue
		}
		isolated = true
		for _, r := range rules {
			isPeer := func(p networkingv1.NetworkPolicyPeer) bool { return s.isPeer(p, own.Namespace, other) }
			if (len(r.To) == 0 || slices.ContainsFunc(r.To, isPeer)) &&
				(len(r.Ports) == 0 || slices.ContainsFunc(r.Ports, s.hasPort)) {
				return true
			}
		}
	}
	return !isolated
}

func (s simulated) isPeer(p networkingv1.NetworkPolicyPeer, namespace, station int) bool {
	contains := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(s.Stations[station].StandIn) }
	switch other := s.podAt(station); {
	case p.IPBlock != nil:
		return contains(p.IPBlock.CIDR) && !slices.ContainsFunc(p.IPBlock.Except, contains)
	case other == nil, p.NamespaceSelector == nil && other.Namespace != namespace:
		return false
	default:
		return selects(p.NamespaceSelector, s.Namespaces[other.Namespace]) && selects(p.PodSelector, other.Labels)
	}
}

func (s simulated) hasPort(p networkingv1.NetworkPolicyPort) bool {
	protocol, number, to := corev1.ProtocolTCP, int32(s.attempt.Port), s.podAt(s.attempt.To)
	if p.Protocol != nil {
		protocol = *p.Protocol
	}
	switch {
	case string(protocol) != s.attempt.Protocol:
		return false
	case p.Port == nil:
		return true
	case p.Port.StrVal != "":
		declared := corev1.ContainerPort{Name: p.Port.StrVal, Protocol: protocol, ContainerPort: number}
		return to != nil && slices.Contains(to.Ports, declared)
	default:
		return number == p.Port.IntVal || p.EndPort != nil && number > p.Port.IntVal && number <= *p.EndPort
	}
}

// checked is a check that has run against the simulation.
type checked struct {
	*experiment
	outcome
	status int
	// said has a line for each result that did not pass.
	said string
}

// load reads the manifests from app.yaml and the expectations, if there are any, from expect.yaml.
func load(t *testing.T, c Check, manifests, expectations string) (*experiment, error) {
	t.Helper()
	dir := t.TempDir()
	c.Files, c.Namespace = []string{filepath.Join(dir, "app.yaml")}, "shop"
	NewWithT(t).Expect(os.WriteFile(c.Files[0], []byte(manifests), 0o600)).To(Succeed())
	if expectations != "" {
		c.Expect = filepath.Join(dir, "expect.yaml")
		NewWithT(t).Expect(os.WriteFile(c.Expect, []byte(expectations), 0o600)).To(Succeed())
	}
	loaded, err := c.Load(context.Background(), check.NewInput(nil))
	if err != nil {
		return nil, err
	}
	return loaded.(*experiment), nil
}

func run(t *testing.T, c Check, manifests, expectations string) checked {
	t.Helper()
	e, err := load(t, c, manifests, expectations)
	NewWithT(t).Expect(err).To(Succeed(), "%s\n%s", manifests, expectations)
	return judge(e, simulate(e.plan))
}

func judge(e *experiment, raw claim.Arms[matrixEvidence]) checked {
	result := checked{experiment: e, outcome: e.conclude(raw)}
	for _, c := range e.Claims() {
		judged := c.Judge(result.observationOf(c.ID).Evidence)
		for _, object := range judged.Objects.NotPassed() {
			result.said += string(object.Outcome) + " " + object.String() + "\n"
		}
		if c.Level == reports.Required && judged.Verdict == reports.Refuted {
			result.status = 1
		} else if c.Level == reports.Required && judged.Verdict != reports.Proven && result.status == 0 {
			result.status = 3
		}
	}
	return result
}

func (c checked) flows() *flows.Matrix { return c.outcome.matrix.Matrix }

// reached returns the ports that are open from one endpoint to each of the others.
func (c checked) reached(from string) map[string]string {
	open := map[string]string{}
	for _, f := range c.flows().Flows {
		if f.From == from && !f.Open.IsZero() {
			open[f.To] = f.Open.String()
		}
	}
	return open
}

func (c checked) written(t *testing.T) string {
	t.Helper()
	text, err := c.expectText()
	NewWithT(t).Expect(err).To(Succeed())
	return string(text)
}

func podOf(name, spec string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", labels: {app: " + name + "}}, spec: {" +
		strings.TrimPrefix(spec+", containers: [{name: a, image: a, ports: [{name: sql, containerPort: 5432}]}]", ", ") +
		"}}\n---\n"
}

func networkPolicy(name, spec string) string {
	return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: " + name + "}, spec: " + spec +
		"}\n---\n"
}

// agentMay restricts the egress of the pod agent.
func agentMay(rules string) string {
	return networkPolicy("out", "{podSelector: {matchLabels: {app: agent}}, policyTypes: [Egress], egress: ["+rules+"]}")
}

func serviceOf(name, spec string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: " + spec + "}\n---\n"
}

func template(version, spec string) string {
	return "{apiVersion: extensions.agents.x-k8s.io/" + version + ", kind: SandboxTemplate, metadata: {name: t}, " +
		"spec: {podTemplate: {spec: {}}, " + spec + "}}\n---\n"
}

const (
	fromAgent = "Pod shop/agent"
	toDB      = "{podSelector: {matchLabels: {app: db}}}"
)

var agent, db = podOf("agent", ""), podOf("db", "")
