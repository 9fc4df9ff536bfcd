package gpu

import (
	"context"
	"slices"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
)

// ofOneNode returns the usable cards of the first node that has several. A tainted one counts only if it is emulated.
func (all cards) ofOneNode() cards {
	first, _ := all.pair()
	return slices.DeleteFunc(slices.Clone(all), func(c Card) bool {
		return first == nil || c.Node != first.Node || c.Tainted && !c.IsEmulated()
	})
}

// AllNeeds are those of OpenAll.
var AllNeeds = append(slices.Clone(PairNeeds), need.Need{
	Name: "shared-gpus",
	Check: severalCards.check(func(own cards) *need.Missing {
		if !slices.ContainsFunc(own.ofOneNode(), func(c Card) bool { return !c.SharesMemory }) {
			return nil
		}
		return &need.Missing{
			Finding: "some GPUs are allocated only whole", Supply: "use a driver with consumable memory, or HAMi",
		}
	}),
})

// OpenAll returns every usable card of a node that has several.
func OpenAll(ctx context.Context, l *lab.Lab) (benches []*Bench) {
	own, err := severalCards.usable(ctx, l.Client)
	lab.Check(err, "looking for GPUs")
	for _, card := range own.ofOneNode() {
		benches = append(benches, openCard(l, card))
	}
	return benches
}
