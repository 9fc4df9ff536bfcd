package claimtest

import (
	"fmt"
	"slices"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/reports"
)

// claimsWhere fails the test if no claim is picked.
func claimsWhere(t *testing.T, picked func(*catalog.Claim) bool) []*catalog.Claim {
	t.Helper()
	claims := slices.DeleteFunc(catalog.Claims(), func(c *catalog.Claim) bool { return !picked(c) })
	NewWithT(t).Expect(claims).NotTo(BeEmpty())
	return claims
}

func TestNoClaimThatNeedsNetworkPoliciesIsRealUnderOurSubstituteRule(t *testing.T) {
	g := NewWithT(t)
	needsPolicies := func(c *catalog.Claim) bool { return slices.Contains(c.NeedNames(), need.NetworkPolicies.Name) }
	for _, c := range claimsWhere(t, needsPolicies) {
		fidelity := func(substituted bool) reports.Fidelity {
			return c.Entry(c.Judge(fmt.Appendf(nil, `{"trial": {"standIn": %t}, "control": {}}`, substituted))).Fidelity
		}
		g.Expect(fidelity(true)).NotTo(Equal(reports.Real), c.ID)
		g.Expect(fidelity(false)).NotTo(Equal(reports.Emulated), c.ID)
	}
}

// They test Haruspex's own witness, so they cannot fail a cluster or vouch for it.
func TestAuditClaimsAreNeitherRequiredNorReal(t *testing.T) {
	for _, c := range claimsWhere(t, func(c *catalog.Claim) bool { return c.Suite() == "audit" }) {
		NewWithT(t).Expect(c.Level).To(Equal(reports.Advisory), c.ID)
		NewWithT(t).Expect(c.Fidelity).To(Equal(reports.Reference), c.ID)
	}
}

// Without the mark, a cluster that closes one of these ways out is reported as refuted.
func TestClaimsOfAnOpenWayOutAreReportedAsHazards(t *testing.T) {
	for _, id := range []string{
		"egress/dns-is-a-channel",
		"egress/open-connections-survive",
		"egress/own-node-is-reachable",
		"escape/node-loopback-is-reachable",
		"escape/suid-on-hostpath-is-real-root",
		"gpu/preload-limit-is-not-a-boundary",
		"kubelet/proxy-still-execs",
		"sandbox/bare-sandbox-is-open",
		"userns/hostpath-is-not-protected",
		"userns/sys-admin-widens-seccomp",
	} {
		closed := catalog.FindClaim(id).Entry(catalog.Judgement{Verdict: reports.Refuted})
		NewWithT(t).Expect(closed.Hazard).To(BeTrue(), id)
	}
}
