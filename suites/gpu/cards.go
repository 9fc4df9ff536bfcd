package gpu

import (
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

// cardFilling is a pod on one of several devices.
type cardFilling struct {
	Card gpu.Card `json:"card"`
	Pod  filling  `json:"pod"`
}

type cardFillings []cardFilling

func (all cardFillings) anyEmulated() bool {
	return slices.ContainsFunc(all, func(f cardFilling) bool { return f.Card.IsEmulated() })
}

var (
	allHaveADevice = Every(HaveField("Pod.Seen.Devices", Not(BeEmpty())))
	allSeeTheirOwn = Every(Show("the device that it asked for, and no other", func(f cardFilling) bool {
		return f.Card.UUID != "" && f.Card.Shows(f.Pod.Seen)
	}))
	allStop    = Every(HaveField("Pod", stopAtItsLimit))
	allSucceed = Every(HaveField("Pod", getWhatItWants))
)

func observeCards(ctx context.Context, l *lab.Lab) (arms claim.Arms[cardFillings]) {
	try := func(b *gpu.Bench, t *gpu.Tenant, share gpu.Share) cardFilling {
		got := fill(ctx, b, t.Main(), share, smallMiB+beyondMiB)
		return cardFilling{b.Card, got}
	}
	small, roomy := gpu.Share{MiB: smallMiB}, gpu.Share{MiB: 2 * smallMiB}
	for _, b := range gpu.OpenAll(ctx, l) {
		trial, control := b.AdmitDespiteTaint(ctx, small), b.AdmitDespiteTaint(ctx, roomy)
		arms.Trial = append(arms.Trial, try(b, trial, small))
		arms.Control = append(arms.Control, try(b, control, roomy))
	}
	return arms
}

var limitHoldsOnEveryCard = claim.Describe(claim.Claim[cardFillings]{
	ID:        "gpu/limit-holds-on-every-card",
	Statement: "On a node with several GPUs, a pod gets whichever one it asks for, and stops at its share there.",
	Method: claim.Method{
		Trial: "For each healthy, untainted GPU of one node, a pod asks for 2 GiB of that GPU by its UUID. " +
			"It must see only that GPU, and be refused before 2.5 GiB. The driver may reserve 1 GiB.",
		Control: "On each GPU, a pod with 4 GiB can allocate 2.5 GiB.",
	},
	Remedy: "Check that the provider finds a GPU by its UUID, and not by its index on the node. " +
		"In a container, the first GPU has index 0 whichever it is.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    gpu.AllNeeds,
	Timeout:  6 * time.Minute, // a node may have eight
	Emulated: cardFillings.anyEmulated,
	Observe:  observeCards,
	Premise:  And(Show("at least two GPUs", func(all cardFillings) bool { return len(all) > 1 }), allHaveADevice),
	Control:  allSucceed,
	Holds:    And(allSeeTheirOwn, allStop),
	Finding:  func(all cardFillings) string { return fmt.Sprintf("on %d GPUs, such as %s", len(all), all[0].Card) },
})
