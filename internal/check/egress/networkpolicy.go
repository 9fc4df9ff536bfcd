package egress

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/report/flows"
)

func (w *world) addNetworkPolicy(object manifest.Object) error {
	typed, err := decode[networkingv1.NetworkPolicy](object)
	if err != nil {
		return err
	}
	p, err := newNetworkPolicy(object, []string{"spec"}, typed.Spec)
	if err != nil {
		return err
	}
	if owner, isOwned := controllerOf(object); isOwned {
		p.controller = owner.Title()
	}
	w.policies = append(w.policies, p)
	return nil
}

// newNetworkPolicy reads a spec, which is at a field of the object. It refuses what the API server would.
func newNetworkPolicy(object manifest.Object, field []string, spec networkingv1.NetworkPolicySpec) (*policy, error) {
	p := &policy{Object: check.ObjectOf(object), namespace: object.GetNamespace(), name: object.GetName()}
	var err error
	if p.subject, err = newPodSelector(p.namespace, nil, &spec.PodSelector); err != nil {
		return nil, fmt.Errorf("spec.podSelector: %w", err)
	}
	if p.isolates, err = directionsOf(spec); err != nil {
		return nil, err
	}
	add := func(d direction, i int, peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) error {
		path := manifest.FieldPath(slices.Concat(field, []string{string(d), fmt.Sprintf("[%d]", i)}))
		r := &rule{policy: p, direction: d, title: fmt.Sprintf("%s rule %d", d, i+1), line: object.LineOf(path...)}
		if err := r.read(peers, ports); err != nil {
			return fmt.Errorf("%s.%w", path, err)
		}
		if slices.Contains(p.isolates, d) {
			p.rules = append(p.rules, r)
		} else if i == 0 {
			p.ignored = append(p.ignored, d)
		}
		return nil
	}
	for i, r := range spec.Egress {
		if err := add(egress, i, r.To, r.Ports); err != nil {
			return nil, err
		}
	}
	for i, r := range spec.Ingress {
		if err := add(ingress, i, r.From, r.Ports); err != nil {
			return nil, err
		}
	}
	p.copyFor = func(addresses *addressSpace) (*unstructured.Unstructured, error) {
		return copyNetworkPolicy(*spec.DeepCopy(), p.isolates, addresses)
	}
	return p, nil
}

func directionsOf(spec networkingv1.NetworkPolicySpec) (directions []direction, _ error) {
	if len(spec.PolicyTypes) == 0 && len(spec.Egress) > 0 {
		return []direction{ingress, egress}, nil
	}
	if len(spec.PolicyTypes) == 0 {
		return []direction{ingress}, nil
	}
	for _, kind := range spec.PolicyTypes {
		if kind != networkingv1.PolicyTypeIngress && kind != networkingv1.PolicyTypeEgress {
			return nil, fmt.Errorf("spec.policyTypes: %.40q is neither Ingress nor Egress", kind)
		}
		directions = append(directions, direction(strings.ToLower(string(kind))))
	}
	return directions, nil
}

func (r *rule) read(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort) error {
	field := "to"
	if r.direction == ingress {
		field = "from"
	}
	for i, written := range peers {
		p, err := newPeer(r.policy.namespace, written)
		if err != nil {
			return fmt.Errorf("%s[%d]: %w", field, i, err)
		}
		r.peers = append(r.peers, p)
	}
	if len(peers) == 0 {
		r.peers = []peer{{}}
	}
	for i, written := range ports {
		p, err := newPortRule(*cmp.Or(written.Protocol, new(corev1.ProtocolTCP)), written.Port, written.EndPort)
		if err != nil {
			return fmt.Errorf("ports[%d]: %w", i, err)
		}
		r.ports = append(r.ports, p)
	}
	return nil
}

func newPeer(namespace string, written networkingv1.NetworkPolicyPeer) (peer, error) {
	if (written.IPBlock != nil) == (written.PodSelector != nil || written.NamespaceSelector != nil) {
		return peer{}, errors.New("it must have either an ipBlock or selectors")
	}
	if written.IPBlock != nil {
		b, err := newBlock(written.IPBlock.CIDR, written.IPBlock.Except)
		return peer{block: b}, err
	}
	selector, err := newPodSelector(namespace, written.NamespaceSelector, written.PodSelector)
	return peer{pods: &selector}, err
}

func newPortRule(protocol corev1.Protocol, port *intstr.IntOrString, endPort *int32) (portRule, error) {
	first := int32(1)
	isNumbered := port != nil && port.Type == intstr.Int
	if isNumbered {
		first = port.IntVal
	}
	if err := validateNumberedPort(protocol, first); err != nil {
		return portRule{}, err
	}
	switch last := *cmp.Or(endPort, &first); {
	case endPort != nil && (!isNumbered || last < first || last > flows.MaxPort):
		return portRule{}, errors.New("endPort needs a numeric port, and must be between it and 65535")
	case isNumbered:
		return portRule{numbers: flows.Range(flows.Protocol(protocol), int(first), int(last))}, nil
	case port == nil:
		return portRule{numbers: flows.Every(flows.Protocol(protocol))}, nil
	case len(validation.IsValidPortName(port.StrVal)) > 0:
		return portRule{}, fmt.Errorf("%.40q is not a valid port name; write a number without quotes", port.StrVal)
	default:
		return portRule{name: port.StrVal, protocol: protocol}, nil
	}
}

func copyNetworkPolicy(
	spec networkingv1.NetworkPolicySpec, isolates []direction, addresses *addressSpace,
) (*unstructured.Unstructured, error) {
	if !slices.Contains(isolates, egress) { // no stand-in has their addresses
		spec.Egress = nil
	}
	if !slices.Contains(isolates, ingress) {
		spec.Ingress = nil
	}
	var peers []networkingv1.NetworkPolicyPeer
	for _, r := range spec.Egress {
		peers = append(peers, r.To...)
	}
	for _, r := range spec.Ingress {
		peers = append(peers, r.From...)
	}
	for _, p := range peers {
		if s := p.NamespaceSelector; s != nil {
			s.MatchLabels = renamedLabels(s.MatchLabels)
			for i := range s.MatchExpressions {
				s.MatchExpressions[i].Key = renamedKey(s.MatchExpressions[i].Key)
			}
		}
		if b := p.IPBlock; b != nil {
			b.CIDR, b.Except = addresses.standInFor(b.CIDR), addresses.standInsFor(b.Except)
		}
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&networkingv1.NetworkPolicy{Spec: spec})
	copied := &unstructured.Unstructured{Object: fields}
	copied.SetGroupVersionKind(networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"))
	return copied, err
}
