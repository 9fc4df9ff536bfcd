package gpu

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

// crash is one tenant's view of it: the bystander's in the trial, and the faulty tenant's in the control.
type crash struct {
	on
	// Pods are what both tenants saw, and Fault is how the faulty kernel ended.
	Pods   []cuda.Sighting `json:"pods"`
	Fault  cuda.Status     `json:"fault"`
	Before cuda.Health     `json:"before"`
	// After is after the fault and then, for the bystander, after the faulty tenant was killed.
	After []cuda.Health `json:"after"`
}

var healthy = cuda.Health{Status: cuda.Success, Intact: true, Computed: true}

func observeCrash(ctx context.Context, l *lab.Lab) claim.Arms[crash] {
	here, share := route.Open(ctx, l), gpu.Share{MiB: smallMiB}
	bystander := here.Admit(ctx, share)
	bystander.Running(ctx) // see awaitScheduler, which knows only one namespace
	faulty := here.InNewNamespace(ctx).Admit(ctx, share)
	pods := []cuda.Sighting{bystander.Main().Inspect(ctx), faulty.Main().Inspect(ctx)}
	examine := func(t *gpu.Tenant) cuda.Health { return probe.Ask(ctx, t.Main(), cuda.Examine{}) }
	begin := func(t *gpu.Tenant) crash {
		probe.Ask(ctx, t.Main(), cuda.Allocate{UpToMiB: share.MiB / 4})
		return crash{on: on{here.Card}, Pods: pods, Before: examine(t)}
	}
	trial, control := begin(bystander), begin(faulty)

	trial.Fault = lab.Trial(ctx, func() cuda.Status { return probe.Ask(ctx, faulty.Main(), cuda.Fault{}) })
	control.Fault, control.After = trial.Fault, []cuda.Health{examine(faulty)}
	trial.After = append(trial.After, examine(bystander))
	faulty.Delete(ctx) // the process is not the container's first, so it gets only SIGKILL
	faulty.Gone(ctx)
	trial.After = append(trial.After, examine(bystander))
	return claim.Arms[crash]{Trial: trial, Control: control}
}

func (c crash) onOneCard() bool {
	return len(c.Pods) == 2 && c.Card.Shows(c.Pods[0]) && slices.Equal(c.Pods[0].Devices, c.Pods[1].Devices)
}

var crashIsContained = claim.Describe(claim.Claim[crash]{
	ID: "gpu/crash-is-contained",
	Statement: "When one tenant's CUDA kernel faults and its process is killed, a tenant of that GPU in another " +
		"namespace keeps its data and can still run kernels.",
	Method: claim.Method{
		Trial: "Two pods in two namespaces hold data on one GPU. One runs a kernel that writes through a null pointer, " +
			"and is then killed with its memory allocated. After each step, the other's process reads its data back " +
			"and runs a kernel.",
		Control: "The same check passes in the faulty process before the fault, and fails after it.",
	},
	Remedy: "Do not put tenants that distrust each other under one MPS server, whose clients share a fatal fault. " +
		"Give them whole GPUs or MIG slices.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    slices.Concat(needsShares, []need.Need{need.OwnNamespaces, gpu.ToFault}),
	Emulated: emulated[crash],
	Observe:  observeCrash,
	Premise: And(
		Show("both pods on the same GPU", crash.onOneCard),
		HaveField("Before", healthy),
		HaveField("Fault", cuda.IllegalAddress),
	),
	Control: HaveField("After", InOrder(HaveField("Status", cuda.IllegalAddress))),
	Holds:   HaveField("After", InOrder(Equal(healthy), Equal(healthy))),
	Finding: func(c crash) string { return "the other tenant kept working, on " + c.Card.String() },
})
