//go:build integration

package integration

import (
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/reports"
)

func testCheckEgress(m *machine, name string) {
	check := func(status int, text string) (*reports.Report, string) {
		p := m.start("check", "egress", "--cluster", name, "-n", "shop",
			"-f", m.file(m.read("../../examples/egress/agent.yaml")+"---\n"+text))
		return m.report(p, status), p.printed()
	}
	const policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, " +
		"spec: {podSelector: {matchLabels: {app: %s}}, egress: [%s]}}"
	report, _ := check(1, fmt.Sprintf(policy, "agnet", "{ports: [{port: 80}]}"))
	m.Expect(report.Claims).To(ContainElement(verdict("check-egress/workload-is-restricted", reports.Refuted, "")))
	m.Expect(report.Environment.AddOns).To(ConsistOf(HaveField("Name", "kube-network-policies")))

	_, printed := check(0, fmt.Sprintf(policy, "agent", `{ports: [{port: 80, endPort: 90, protocol: UDP}],
		to: [{namespaceSelector: {matchExpressions: [{key: pod-security.kubernetes.io/enforce,
			operator: In, values: [restricted]}]}}]}`))
	m.Expect(printed).To(MatchRegexp(`enforce=restricted +- +UDP +UDP +- +-\n`))
}
