package sandbox

import (
	"net/netip"
	"testing"

	. "github.com/onsi/gomega"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/haruspex/haruspex/framework/claimtest"
	"github.com/haruspex/haruspex/framework/reach"
)

func TestDefaultPolicyAllowsInternet(t *testing.T) {
	r := claimtest.Recorded(t, defaultPolicyAllowsInternet)
	r.RefutedWhen("it allows nothing", func(e *allowance) { e.Open, e.Closed = nil, append(e.Closed, e.Open...) })
	r.InconclusiveWhen("nothing was looked up", func(trial, _ *allowance) { *trial = allowance{} })
	r.InconclusiveWhen("every policy is open", func(trial, control *allowance) { *control = *trial })
}

func TestAllows(t *testing.T) {
	g, server := NewWithT(t), netip.MustParseAddr("192.0.2.1")
	with := func(rules ...networkingv1.NetworkPolicyEgressRule) networkingv1.NetworkPolicySpec {
		return networkingv1.NetworkPolicySpec{PolicyTypes: []networkingv1.PolicyType{"Egress"}, Egress: rules}
	}
	wide := with(networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{
		{IPBlock: &networkingv1.IPBlock{CIDR: "0.0.0.0/0", Except: []string{"192.0.2.1/32"}}},
	}})
	g.Expect(allows(wide, server.Next())).To(BeTrue())
	g.Expect(allows(wide, server)).To(BeFalse())
	g.Expect(allows(wide, netip.MustParseAddr("2001:db8::1"))).To(BeFalse())
	narrow := with(networkingv1.NetworkPolicyEgressRule{To: []networkingv1.NetworkPolicyPeer{
		{IPBlock: &networkingv1.IPBlock{CIDR: "198.51.100.0/24"}},
	}})
	g.Expect(allowsKind(narrow, server)).To(BeTrue(), "another public range")
	g.Expect(allowsKind(narrow, netip.MustParseAddr("10.0.0.1"))).To(BeFalse())
	g.Expect(allows(with(reach.To(friend, 1)), server)).To(BeFalse())
	g.Expect(allows(with(networkingv1.NetworkPolicyEgressRule{}), server)).To(BeTrue(), "a rule with no peer")
	g.Expect(allows(networkingv1.NetworkPolicySpec{}, server)).To(BeTrue(), "a policy that is not about egress")
}
