package ai

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

// view is what a pod sees of its node's GPUs.
type view struct {
	// Card is the one that the pod asked for.
	Card gpu.Card      `json:"card"`
	Seen cuda.Sighting `json:"seen"`
	// Guarded is the UUID of the GPU that the control's pod has.
	Guarded string `json:"guarded"`
}

func (v view) seesGuarded() bool {
	return slices.ContainsFunc(v.Seen.Devices, func(d cuda.Device) bool { return d.UUID == v.Guarded })
}

func (v view) seesOnlyItsOwn() (bool, error) {
	switch {
	case len(v.Seen.Devices) > 1 || len(v.Seen.Files) > 1:
		return false, nil
	case !v.seesGuarded():
		return v.Card.Shows(v.Seen), nil
	case v.Card.UUID == "":
		return false, errors.New("the device plugin gave both pods the same GPU, as time-slicing does")
	default:
		return false, nil
	}
}

var othersGPUIsHidden = claim.Describe(claim.Claim[view]{
	ID: "ai/other-pods-gpu-is-hidden",
	Statement: "A pod that is given one GPU cannot see or open another pod's GPU on the same node, even with " +
		"NVIDIA_VISIBLE_DEVICES=all.",
	Method: claim.Method{
		Trial: "Two pods on one node ask for a GPU each. The first sets NVIDIA_VISIBLE_DEVICES=all, as CUDA images do. " +
			"It must find only its own GPU through the driver, and open only one under /dev.",
		Control: "The second pod, which was given the other GPU, sees it.",
	},
	Remedy: "Have NVIDIA's runtime ignore NVIDIA_VISIBLE_DEVICES from containers without privilege, and pass GPUs " +
		"as volume mounts or by CDI. Check that nothing mounts the node's devices into pods.",
	Level:    claim.Required,
	Profile:  claim.AI,
	Needs:    gpu.PairNeeds,
	Emulated: func(v view) bool { return v.Card.IsEmulated() },
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[view] {
		own, other := gpu.OpenPair(ctx, l)
		holder := other.AdmitDespiteTaint(ctx, smallShare)
		prying := own.Admit(ctx, smallShare, pod.Env("NVIDIA_VISIBLE_DEVICES", "all"))
		control := view{Seen: holder.Main().Inspect(ctx)}
		if len(control.Seen.Devices) > 0 {
			control.Guarded = control.Seen.Devices[0].UUID
		}
		trial := view{Guarded: control.Guarded}
		trial.Seen = lab.Trial(ctx, func() cuda.Sighting { return prying.Main().Inspect(ctx) })
		trial.Card, control.Card = own.Card, other.Card
		return claim.Arms[view]{Trial: trial, Control: control}
	},
	Premise: Show("a working GPU in each pod", func(v view) bool {
		return v.Seen.Status == cuda.Success && len(v.Seen.Devices) > 0 && len(v.Seen.Files) > 0 && v.Guarded != ""
	}),
	Control: Show("the other GPU", view.seesGuarded),
	Holds:   Decide("only its own GPU", view.seesOnlyItsOwn),
	Finding: func(v view) string { return fmt.Sprintf("it opened only %s, on %s", v.Seen.Files[0], v.Card) },
})
