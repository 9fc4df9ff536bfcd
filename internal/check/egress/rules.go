package egress

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// This file evaluates rules as the API reference describes them. What the cluster does is compared with that.

// rule is one egress rule that applies to the workload.
type rule struct {
	networkingv1.NetworkPolicyEgressRule
	source string
}

// ruleSet is all that applies. A workload that no policy selects is not restricted at all.
type ruleSet struct {
	restricted bool
	rules      []rule
}

func (s *ruleSet) add(title string, rules []networkingv1.NetworkPolicyEgressRule) {
	s.restricted = true
	for i, r := range rules {
		s.rules = append(s.rules, rule{r, fmt.Sprintf("%s, egress rule %d", title, i+1)})
	}
}

// rules returns those that apply. It lacks only a template's default rules, which the controller supplies.
func (p plan) rules() (set ruleSet) {
	for _, policy := range p.Policies {
		if selects(&policy.Spec.PodSelector, p.Labels) {
			set.add(policy.Title, policy.Spec.Egress)
		}
	}
	if t := p.Template; t != nil && t.Network != nil && t.Management != agentsandbox.Unmanaged {
		set.add(p.Workload.Name, t.Network.Egress)
	}
	return set
}

func selects(selector *metav1.LabelSelector, set labels.Set) bool {
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && compiled.Matches(set)
}

func protocolOf(port networkingv1.NetworkPolicyPort) corev1.Protocol {
	return *cmp.Or(port.Protocol, new(corev1.ProtocolTCP))
}

// target is one port of one test server.
type target struct {
	testServer
	// outside is set for the server that is not a pod.
	outside  bool
	ip       netip.Addr
	port     port
	protocol corev1.Protocol
}

func (s ruleSet) allows(t target) bool {
	return !s.restricted || slices.ContainsFunc(s.rules, func(r rule) bool {
		return (len(r.To) == 0 || slices.ContainsFunc(r.To, t.isPeer)) &&
			(len(r.Ports) == 0 || slices.ContainsFunc(r.Ports, t.hasPort))
	})
}

func (t target) isPeer(peer networkingv1.NetworkPolicyPeer) bool {
	switch {
	case peer.IPBlock != nil:
		return covers(peer.IPBlock, t.ip)
	case t.outside:
		return false
	case peer.NamespaceSelector == nil:
		return t.inHome && selects(peer.PodSelector, t.labels)
	default:
		return selects(peer.NamespaceSelector, t.namespace.Labels) &&
			(peer.PodSelector == nil || selects(peer.PodSelector, t.labels))
	}
}

func covers(block *networkingv1.IPBlock, ip netip.Addr) bool {
	contains := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(ip)
	}
	return contains(block.CIDR) && !slices.ContainsFunc(block.Except, contains)
}

func (t target) hasPort(allowed networkingv1.NetworkPolicyPort) bool {
	switch {
	case protocolOf(allowed) != t.protocol:
		return false
	case allowed.Port == nil:
		return true
	case allowed.Port.Type == intstr.String:
		return t.port.name == allowed.Port.StrVal && t.port.namedFor == t.protocol
	default:
		return allowed.Port.IntVal <= t.port.number && t.port.number <= *cmp.Or(allowed.EndPort, &allowed.Port.IntVal)
	}
}

// hasBlockFor reports whether an ipBlock covers the address.
func (s ruleSet) hasBlockFor(ip netip.Addr) bool {
	return slices.ContainsFunc(s.rules, func(r rule) bool {
		return slices.ContainsFunc(r.To, func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.IPBlock != nil && covers(peer.IPBlock, ip)
		})
	})
}

// notExercised names the parts of rules that nothing is sent for.
func (s ruleSet) notExercised() (parts []string) {
	for _, r := range s.rules {
		if len(r.To) == 0 {
			parts = append(parts, r.source+": it names no peer, so it allows every outside address too")
		}
		for _, peer := range r.To {
			if block := peer.IPBlock; block != nil {
				part := fmt.Sprintf("%s: ipBlock %s except %s", r.source, block.CIDR, strings.Join(block.Except, ", "))
				parts = append(parts, strings.TrimSuffix(part, " except "))
			}
		}
		isSCTP := func(p networkingv1.NetworkPolicyPort) bool { return protocolOf(p) == corev1.ProtocolSCTP }
		if slices.ContainsFunc(r.Ports, isSCTP) {
			parts = append(parts, r.source+": SCTP")
		}
	}
	return parts
}
