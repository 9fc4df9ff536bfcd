package dra

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

var needsShares = route.Needs(route.With("consumable-device", func(c gpu.Card) bool { return c.SharesMemory },
	need.Missing{
		Finding:       "the DRA driver publishes no GPU with allowMultipleAllocations",
		Supply:        "use a driver that does, and the DRAConsumableCapacity gate",
		NotApplicable: true,
	}).Since("1.36", "DRAConsumableCapacity"))

// Two of these fit a card, and a third does not.
func twoFifths(card gpu.Card) gpu.Share { return gpu.Share{MiB: card.MemoryMiB * 2 / 5 &^ 1023} }

func shareOneCard(o outcomes) bool {
	first, asked := o.Pods[0], twoFifths(o.Card).MiB
	return !slices.ContainsFunc(o.Pods[:2], func(p outcome) bool {
		return !o.Card.Shows(p.Seen) || p.Device != first.Device || p.ConsumedMiB != asked || p.Seen.TotalMiB > asked
	})
}

var consumableCapacity = claim.Describe(claim.Claim[outcomes]{
	ID:       "dra/consumable-capacity",
	Revision: 2,
	Statement: "ResourceClaims share one device up to its capacity, and each pod sees no more memory than its " +
		"claim consumed.",
	Method: claim.Method{
		Trial: "Three pods each claim two fifths of a GPU's memory. Two run on the GPU and see that amount. " +
			"The third stays Pending.",
		Control: "While those two run, a pod that claims 1 GiB gets the same GPU.",
	},
	Remedy: "The DRAConsumableCapacity gate must be on in the API server, the scheduler and the kubelet, " +
		"and the driver must pass the consumed amount to the container.",
	Level:    claim.Required,
	Needs:    needsShares,
	Emulated: emulated,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[outcomes] {
		b := route.Open(ctx, l)
		first, second := b.Admit(ctx, twoFifths(b.Card)), b.Admit(ctx, twoFifths(b.Card))
		trial := []outcome{outcomeOf(ctx, first), outcomeOf(ctx, second)}
		third, modest := b.Admit(ctx, twoFifths(b.Card)), b.Admit(ctx, gpu.Share{MiB: 1024})
		return arms(b, append(trial, outcomeOf(ctx, third)), []outcome{outcomeOf(ctx, modest)})
	},
	Control: And(HaveField("Pods", HaveLen(1)), allGetTheCard),
	Holds: And(
		HaveField("Pods",
			InOrder(HaveField("Placement.Scheduled", true), HaveField("Placement.Scheduled", true), stayPending)),
		Show("two shares of the same GPU, each of the claimed size", shareOneCard),
	),
})
