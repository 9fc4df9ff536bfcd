package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

// ringMember is a workload with a Service and a policy. It may reach DNS, the next workload and one outside range.
const ringMember = `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: app-%[1]d}, spec: {replicas: 2,
  selector: {matchLabels: {app: app-%[1]d}}, template: {metadata: {labels: {app: app-%[1]d}},
  spec: {containers: [{name: main, image: main, ports: [{containerPort: 80%02[1]d}]}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: app-%[1]d},
  spec: {selector: {app: app-%[1]d}, ports: [{port: 80, targetPort: 80%02[1]d}]}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: app-%[1]d}, spec: {
  podSelector: {matchLabels: {app: app-%[1]d}},
  ingress: [{from: [{podSelector: {matchLabels: {app: app-%[2]d}}}], ports: [{port: 80%02[1]d}]}],
  egress: [{to: [{podSelector: {matchLabels: {app: app-%[3]d}}}], ports: [{port: 80%02[3]d}]},
    {to: [{ipBlock: {cidr: 203.0.113.0/24}}], ports: [{port: 443}]},
    {to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}}],
      ports: [{port: 53, protocol: UDP}, {port: 53}]}]}}
`

// egress times the second check, since the first may install the policy agent.
func (b *bench) egress(ctx context.Context) error {
	const workloads = 30
	var ring strings.Builder
	for i := range workloads {
		fmt.Fprintf(&ring, ringMember, i, (i+workloads-1)%workloads, (i+1)%workloads)
	}
	file := filepath.Join(b.dir, "ring.yaml")
	if err := os.WriteFile(file, []byte(ring.String()), 0o600); err != nil {
		return err
	}
	if err := b.keep(ctx); err != nil {
		return err
	}
	var took float64
	for _, input := range []string{"examples/egress/db.yaml", file} {
		var err error
		took, err = b.haruspex(ctx, "check", "egress", "--cluster", b.cluster, "--out", b.newReport(), "-f", input)
		if err != nil {
			return err
		}
	}
	report, _, err := reports.Read(b.lastReport())
	if err == nil {
		b.rows = append(b.rows, row{"check egress, 30 workloads and 30 policies", "s", took, 120, report.Claims[0].Reason})
	}
	return err
}
