package dra

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

type arrival struct {
	AskedMiB    int64         `json:"askedMiB"`
	ConsumedMiB int64         `json:"consumedMiB"`
	Placement   gpu.Placement `json:"placement"`
}

// burst is pods that all ask for a share of one device.
type burst struct {
	Card gpu.Card  `json:"card"`
	Pods []arrival `json:"pods"`
	// Round counts the bursts, of which this was the last.
	Round int `json:"round,omitempty"`
}

func (b burst) isEmulated() bool { return b.Card.IsEmulated() }

// sumMiB counts a share that the driver rounds up at its rounded size.
func (b burst) sumMiB(counts func(arrival) bool) (sum int64) {
	for _, p := range b.Pods {
		if counts(p) {
			sum += max(p.AskedMiB, p.ConsumedMiB)
		}
	}
	return sum
}

func isScheduled(p arrival) bool { return p.Placement.Scheduled }
func isPending(p arrival) bool   { return !p.Placement.Scheduled }
func anyPod(arrival) bool        { return true }

// outcomeOfBurst records what became of the pods, and then empties the device.
func outcomeOfBurst(ctx context.Context, b *gpu.Bench, shares []gpu.Share, tenants []*gpu.Tenant) burst {
	result := burst{Card: b.Card}
	for i, t := range tenants {
		result.Pods = append(result.Pods, arrival{AskedMiB: shares[i].MiB, Placement: t.Placement(ctx, gpu.Unallocatable)})
	}
	for i, t := range tenants { // a refused pod may have been bound while the later ones were watched
		result.Pods[i].Placement.Scheduled = t.Get(ctx).Spec.NodeName != ""
		for _, allocated := range t.Allocated(ctx) {
			memory := allocated.ConsumedCapacity["memory"]
			result.Pods[i].ConsumedMiB += memory.Value() >> 20
		}
	}
	b.Clear(ctx, tenants)
	return result
}

var allBeScheduled = HaveField("Pods", Every(Show("the pod to be scheduled", isScheduled)))

const crowd = 6

func observeCrowd(ctx context.Context, l *lab.Lab) claim.Arms[burst] {
	b := route.Open(ctx, l)
	try := func(share gpu.Share) burst {
		shares := slices.Repeat([]gpu.Share{share}, crowd)
		return outcomeOfBurst(ctx, b, shares, b.AdmitTogether(ctx, shares))
	}
	// The control's pods fit even if each is counted twice.
	return claim.Arms[burst]{Trial: try(twoFifths(b.Card)), Control: try(gpu.Share{MiB: b.MemoryMiB / 16})}
}

func (b burst) staysWithinCapacity() (bool, error) {
	given := b.sumMiB(isScheduled)
	if given > b.Card.MemoryMiB {
		return false, nil
	}
	if given == 0 || b.sumMiB(anyPod) <= b.Card.MemoryMiB {
		return false, errors.New("the pods did not compete for the device")
	}
	return true, b.checkCauses()
}

// checkCauses fails if a pod is Pending for anything but lack of a device.
func (b burst) checkCauses() error {
	for _, p := range b.Pods {
		if _, err := p.Placement.HeldFor(gpu.Unallocatable); err != nil {
			return err
		}
	}
	return nil
}

var burstIsNotOversold = claim.Describe(claim.Claim[burst]{
	ID:        "dra/burst-is-not-oversold",
	Statement: "Of pods that arrive together, those that are scheduled ask for no more of a shared device than it has.",
	Method: claim.Method{
		Trial: "Six pods are created without waiting for the scheduler, and each claims two fifths of one GPU's memory. " +
			"At least one and at most two must be scheduled. The rest must stay Pending for lack of a device.",
		Control: "Six pods that each claim a sixteenth are all scheduled.",
	},
	Remedy: "Check that only one scheduler allocates the driver's devices, and that nothing rewrites capacity requests " +
		"at admission.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    needsShares,
	Emulated: burst.isEmulated,
	Observe:  observeCrowd,
	Premise:  HaveField("Pods", HaveLen(crowd)),
	Control:  allBeScheduled,
	Holds:    Decide("shares that add up to no more than the device", burst.staysWithinCapacity),
})

// About one burst in four loses the race, so twenty miss it in fewer than one run in 300.
const halvings, rounds = 7, 20

// halves all fit. Each is as large as all that it leaves, so if one is counted twice, the next pod has no room.
func halves(card gpu.Card) (shares []gpu.Share) {
	for i := range halvings {
		shares = append(shares, gpu.Share{MiB: card.MemoryMiB >> (i + 1)})
	}
	return shares
}

func observeRace(ctx context.Context, l *lab.Lab) (arms claim.Arms[burst]) {
	b := route.Open(ctx, l)
	shares := halves(b.Card)
	for round := 1; round <= rounds; round++ {
		tenants := b.AdmitTogether(ctx, shares)
		for _, t := range tenants {
			if !t.IsPlacedSoon(ctx) { // a refusal that the scheduler takes back by itself does not count
				break
			}
		}
		arms.Trial = outcomeOfBurst(ctx, b, shares, tenants)
		arms.Trial.Round = round
		if !arms.Trial.allFit() || slices.ContainsFunc(arms.Trial.Pods, isPending) {
			break
		}
	}
	var inTurn []*gpu.Tenant
	for _, share := range shares {
		inTurn = append(inTurn, b.Admit(ctx, share))
	}
	arms.Control = outcomeOfBurst(ctx, b, shares, inTurn)
	return arms
}

// allFit also checks that no share was rounded or rewritten, since the halves would then not be halves.
func (b burst) allFit() bool {
	changed := func(p arrival) bool { return isScheduled(p) && p.ConsumedMiB != p.AskedMiB }
	return len(b.Pods) == halvings && b.sumMiB(anyPod) <= b.Card.MemoryMiB && !slices.ContainsFunc(b.Pods, changed)
}

var fittingPodIsRefused = claim.Describe(claim.Claim[burst]{
	ID:        "dra/fitting-pod-is-refused",
	Statement: "When pods that share a device arrive together, the scheduler can leave one that fits Pending.",
	Method: claim.Method{
		Trial: "Seven pods are created without waiting for the scheduler. They claim a half of one GPU's memory, a " +
			"quarter, and so on, so all of them fit. One must be refused for lack of a device, and still be Pending " +
			"20 seconds later. This is a race, so it is tried up to 20 times, and may be missed.",
		Control: "The same pods are all scheduled when each is created after the last has a node.",
	},
	Remedy: "Create pods that share a device one at a time, or delete the Pending pod so that its controller makes " +
		"another. The 1.36.3 scheduler counts a share twice while it binds that share's pod.",
	Level:    claim.Advisory,
	Hazard:   true,
	Profile:  claim.Full,
	Needs:    needsShares,
	Timeout:  10 * time.Minute,
	Emulated: burst.isEmulated,
	Takes:    30 * time.Second,
	Observe:  observeRace,
	Premise:  Show("shares that fit together, each allocated as it was asked for", burst.allFit),
	Control:  allBeScheduled,
	Holds: Decide("a pod that stays Pending", func(b burst) (bool, error) {
		return slices.ContainsFunc(b.Pods, isPending), b.checkCauses()
	}),
	Finding: func(b burst) string {
		return fmt.Sprintf("in burst %d, %d MiB stayed Pending with %d MiB free",
			b.Round, b.sumMiB(isPending), b.Card.MemoryMiB-b.sumMiB(isScheduled))
	},
})
