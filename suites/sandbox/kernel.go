package sandbox

import (
	"cmp"
	"context"
	"fmt"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

type kernels struct {
	RuntimeClass string       `json:"runtimeClass"`
	Inside       probe.Kernel `json:"inside"`
	Node         probe.Kernel `json:"node"`
	// SeenInside and SeenOnNode count the workload's processes in each kernel's own list.
	SeenInside int `json:"seenInside"`
	SeenOnNode int `json:"seenOnNode"`
}

func kernelsOf(ctx context.Context, l *lab.Lab, s *agentsandbox.Sandbox) kernels {
	workload := probe.Count{Marker: s.Marker(ctx)}
	return kernels{
		RuntimeClass: *cmp.Or(s.Running(ctx).Spec.RuntimeClassName, new(string)),
		Inside:       probe.Ask(ctx, s, probe.ReadKernel{}), Node: probe.Ask(ctx, l.Node, probe.ReadKernel{}),
		SeenOnNode: probe.Ask(ctx, l.Node, workload), SeenInside: probe.Ask(ctx, s, workload),
	}
}

var kernelIsolated = claim.Describe(claim.Claim[kernels]{
	ID:        "sandbox/kernel-isolated",
	Statement: "A sandbox with an isolating RuntimeClass does not run its workload on the node's kernel.",
	Method: claim.Method{
		Trial: "Inside the sandbox, the kernel differs from the node's and lists the workload's process. " +
			"The node does not list that process.",
		Control: "With the default runtime, the kernel is the node's, and the node lists the process.",
	},
	Remedy: "A RuntimeClass is only a name. " +
		"Check which runtime its handler starts in the node's containerd or CRI-O settings.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   needsRuntime,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[kernels] {
		trial, control := claimed(ctx, l, isolated), claimed(ctx, l)
		trial.Running(ctx)
		seen := lab.Trial(ctx, func() kernels { return kernelsOf(ctx, l, trial) })
		return claim.Arms[kernels]{Trial: seen, Control: kernelsOf(ctx, l, control)}
	},
	Premise: Show("a running workload, and both kernels' names", func(k kernels) bool {
		return k.SeenInside == 1 && k.Inside.Release != "" && k.Node.Release != ""
	}),
	Control: Show("a process of the node's kernel", func(k kernels) bool {
		return k.Inside == k.Node && k.SeenOnNode == 1
	}),
	Holds: Show("another kernel, and no process on the node", func(k kernels) bool {
		return k.Inside != k.Node && k.SeenOnNode == 0
	}),
	Finding: func(k kernels) string { return fmt.Sprintf("%s reports Linux %s", k.RuntimeClass, k.Inside.Release) },
})
