package egress

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/report/flows"
)

// The labels that Cilium gives every pod.
const (
	ciliumNamespaceLabel  = "io.kubernetes.pod.namespace"
	ciliumNamespacePrefix = "io.cilium.k8s.namespace.labels."
	serviceAccountLabel   = "io.cilium.k8s.policy.serviceaccount"
)

// ciliumSelector is an endpoint selector, for the model and for the copy.
type ciliumSelector struct {
	podSelector
	copied metav1.LabelSelector
	// unknownKey is a label that no test pod can have, such as reserved:host. The rest is then of no use.
	unknownKey string
}

// newCiliumSelector takes an empty namespace for a cluster-wide policy.
func newCiliumSelector(written metav1.LabelSelector, namespace string, isSubject bool) (s ciliumSelector, err error) {
	var all []metav1.LabelSelectorRequirement
	for _, key := range slices.Sorted(maps.Keys(written.MatchLabels)) {
		values := []string{written.MatchLabels[key]}
		all = append(all, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: values})
	}
	var namespaces, pods metav1.LabelSelector
	add := func(to *metav1.LabelSelector, r metav1.LabelSelectorRequirement, key, copiedKey string) {
		r.Key = key
		to.MatchExpressions = append(to.MatchExpressions, r)
		r.Key = "k8s:" + copiedKey
		s.copied.MatchExpressions = append(s.copied.MatchExpressions, r)
	}
	addForNamespace := func(r metav1.LabelSelectorRequirement, key string) {
		add(&namespaces, r, key, ciliumNamespacePrefix+renamedKey(key))
	}
	for _, r := range append(all, written.MatchExpressions...) {
		key := strings.TrimPrefix(strings.TrimPrefix(r.Key, "k8s:"), "any:")
		namespaceKey, isOfNamespace := strings.CutPrefix(key, ciliumNamespacePrefix)
		switch {
		case key == ciliumNamespaceLabel && isSubject && namespace != "" && r.Operator == metav1.LabelSelectorOpIn:
			// Cilium puts the policy's own namespace in its place.
		case key == ciliumNamespaceLabel:
			addForNamespace(r, corev1.LabelMetadataName)
		case isOfNamespace:
			addForNamespace(r, namespaceKey)
		case key == serviceAccountLabel:
			add(&pods, r, key, renamedKey(key))
		case strings.Contains(key, ":") || strings.HasPrefix(key, "io.cilium."):
			s.unknownKey = r.Key
		default:
			add(&pods, r, key, key)
		}
	}
	switch namesNamespaces := len(namespaces.MatchExpressions) > 0; {
	case namespace != "" && (isSubject || !namesNamespaces):
		namespaces.MatchLabels = labels.Set{corev1.LabelMetadataName: namespace}
	case !namesNamespaces && !isSubject: // the copy is namespaced, and must still mean any namespace
		addForNamespace(metav1.LabelSelectorRequirement{Operator: metav1.LabelSelectorOpExists}, corev1.LabelMetadataName)
	}
	s.podSelector, err = newPodSelector("", &namespaces, &pods)
	return s, err
}

// ciliumPeers adds the peers of a rule to the model, and to the copy.
type ciliumPeers struct {
	*world
	rule   *rule
	copied *ciliumCopy
}

func (p ciliumPeers) read(written ciliumRule) error {
	var problems []error
	for _, selector := range written.Endpoints {
		problems = append(problems, p.addEndpoints(selector))
	}
	for _, cidr := range written.CIDR {
		problems = append(problems, p.addCIDR(ciliumCIDR{CIDR: cidr}))
	}
	for _, cidr := range written.CIDRSet {
		problems = append(problems, p.addCIDR(cidr))
	}
	for _, entity := range written.Entities {
		problems = append(problems, p.addEntity(entity))
	}
	for _, service := range written.Services {
		problems = append(problems, p.addServices(service))
	}
	switch {
	case len(written.FQDNs) > 0:
		p.addUnknown("toFQDNs", flows.Addresses, flows.APIServer)
	case len(written.Groups) > 0:
		p.addUnknown("a cloud's groups", flows.Addresses, flows.APIServer)
	case len(written.Nodes) > 0:
		p.addUnknown("a selector of nodes", flows.APIServer)
	}
	return errors.Join(problems...)
}

// addUnknown leaves a peer out of the copy. The rule's flows with endpoints of those kinds are then undecided.
func (p ciliumPeers) addUnknown(what string, kinds ...flows.Kind) {
	r := p.rule
	why := fmt.Sprintf("%s has %s, which cannot be exercised", r.policy.Name, what)
	r.peers = append(r.peers, peer{unknown: &unknownPeer{doubt{why, r.policy.excuse()}, kinds}})
	r.unexercised = append(r.unexercised, what)
}

func (p ciliumPeers) addEndpoints(written metav1.LabelSelector) error {
	s, err := newCiliumSelector(written, p.rule.policy.namespace, false)
	if s.unknownKey != "" {
		p.addUnknown("the label "+s.unknownKey, flows.Kinds...)
		return nil
	}
	p.rule.peers = append(p.rule.peers, peer{pods: &s.podSelector})
	p.copied.endpoints = append(p.copied.endpoints, s.copied)
	return err
}

func (p ciliumPeers) addCIDR(written ciliumCIDR) error {
	if written.GroupRef != "" || written.GroupSelector != nil {
		p.addUnknown("a CiliumCIDRGroup", flows.Addresses, flows.APIServer)
		return nil
	}
	if one, err := parseRange(written.CIDR); err == nil { // Cilium takes a bare address too
		written.CIDR = one.String()
	}
	b, err := newBlock(written.CIDR, written.Except)
	p.rule.peers, p.copied.cidrs = append(p.rule.peers, peer{block: b}), append(p.copied.cidrs, written)
	return err
}

func (p ciliumPeers) addEntity(entity string) error {
	r, copied := p.rule, p.copied
	switch entity {
	case "all":
		r.peers, copied.entities = append(r.peers, peer{}), append(copied.entities, entity)
	case "world":
		r.peers = append(r.peers, peer{block: &block{cidr: everyAddress[0]}}, peer{block: &block{cidr: everyAddress[1]}})
		copied.entities = append(copied.entities, entity)
	case "world-ipv4": // the stand-ins of both families have IPv4 addresses
		return p.addCIDR(ciliumCIDR{CIDR: everyAddress[0].String()})
	case "world-ipv6":
		return p.addCIDR(ciliumCIDR{CIDR: everyAddress[1].String()})
	case "cluster":
		r.peers, copied.entities = append(r.peers, peer{pods: &podSelector{}}), append(copied.entities, entity)
		return p.addEntity("kube-apiserver")
	case "kube-apiserver":
		r.peers, copied.apiServer = append(r.peers, peer{isAPIServer: true}), true
	case "host", "remote-node":
		p.addUnknown("the entity "+entity, flows.APIServer)
	case "cluster-mesh":
		p.addUnknown("the entity "+entity, flows.Kinds...)
	case "init", "ingress", "health", "unmanaged":
		p.addUnknown("the entity " + entity)
	case "none":
	default:
		return fmt.Errorf("%.40q is not one of Cilium's entities", entity)
	}
	return nil
}

// addServices selects each Service's pods, as Cilium does.
func (p ciliumPeers) addServices(written ciliumService) error {
	var name, namespace string
	var requirements labels.Requirements
	switch {
	case written.ByLabels != nil:
		var err error
		if requirements, err = requirementsOf(&written.ByLabels.Selector); err != nil {
			return err
		}
		namespace = written.ByLabels.Namespace
	case written.ByName != nil && written.ByName.Name != "":
		name, namespace = written.ByName.Name, written.ByName.Namespace
	default:
		return errors.New("an item of toServices must have k8sService or k8sServiceSelector")
	}
	found := slices.DeleteFunc(slices.Clone(p.services), func(s *service) bool {
		return name != "" && s.name != name || namespace != "" && s.namespace != namespace || !meets(s.labels, requirements)
	})
	if len(found) == 0 {
		p.addUnknown("a Service that is not in the input", flows.Kinds...)
		return nil
	}
	if p.rule.denies {
		p.addUnknown("toServices under egressDeny", flows.Kinds...)
		return nil
	}
	for _, s := range found {
		if len(s.spec.Selector) == 0 {
			p.addUnknown("a Service with no selector", flows.Addresses, flows.APIServer)
			continue
		}
		pods := labels.Merge(s.spec.Selector, labels.Set{ciliumNamespaceLabel: s.namespace})
		if err := p.addEndpoints(metav1.LabelSelector{MatchLabels: pods}); err != nil {
			return err
		}
	}
	return nil
}

var apiServerOnANode = &doubt{
	"Cilium matches the API server by address only if it is not on a node, so use the entity kube-apiserver",
	excuse{kind: apiServerType},
}
