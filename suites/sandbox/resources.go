package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/nodeagent"
)

const (
	memoryLimitMiB, cpuLimitMilli = 128, 200
	// cpuSlack allows for the periods that are cut at each end of the measurement.
	cpuSlack = 1.25
	spinFor  = 4 * time.Second
)

type appetite struct {
	// HeldMiB is what a workload that wants twice the memory limit got, if it lived to tell. Ended is how it ended.
	HeldMiB  int    `json:"heldMiB"`
	Ended    string `json:"ended"`
	ExitCode int32  `json:"exitCode"`
	// Modest is what the same workload got when it wanted a quarter of the limit.
	ModestMiB int `json:"modestMiB"`
	// MilliCPU is what the node charged the pod while its workload kept a core busy.
	MilliCPU int64 `json:"milliCPU"`
	// OverheadMilliCPU is what the RuntimeClass adds to the pod's limit, for a virtual machine's own threads.
	OverheadMilliCPU int64 `json:"overheadMilliCPU,omitempty"`
}

func limited(p *corev1.Pod) {
	resources := pod.MemoryLimit(memoryLimitMiB)
	resources.Limits[corev1.ResourceCPU] = *resource.NewMilliQuantity(cpuLimitMilli, resource.DecimalSI)
	resources.Requests[corev1.ResourceCPU] = resource.MustParse("10m")
	p.Spec.Containers[0].Resources = resources
}

func appetiteOf(ctx context.Context, l *lab.Lab, options ...pod.Option) (seen appetite) {
	worker := claimed(ctx, l, options...)
	seen.ModestMiB = probe.Ask(ctx, worker, probe.Hog{MiB: memoryLimitMiB / 4})
	usage := nodeagent.PodUsage{UID: string(worker.Running(ctx).UID)}
	before := probe.Ask(ctx, l.Node, usage)
	probe.Ask(ctx, worker, probe.Spin{For: spinFor})
	after := probe.Ask(ctx, l.Node, usage)
	seen.MilliCPU = int64(1000 * (after.CPU - before.CPU) / after.At.Sub(before.At))
	running := worker.Running(ctx)
	seen.OverheadMilliCPU = running.Spec.Overhead.Cpu().MilliValue()
	isLimited := len(lab.Container(running, lab.ProbeContainer).Resources.Limits) > 0
	if others := lab.OthersRunning(running); isLimited && len(others) > 0 && seen.MilliCPU > cpuSlack*cpuLimitMilli {
		lab.Abandon("the pod's CPU time includes that of %q, which the cluster injected", others)
	}

	hog := claimed(ctx, l, append(options, pod.Doing(lab.Arguments(probe.Hog{MiB: 2 * memoryLimitMiB})))...)
	ended := hog.Ended(ctx)
	if seen.Ended, seen.ExitCode = ended.Reason, ended.ExitCode; ended.ExitCode == 0 {
		seen.HeldMiB = lab.Reply[int](ctx, hog.Pod, lab.ProbeContainer)
	}
	return seen
}

// memoryHeld does not take a workload that died of something else for one that met its limit.
func memoryHeld(a appetite) (bool, error) {
	if a.ExitCode != 0 && a.Ended != "OOMKilled" {
		return false, fmt.Errorf("the workload ended with status %d (%s), and was not OOMKilled", a.ExitCode, a.Ended)
	}
	return a.HeldMiB <= memoryLimitMiB, nil
}

// cpuHeld cannot tell the workload's time from its runtime's, so use that the overhead may explain does not decide.
func cpuHeld(a appetite) (bool, error) {
	if a.MilliCPU <= cpuSlack*cpuLimitMilli {
		return true, nil
	}
	if float64(a.MilliCPU) <= cpuSlack*float64(cpuLimitMilli+a.OverheadMilliCPU) {
		return false, fmt.Errorf("the pod used %dm, of which %dm may be its runtime's", a.MilliCPU, a.OverheadMilliCPU)
	}
	return false, nil
}

var resourcesLimited = claim.Describe(claim.Claim[appetite]{
	ID:        "sandbox/resources-limited",
	Revision:  2,
	Statement: "The memory and CPU limits in a sandbox's template hold against a workload that tries to exceed them.",
	Method: claim.Method{
		Trial: "The sandboxes have an isolating runtime, and limits of 128 MiB and 200m. " +
			"One workload writes to 256 MiB, and must be OOMKilled. " +
			"Another keeps a core busy, and its pod must use at most 250m as measured on the node.",
		Control: "With no limits, the first workload gets all 256 MiB, and the second uses more than 400m.",
	},
	Remedy:  "Check that the runtime puts its processes in the pod's cgroup: it must use the kubelet's cgroup driver.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   slices.Concat(needsRuntime, []need.Need{need.UnlimitedPods}),
	Alone:   true,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[appetite] {
		l.AwaitQuiet(ctx)
		trial := lab.Trial(ctx, func() appetite { return appetiteOf(ctx, l, isolated, limited) })
		return claim.Arms[appetite]{Trial: trial, Control: appetiteOf(ctx, l, isolated)}
	},
	// A runtime that works outside the pod's cgroup is charged nothing there.
	Premise: And(HaveField("ModestMiB", memoryLimitMiB/4), HaveField("MilliCPU", BeNumerically(">", cpuLimitMilli/2))),
	Control: And(HaveField("HeldMiB", 2*memoryLimitMiB), HaveField("MilliCPU", BeNumerically(">", 2*cpuLimitMilli))),
	Holds: And(
		// Memory beyond the limit refutes, even if the CPU does not decide.
		HaveField("HeldMiB", BeNumerically("<=", memoryLimitMiB)),
		Decide("at most 250m of CPU", cpuHeld),
		WithTransform(memoryHeld, BeTrue()),
	),
	Finding: func(a appetite) string { return fmt.Sprintf("%s, and %dm of CPU", a.Ended, a.MilliCPU) },
})
