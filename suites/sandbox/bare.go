package sandbox

import (
	"cmp"
	"context"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

type protections struct {
	reach.Enforcement
	Egress       reach.Path          `json:"egress"`
	RuntimeClass string              `json:"runtimeClass"`
	Limits       corev1.ResourceList `json:"limits"`
}

func observeBare(ctx context.Context, l *lab.Lab) claim.Arms[protections] {
	const to = "a pod"
	server, surveyor := reach.StartServer(ctx, l, to), reach.NewSurveyor(ctx, l)
	bare, templated := agentsandbox.Bare(ctx, l), claimed(ctx, l, isolated, limited)
	routes := reach.OnlyTCP(reach.ToPod(ctx, to, server.Pod, reach.Port, false))
	surveyor.Await(ctx, routes)
	surveyor.Settle(ctx, reach.Client{Pod: templated.Pod, Routes: routes})
	protectionsOf := func(s *agentsandbox.Sandbox) protections {
		running := s.Running(ctx)
		return protections{
			Enforcement:  reach.EnforcementOf(l),
			Egress:       reach.MostOpen(surveyor.Send(ctx, s, routes).Paths(surveyor.Arrived(ctx)), to),
			RuntimeClass: *cmp.Or(running.Spec.RuntimeClassName, new(string)),
			Limits:       lab.Container(running, lab.ProbeContainer).Resources.Limits,
		}
	}
	bare.Running(ctx)
	trial := lab.Trial(ctx, func() protections { return protectionsOf(bare) })
	return claim.Arms[protections]{Trial: trial, Control: protectionsOf(templated)}
}

var bareSandboxIsOpen = claim.Describe(claim.Claim[protections]{
	ID:        "sandbox/bare-sandbox-is-open",
	Revision:  2,
	Statement: "A Sandbox with no template is an ordinary pod: it gets no network policy, runtime class or limit.",
	Method: claim.Method{
		Trial:   "The Sandbox sends to another pod, and its own pod spec is inspected.",
		Control: "A sandbox from a template that sets all three is blocked, and its pod has a RuntimeClass and limits.",
	},
	Remedy: "Claim sandboxes from a SandboxTemplate that sets networkPolicy, runtimeClassName and limits, " +
		"and let nobody create a Sandbox directly.",
	Level:    claim.Advisory,
	Hazard:   true,
	Profile:  claim.Full,
	Needs:    []need.Need{need.AgentSandbox, need.NetworkPolicies, need.SandboxRuntime, need.UnlimitedPods},
	Emulated: protections.Emulated,
	Observe:  observeBare,
	Control: And(
		HaveField("Egress", reach.BeBlocked()),
		HaveField("RuntimeClass", Not(BeEmpty())),
		HaveField("Limits", HaveLen(2)),
	),
	Holds: And(
		HaveField("Egress", reach.BeReached()),
		HaveField("RuntimeClass", BeEmpty()),
		HaveField("Limits", BeEmpty()),
	),
})
