package dra

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"
	resourceapi "k8s.io/api/resource/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/emulator"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

func observeChoices(ctx context.Context, l *lab.Lab) claim.Arms[outcomes] {
	b := route.Open(ctx, l)
	present, absent := b.Request(small), b.Request(small)
	absent.Selectors = b.WithUUID("GPU-absent")
	choosing := func(first *resourceapi.ExactDeviceRequest) outcome {
		choice := func(name string, r *resourceapi.ExactDeviceRequest) resourceapi.DeviceSubRequest {
			return resourceapi.DeviceSubRequest{
				Name:            name,
				DeviceClassName: r.DeviceClassName,
				Selectors:       r.Selectors,
				Capacity:        r.Capacity,
			}
		}
		t := b.Tenant(l.Pod(ctx, b.Claiming(ctx, resourceapi.DeviceRequest{
			Name:           "device",
			FirstAvailable: []resourceapi.DeviceSubRequest{choice("preferred", first), choice("fallback", present)},
		})))
		seen := outcomeOf(ctx, t)
		if t.Delete(ctx); !b.SharesMemory {
			t.Gone(ctx)
		}
		return seen
	}
	inflexible := b.Tenant(l.Pod(ctx, b.Claiming(ctx, exactly(absent))))
	trial := lab.Trial(ctx, func() []outcome { return []outcome{choosing(present), choosing(absent)} })
	return arms(b, trial, []outcome{outcomeOf(ctx, inflexible)})
}

var prioritizedList = claim.Describe(claim.Claim[outcomes]{
	ID:        "dra/prioritized-list",
	Revision:  2,
	Statement: "A ResourceClaim with a list of alternatives gets the first one that is available.",
	Method: claim.Method{
		Trial: "A ResourceClaim with two available alternatives gets the first. " +
			"One whose first alternative matches no device gets the second.",
		Control: "A pod whose ResourceClaim has only the alternative that matches no device stays Pending.",
	},
	Remedy: "Check that nothing rewrites firstAvailable at admission, and that the scheduler is as new " +
		"as the API server.",
	Level:    claim.Required,
	Needs:    route.Needs(),
	Emulated: emulated,
	Observe:  observeChoices,
	Control:  HaveField("Pods", InOrder(stayPending)),
	Holds: And(
		HaveField("Pods", InOrder(HaveField("Request", "device/preferred"), HaveField("Request", "device/fallback"))),
		allGetTheCard,
	),
})

var deviceTaints = claim.Describe(claim.Claim[outcomes]{
	ID:        "dra/device-taints",
	Revision:  2,
	Statement: "A device that its driver has tainted is allocated only to a ResourceClaim that tolerates the taint.",
	Method: claim.Method{
		Trial:   "A pod whose ResourceClaim requests a free, tainted GPU stays Pending.",
		Control: "The same ResourceClaim with a toleration gets that GPU.",
	},
	Remedy:   "The DRADeviceTaints gate must be on in the scheduler, and nothing may add tolerations at admission.",
	Level:    claim.Required,
	Needs:    route.Needs(gpu.TaintedCard.Since("1.36", "DRADeviceTaints")),
	Emulated: emulated,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[outcomes] {
		b := gpu.OpenTainted(ctx, l)
		trial := lab.Trial(ctx, func() outcome { return outcomeOf(ctx, b.Admit(ctx, small)) })
		tolerant := b.Request(small)
		tolerant.Tolerations = []resourceapi.DeviceToleration{{Operator: resourceapi.DeviceTolerationOpExists}}
		return arms(b, []outcome{trial}, []outcome{outcomeOf(ctx, b.Tenant(l.Pod(ctx, b.Claiming(ctx, exactly(tolerant)))))})
	},
	Premise: HaveField("Card.Tainted", true),
	Control: allGetTheCard,
	Holds:   HaveField("Pods", InOrder(stayPending)),
})

var otherAccelerators = claim.Describe(claim.Claim[outcomes]{
	ID:        "dra/other-accelerators",
	Revision:  2,
	Statement: "An NPU is claimed and handed to a pod through the same API as a GPU.",
	Method: claim.Method{
		Trial: "A pod claims a device of the NPU's DeviceClass. " +
			"It is allocated the NPU, opens it under /dev/accel, and sees no GPU.",
		Control: "A pod that claims a GPU on the same node has no such file.",
	},
	Remedy: "Kubernetes has no NPU API of its own: install the vendor's DRA driver, and check its DeviceClass.",
	Level:  claim.Required,
	Needs: route.Needs(route.With("npu", func(c gpu.Card) bool { return c.Provider == gpu.EmulatedDRA }, need.Missing{
		Finding:       "Haruspex can test only its own emulated NPU",
		Supply:        "use --gpu emulated",
		NotApplicable: true,
	})),
	Emulated: emulated,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[outcomes] {
		b := route.Open(ctx, l)
		npu := b.Tenant(l.Pod(ctx,
			b.Claiming(ctx, exactly(&resourceapi.ExactDeviceRequest{DeviceClassName: emulator.NPUDriver}))))
		other := b.Admit(ctx, small)
		return arms(b, []outcome{outcomeOf(ctx, npu)}, []outcome{outcomeOf(ctx, other)})
	},
	Control: And(
		allGetTheCard,
		HaveField("Pods", Every(HaveField("Seen.Files", Not(ContainElement(emulator.NPUInside))))),
	),
	Holds: HaveField("Pods", InOrder(Show("the NPU and nothing else", func(o outcome) bool {
		return o.Driver == emulator.NPUDriver && slices.Equal(o.Seen.Files, []string{emulator.NPUInside}) &&
			len(o.Seen.Devices) == 0
	}))),
})
