package pods

import (
	"context"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

var (
	small = probe.Limits{MemoryBytes: 64 << 20, MilliCPU: 500}
	large = probe.Limits{MemoryBytes: 128 << 20, MilliCPU: 750}
)

func requirements(limits probe.Limits) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("10m"),
			corev1.ResourceMemory: resource.MustParse("16Mi"),
		},
		Limits: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(limits.MilliCPU, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(limits.MemoryBytes, resource.BinarySI),
		},
	}
}

type sized struct {
	Instance instance     `json:"instance"`
	Cgroup   probe.Limits `json:"cgroup"`
}

type resizing struct {
	Before sized `json:"before"`
	After  sized `json:"after"`
}

func resize(ctx context.Context, l *lab.Lab, p *lab.Pod) resizing {
	before := sized{Instance: instanceOf(p.Running(ctx)), Cgroup: probe.Ask(ctx, p, probe.ReadLimits{})}
	patchProbe(ctx, l, p, corev1.Container{Resources: requirements(large)}, "resize")
	after := settle(ctx, p, func(status corev1.ContainerStatus) bool {
		return status.Resources != nil && status.Resources.Limits.Memory().Value() == large.MemoryBytes &&
			status.Resources.Limits.Cpu().MilliValue() == large.MilliCPU
	})
	return resizing{Before: before, After: sized{Instance: after, Cgroup: probe.Ask(ctx, p, probe.ReadLimits{})}}
}

var resizeInPlace = claim.Describe(claim.Claim[resizing]{
	ID:        "pods/resize-in-place",
	Statement: "Resizing a running pod changes the CPU and memory limits in its cgroup, with no restart.",
	Method: claim.Method{
		Trial: "A pod's limits are raised through the resize subresource. " +
			"The container reads its own cgroup before and after.",
		Control: "A pod whose resizePolicy is RestartContainer gets a new container, and the test detects that.",
	},
	Remedy: "Check that the runtime supports updating containers, and that no admission step sets a resizePolicy.",
	Level:  claim.Required,
	Needs:  []need.Need{need.OfEachNode, need.Rights(need.To("patch", "pods/resize"))},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[resizing] {
		limited := func(p *corev1.Pod) { p.Spec.Containers[0].Resources = requirements(small) }
		trial, control := l.Pod(ctx, restartAlways, limited), l.Pod(ctx, restartAlways, limited, func(p *corev1.Pod) {
			p.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{
				ResourceName:  corev1.ResourceMemory,
				RestartPolicy: corev1.RestartContainer,
			}}
		})
		trial.Running(ctx)
		seen := lab.Trial(ctx, func() resizing { return resize(ctx, l, trial) })
		return claim.Arms[resizing]{Trial: seen, Control: resize(ctx, l, control)}
	},
	Premise: HaveField("Before", Show("a container with the first limits", func(before sized) bool {
		return before.Instance.isKnown() && before.Cgroup == small
	})),
	Control: Show("a restart", func(seen resizing) bool {
		return seen.After.Instance.ContainerID != seen.Before.Instance.ContainerID && seen.After.Instance.Restarts > 0
	}),
	Holds: And(
		HaveField("After.Cgroup", Equal(large)),
		Show("the same container", func(seen resizing) bool { return seen.After.Instance == seen.Before.Instance }),
	),
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "resize-restarts",
	Description: "An admission policy makes every resize restart its container.",
	Apply: policy.Rewriting("pods", `object.spec.restartPolicy != "Always" ? [] : [JSONPatch{
		op: "add", path: "/spec/containers/0/resizePolicy",
		value: [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]}]`),
	Refutes: []string{resizeInPlace.ID},
})
