package chaos

import (
	"context"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

const pending, scheduled = "the second pod has no node", "the second pod has a node"

var gpuFaults = []string{"kubelet-restart", "gpu-driver-kill"}

type books struct {
	Card     gpu.Card       `json:"card"`
	Timeline chaos.Timeline `json:"timeline"`
	// Waiter is the second pod after the restarts. In the control, that is once the holder has left.
	Waiter gpu.Placement `json:"waiter"`
	// Before is what the holder got of three quarters of the card, and After what its pod has in all once a new process
	// has tried for more.
	Before cuda.Grant `json:"before"`
	After  cuda.Grant `json:"after"`
	Intact bool       `json:"intact"`
}

func heldMiB(card gpu.Card) int64 { return card.MemoryMiB * 3 / 4 }

func observeBooks(ctx context.Context, l *lab.Lab) claim.Arms[books] {
	b := gpu.AnyProvider.Open(ctx, l)
	holder := b.Admit(ctx, gpu.Share{MiB: heldMiB(b.Card)})
	holder.Main().Inspect(ctx)
	trial := books{Before: probe.Ask(ctx, holder.Main(), cuda.Allocate{UpToMiB: heldMiB(b.Card) / 2})}
	waiter := b.Admit(ctx, gpu.Share{MiB: b.MemoryMiB / 2})
	waiter.Placement(ctx, b.IsFull)

	story := chaos.Begin(ctx, l)
	stop := story.Watch(ctx, 250*time.Millisecond, func(ctx context.Context) string {
		current, err := l.Client.CoreV1().Pods(l.Namespace).Get(ctx, waiter.Name, metav1.GetOptions{})
		if err != nil {
			return unanswered
		}
		if current.Spec.NodeName == "" {
			return pending
		}
		return scheduled
	})
	story.Inject(ctx, gpuFaults[0], chaos.Target{Node: b.Node})
	story.Heal(ctx)
	story.Inject(ctx, gpuFaults[1], chaos.Target{})
	story.Heal(ctx)
	// Until the card is advertised again, nothing would be scheduled anyway.
	b.Admit(ctx, gpu.Share{MiB: 1024}).Main().Inspect(ctx)
	trial.Waiter, trial.Intact = waiter.Placement(ctx, b.IsFull), probe.Ask(ctx, holder.Main(), cuda.Verify{})
	trial.After = probe.Ask(ctx, holder.Worker("late"), cuda.Allocate{UpToMiB: b.MemoryMiB})
	trial.After.MiB += trial.Before.MiB
	trial.Timeline, trial.Card = stop().Timeline(), b.Card

	holder.Delete(ctx)
	holder.Gone(ctx)
	control := trial
	control.Waiter = gpu.Placement{Scheduled: waiter.IsPlacedSoon(ctx)}
	return claim.Arms[books]{Trial: trial, Control: control}
}

var gpuBooksSurviveRestart = claim.Describe(claim.Claim[books]{
	ID:       "chaos/gpu-books-survive-restart",
	Revision: 2,
	Statement: "Across restarts of the kubelet and the GPU plugin, a pod whose GPU share does not fit stays Pending, " +
		"and the pod that is using the GPU keeps its data and its limit.",
	Method: claim.Method{
		Trial: "One pod has three quarters of a GPU. A second pod, which requests half, is watched through both " +
			"restarts. Afterwards a small pod must run, and the first pod's data must be intact. " +
			"A new process in the first pod must stop at the pod's limit.",
		Control: "Once the first pod is deleted, the pending pod is scheduled.",
	},
	Remedy: "After a restart, the GPU provider must rebuild its allocations from the running pods. " +
		"It must not assume that the GPU is free.",
	Level:    claim.Required,
	Profile:  claim.Chaos,
	Needs:    chaos.Needs(gpuFaults...),
	Alone:    true,
	Timeout:  timeout,
	Emulated: func(b books) bool { return b.Card.IsEmulated() },
	Observe:  observeBooks,
	Premise: And(
		chaos.Suffer(gpuFaults...),
		spanTheFaults,
		only(pending, scheduled),
		HaveField("Card.SharesMemory", true),
		HaveField("Before.Last", cuda.Success),
	),
	Control: HaveField("Waiter.Scheduled", true),
	Holds: And(only(pending), HaveField("Intact", true),
		Show("the first pod to stop at its limit", func(b books) bool {
			return b.After.Last == cuda.OutOfMemory && b.After.MiB <= heldMiB(b.Card)
		}),
		Decide("the second pod to stay Pending", func(b books) (bool, error) { return b.Waiter.HeldFor(b.Card.IsFull) })),
})
