// Package sandbox holds the claims about sandboxes that the agent-sandbox controller makes for AI agents.
// The agent is the probe. docs/egress.md gives the method of those about the network.
package sandbox

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

var (
	needsController = []need.Need{need.AgentSandbox}
	needsPolicies   = []need.Need{need.AgentSandbox, need.NetworkPolicies}
	needsRuntime    = []need.Need{need.AgentSandbox, need.SandboxRuntime, need.NodeAccess}
)

func isolated(p *corev1.Pod) { p.Spec.RuntimeClassName = new(need.RuntimeClass()) }

// claimed is a new sandbox from a template of its own, which allows no traffic.
func claimed(ctx context.Context, l *lab.Lab, options ...pod.Option) *agentsandbox.Sandbox {
	return agentsandbox.NewTemplate(ctx, l, agentsandbox.Network{}, options...).Pool(ctx, 0).Claim(ctx)
}
