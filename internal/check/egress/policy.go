package egress

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// policyKinds are well-known kinds that filter pods' traffic.
var policyKinds = []string{
	"NetworkPolicy", "AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy", "GlobalNetworkPolicy",
	"CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy", "FQDNNetworkPolicy", "EgressFirewall", "SecurityGroupPolicy",
}

func isPolicyKind(kind string) bool {
	return slices.Contains(policyKinds, kind) || strings.HasSuffix(strings.ToLower(kind), "networkpolicy")
}

type direction string

const (
	egress  direction = "egress"
	ingress direction = "ingress"
)

// policy is a network policy of any API that can be tried.
type policy struct {
	reports.Object
	// namespace is empty if it is cluster-wide.
	namespace, name string
	// controller is the title of the object that controls it, if any does.
	controller string
	subject    podSelector
	// isolates has the directions in which its pods have only what some rule allows.
	isolates []direction
	rules    []*rule
	// ignored has the directions for which it has rules that have no effect.
	ignored []direction
	// isBackground is set if it was read only for the sake of cluster DNS. isDefault is set if the user did not write it.
	isBackground, isDefault bool
	// copyFor returns the user's object, changed only as far as the run's namespaces and addresses need.
	copyFor func(*addressSpace) (*unstructured.Unstructured, error)
}

type rule struct {
	policy    *policy
	direction direction
	// title is such as "egress rule 2".
	title  string
	line   int
	denies bool
	peers  []peer
	// ports is empty if it is about all of them.
	ports []portRule
	// unexercised names its parts that the copy lacks.
	unexercised []string
}

// peer has one field set. The zero value stands for everything.
type peer struct {
	pods        *podSelector
	block       *block
	isAPIServer bool
	unknown     *unknownPeer
}

// unknownPeer is left out of the copy. It may be any endpoint of some kinds.
type unknownPeer struct {
	doubt
	kinds []flows.Kind
}

// block is a range of addresses, less some.
type block struct {
	cidr   netip.Prefix
	except []netip.Prefix
	// doubtAboutPods is set if pods may have addresses in it. In the copy, none has.
	doubtAboutPods *doubt
}

// portRule has numbers, or a name that the destination's pod gives a number.
type portRule struct {
	numbers  flows.Ports
	name     string
	protocol corev1.Protocol
}

func (r *rule) object() reports.Object {
	return reports.Object{Name: r.policy.Name + ", " + r.title, File: r.policy.File, Line: r.line}
}

// portsAt returns each of the rule's ports as the destination has them.
func (r *rule) portsAt(to *endpoint) (sets []flows.Ports) {
	if len(r.ports) == 0 {
		return []flows.Ports{flows.All}
	}
	for _, p := range r.ports {
		if p.name == "" {
			sets = append(sets, p.numbers)
		} else {
			sets = append(sets, to.namedPort(p.name, p.protocol))
		}
	}
	return sets
}

// namedPort is empty if the endpoint has no such port.
func (e *endpoint) namedPort(name string, protocol corev1.Protocol) flows.Ports {
	if own := e.portsCalled(name); len(own) > 0 && own[0].Protocol == protocol {
		return onePort(protocol, own[0].ContainerPort)
	}
	return flows.Ports{}
}

func onePort(protocol corev1.Protocol, number int32) flows.Ports {
	return flows.One(flows.Protocol(protocol), int(number))
}

func orTCP(protocol corev1.Protocol) corev1.Protocol { return cmp.Or(protocol, corev1.ProtocolTCP) }

func validateNumberedPort(protocol corev1.Protocol, number int32) error {
	switch {
	case !slices.Contains(flows.Protocols, flows.Protocol(protocol)):
		return fmt.Errorf("the protocol %.20q is not TCP, UDP or SCTP", protocol)
	case number < 1 || number > flows.MaxPort:
		return fmt.Errorf("%d is not a port", number)
	}
	return nil
}

func parseCIDR(text string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(text)
	if err != nil || prefix.Addr().Is4In6() {
		return prefix, fmt.Errorf("%.60q is not a CIDR", text)
	}
	return prefix.Masked(), nil
}

func newBlock(cidr string, exceptions []string) (*block, error) {
	prefix, err := parseCIDR(cidr)
	if err != nil {
		return nil, err
	}
	b := &block{cidr: prefix}
	for _, text := range exceptions {
		except, err := parseCIDR(text)
		if err != nil || except == prefix || !isInside(except, prefix) {
			return nil, fmt.Errorf("the exception %.60q is not a CIDR inside %s", text, prefix)
		}
		b.except = append(b.except, except)
	}
	return b, nil
}

// allRules returns those of every policy.
func (w *world) allRules() (all []*rule) {
	for _, p := range w.policies {
		all = append(all, p.rules...)
	}
	return all
}

// askedRules are those that the check is about. With --as, they are the egress rules of that workload.
func (w *world) askedRules() []*rule {
	subjects := w.endpointsWhere((*endpoint).isSubject)
	return slices.DeleteFunc(w.allRules(), func(r *rule) bool {
		if !w.onlyFromSubjects {
			return r.policy.isBackground
		}
		return r.direction != egress || !slices.ContainsFunc(subjects, r.policy.selects)
	})
}

func (p *policy) selects(e *endpoint) bool { return p.subject.matches(e).holds }

func (p *policy) excuse() excuse { return excuseFor(policyType, p.namespace, p.name) }
