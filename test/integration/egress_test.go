//go:build integration

package integration

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/internal/check/egress/egresstest"
	"github.com/haruspex/haruspex/reports"
)

func testCheckEgress(m *machine, name string) {
	check := func(status int, rules string, flags ...string) *process {
		policy := "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, " +
			"spec: {podSelector: {}, egress: [" + rules + "]}}"
		p := m.start(append([]string{"check", "egress", "--cluster", name, "-n", "shop",
			"-f", "../../examples/egress/agent.yaml", "-f", m.file(policy)}, flags...)...)
		m.Expect(m.report(p, status).Environment.AddOns).To(ConsistOf(HaveField("Name", "kube-network-policies")))
		return p
	}
	const narrow = `{ports: [{port: 80, endPort: 90, protocol: UDP}, {port: 9, protocol: SCTP}],
		to: [{namespaceSelector: {matchLabels: {pod-security.kubernetes.io/enforce: restricted}}}]}`
	recorded := filepath.Join(m.t.TempDir(), "expect.yaml")
	tight := check(0, narrow, "--write-expect", recorded)
	m.Expect(tight.printed()).To(MatchRegexp(`80-90/UDP, 9/SCTP +to other pods in other namespaces with \S+=restricted`))

	wide := check(1, narrow+", {to: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]}", "--expect", recorded)
	m.Expect(wide.printed()).To(MatchRegexp(`all ports .* to internet.*egress rule 2 \(\S+file.yaml:2\) allows it`))

	diff := m.start("diff", tight.out, wide.out)
	m.Expect(diff.status()).To(Equal(1))
	m.Expect(diff.printed()).To(MatchRegexp(`opened +Deployment shop/agent.*\n +all ports to internet`))
}

// TestEgressBreaksAreCaught uses the kept cluster that HARUSPEX_TEST_CLUSTER names, or else makes one.
func TestEgressBreaksAreCaught(t *testing.T) {
	outer, name := &machine{WithT: NewWithT(t), t: t}, os.Getenv("HARUSPEX_TEST_CLUSTER")
	if name == "" {
		outer = newMachine(t)
		name = outer.keepCluster()
	}
	status := func(m *machine, manifests string) int {
		p := m.start("check", "egress", "--cluster", name, "--pod-cidr", egresstest.PodCIDR,
			"--api-server", egresstest.APIServer, "-f", m.file(manifests), "--expect", m.file(egresstest.Expectations))
		status := p.status()
		report, _, err := reports.Read(p.out)
		m.Expect(err).To(Succeed())
		m.Expect(report.Claims[0].Objects).NotTo(BeEmpty(), "a run that saw nothing has caught nothing")
		m.Expect(report.Claims[0].Verdict).NotTo(Equal(reports.Refuted), "the cluster must follow even broken rules")
		return status
	}
	outer.Expect(status(outer, egresstest.Manifests)).To(BeZero())
	for _, b := range egresstest.Breaks(1) {
		t.Run(b.Name, func(t *testing.T) {
			m := outer.in(t)
			m.Expect(status(m, b.Manifests)).To(BeElementOf(1, 3))
		})
	}
}

func TestCiliumPoliciesGetAClusterThatFollowsThem(t *testing.T) {
	m := newMachine(t)
	p := m.start("check", "egress", "-f", "testdata/cilium-policies.yaml")
	m.Expect(m.report(p, 0).Environment.Network).To(Equal("cilium"))
	m.Expect(p.printed()).To(MatchRegexp(`all ports but 22/TCP +to Pod lake/db`))
}
