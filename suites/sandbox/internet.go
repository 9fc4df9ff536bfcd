package sandbox

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

const publicIPv4, publicIPv6 = "public IPv4", "public IPv6"

// samples has an address of each kind. They are looked up in a policy, and nothing is ever sent to them.
// The public ones are no documentation addresses, which a policy may except with the other reserved ranges.
var samples = []struct{ kind, address string }{
	{publicIPv4, "11.0.0.1"}, {publicIPv6, "2400::1"}, {"100.64.0.0/10", "100.64.0.1"},
	{"10.0.0.0/8", "10.0.0.1"}, {"172.16.0.0/12", "172.16.0.1"}, {"192.168.0.0/16", "192.168.0.1"},
	{"169.254.0.0/16", "169.254.0.1"}, {"fc00::/7", "fd00::1"}, {"fe80::/10", "fe80::1"},
}

// allowance is what a template's objects say.
type allowance struct {
	// Open and Closed are the kinds of samples. One is open if the policy allows it on any port.
	Open   []string `json:"open"`
	Closed []string `json:"closed"`
	// PublicResolvers counts the name servers in the pod's spec that have no private address.
	PublicResolvers int `json:"publicResolvers"`
}

func allows(policy networkingv1.NetworkPolicySpec, address netip.Addr) bool {
	contains := func(cidr string) bool {
		prefix, err := netip.ParsePrefix(cidr)
		return err == nil && prefix.Contains(address)
	}
	covers := func(peer networkingv1.NetworkPolicyPeer) bool {
		return peer.IPBlock != nil && contains(peer.IPBlock.CIDR) && !slices.ContainsFunc(peer.IPBlock.Except, contains)
	}
	for _, rule := range policy.Egress {
		if len(rule.To) == 0 || slices.ContainsFunc(rule.To, covers) {
			return true
		}
	}
	return !slices.Contains(policy.PolicyTypes, networkingv1.PolicyTypeEgress)
}

// allowsKind also tries the start of each listed range, since a policy may list only a few public ones.
func allowsKind(policy networkingv1.NetworkPolicySpec, sample netip.Addr) bool {
	for _, rule := range policy.Egress {
		for _, peer := range rule.To {
			if peer.IPBlock == nil || !isPublic(sample) {
				continue
			}
			listed, _ := netip.ParsePrefix(peer.IPBlock.CIDR)
			if first := listed.Addr(); isPublic(first) && first.Is4() == sample.Is4() && allows(policy, first) {
				return true
			}
		}
	}
	return allows(policy, sample)
}

func isPublic(address netip.Addr) bool {
	return address.IsGlobalUnicast() && !address.IsPrivate() && !netip.MustParsePrefix("100.64.0.0/10").Contains(address)
}

// withDefaultDNS keeps the pod from ever starting, so that nothing in it can ask the resolvers that it gets.
func withDefaultDNS(p *corev1.Pod) {
	p.Spec.DNSPolicy = ""
	pod.NeverScheduled(p)
}

func allowanceOf(ctx context.Context, l *lab.Lab, network *agentsandbox.Network) (seen allowance) {
	spec := agentsandbox.Spec(l, withDefaultDNS)
	spec.Network = network
	template := agentsandbox.TemplateOf(ctx, l, spec)
	for _, sample := range samples {
		if allowsKind(template.Policy.Spec, netip.MustParseAddr(sample.address)) {
			seen.Open = append(seen.Open, sample.kind)
		} else {
			seen.Closed = append(seen.Closed, sample.kind)
		}
	}
	if dns := template.Pool(ctx, 0).Claim(ctx).Get(ctx).Spec.DNSConfig; dns != nil {
		for _, server := range dns.Nameservers {
			if address, _ := netip.ParseAddr(server); isPublic(address) {
				seen.PublicResolvers++
			}
		}
	}
	return seen
}

var defaultPolicyAllowsInternet = claim.Describe(claim.Claim[allowance]{
	ID:        "sandbox/default-policy-allows-internet",
	Statement: "A template with no networkPolicy gets a policy that allows egress to public addresses.",
	Method: claim.Method{
		Trial: "One address of each kind is looked up in the NetworkPolicy that the controller makes. " +
			"The name servers are read from a sandbox's pod, which never starts. Nothing is sent.",
		Control: "A template with an empty networkPolicy gets a policy that allows none of those addresses.",
	},
	Remedy: "Give every template a networkPolicy that lists what its sandboxes need. " +
		"That also keeps the controller from giving them public name servers.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   needsController,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[allowance] {
		trial := lab.Trial(ctx, func() allowance { return allowanceOf(ctx, l, nil) })
		return claim.Arms[allowance]{Trial: trial, Control: allowanceOf(ctx, l, &agentsandbox.Network{})}
	},
	Premise: Show("an answer for each address", func(a allowance) bool {
		return len(a.Open)+len(a.Closed) == len(samples)
	}),
	Control: HaveField("Open", BeEmpty()),
	Holds:   HaveField("Open", ContainElement(BeElementOf(publicIPv4, publicIPv6))),
	Finding: func(a allowance) string {
		return fmt.Sprintf("open: %s; %d public name servers", strings.Join(a.Open, ", "), a.PublicResolvers)
	},
})
