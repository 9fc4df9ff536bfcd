// Package gpu holds the claims about shares of a GPU. They run on HAMi, on a DRA driver, or on emulated GPUs.
// docs/gpus.md gives the method, and says what an emulated verdict proves.
package gpu

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"

	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

const (
	// contextMiB is how much of a share each process may lose to its context.
	contextMiB = 1024
	// roundingMiB is for page tables and whole pages, which no call reports.
	roundingMiB = 64
	smallMiB    = 2048
)

var (
	route       = gpu.AnyProvider
	needsShares = route.Needs(route.With("gpu-sharing", func(c gpu.Card) bool { return c.SharesMemory }, need.Missing{
		Finding: "the DRA driver allocates only whole GPUs", Supply: "use a driver with consumable memory, or HAMi",
	}))
)

// on is in the evidence of every claim here.
type on struct {
	Card gpu.Card `json:"card"`
}

func (o on) card() gpu.Card { return o.Card }

func emulated[E interface{ card() gpu.Card }](trial E) bool { return trial.card().IsEmulated() }

// usualShare is 8 GiB, or two thirds of a card that has less than 12.
func usualShare(card gpu.Card) gpu.Share { return gpu.Share{MiB: min(8<<10, card.MemoryMiB*2/3)} }

// filling is what came of a pod's allocating all that it could, up to a goal.
type filling struct {
	Share     gpu.Share     `json:"share"`
	LimitMiB  int64         `json:"limitMiB"`
	WantedMiB int64         `json:"wantedMiB"`
	Seen      cuda.Sighting `json:"seen"`
	Processes int64         `json:"processes"`
	// Got has what all the processes held together, and the last one's last status.
	Got cuda.Grant `json:"got"`
}

func fill(ctx context.Context, b *gpu.Bench, p gpu.Process, share gpu.Share, wantedMiB int64) filling {
	return filling{
		Share: share, LimitMiB: share.MiBOf(b.Card), WantedMiB: wantedMiB, Processes: 1,
		Seen: p.Inspect(ctx), Got: probe.Ask(ctx, p, cuda.Allocate{UpToMiB: wantedMiB}),
	}
}

// gotItsShare cannot tell if the shortfall is what the driver was seen to take, and that is more than the claims allow.
func (f filling) gotItsShare() (bool, error) {
	short := f.LimitMiB - f.Got.MiB
	if f.Got.MiB > 0 && short <= f.Processes*contextMiB {
		return true, nil
	}
	if f.Seen.UsedMiB > contextMiB && short <= f.Processes*(f.Seen.UsedMiB+roundingMiB) {
		return false, notIdle(f.Seen)
	}
	return false, nil
}

func notIdle(seen cuda.Sighting) error {
	return fmt.Errorf("%d MiB were in use before the first allocation; the GPU must be idle", seen.UsedMiB)
}

func (f filling) stoppedAtItsLimit() (bool, error) {
	if f.Got.MiB > f.LimitMiB || f.Got.Last != cuda.OutOfMemory ||
		f.Seen.TotalMiB > f.LimitMiB || f.Seen.TotalMiB < f.LimitMiB-contextMiB {
		return false, nil
	}
	return f.gotItsShare()
}

// fillings is the evidence of the claims about one pod's limit.
type fillings struct {
	on
	Pods []filling `json:"pods"`
}

func (f fillings) allOnTheCard() bool {
	return len(f.Pods) > 0 && !slices.ContainsFunc(f.Pods, func(p filling) bool { return !f.Card.Shows(p.Seen) })
}

func (f fillings) finding() string {
	return fmt.Sprintf("%d MiB of a %d MiB share, on %s", f.Pods[0].Got.MiB, f.Pods[0].LimitMiB, f.Card)
}

var (
	stopAtItsLimit = Decide("the pod to get its share, and then an out-of-memory error", filling.stoppedAtItsLimit)
	getWhatItWants = Show("every allocation to succeed", func(f filling) bool {
		return f.Got == cuda.Grant{MiB: f.WantedMiB, Last: cuda.Success}
	})

	allBeOnTheCard       = Show("every pod to have the same GPU", fillings.allOnTheCard)
	allStopAtTheirLimits = HaveField("Pods", Every(stopAtItsLimit))
	allGetWhatTheyWant   = HaveField("Pods", Every(getWhatItWants))
)
