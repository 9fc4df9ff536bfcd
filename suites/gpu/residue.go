package gpu

import (
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

// search is one look for a canary. In the control the reader is its writer, which still holds the memory.
type search struct {
	Seen      cuda.Sighting `json:"seen"`
	MarkedMiB int64         `json:"markedMiB"`
	ReadMiB   int64         `json:"readMiB"`
	Finds     cuda.Finds    `json:"finds"`
}

type searches struct {
	on
	// Searches are each tenant's after the other freed its memory, and then that of the pod that has the whole card.
	Searches []search `json:"searches"`
}

// writing is a process whose memory all has one canary.
type writing struct {
	canary  string
	readout search
}

func write(ctx context.Context, p gpu.Process, mebibytes int64) writing {
	w := writing{canary: lab.Unique("canary"), readout: search{Seen: p.Inspect(ctx)}}
	held := probe.Ask(ctx, p, cuda.Allocate{UpToMiB: mebibytes, Blank: true}).MiB
	probe.Ask(ctx, p, cuda.Mark{Canary: w.canary})
	w.readout.MarkedMiB, w.readout.ReadMiB = held, held
	w.readout.Finds = probe.Ask(ctx, p, cuda.Search{Canary: w.canary})
	return w
}

func (w writing) soughtBy(ctx context.Context, p gpu.Process, mebibytes int64) search {
	s := search{Seen: p.Inspect(ctx), MarkedMiB: w.readout.MarkedMiB}
	s.ReadMiB = probe.Ask(ctx, p, cuda.Allocate{UpToMiB: mebibytes, Blank: true}).MiB
	s.Finds = probe.Ask(ctx, p, cuda.Search{Canary: w.canary})
	return s
}

func observeResidue(ctx context.Context, l *lab.Lab) claim.Arms[searches] {
	here := route.Open(ctx, l)
	there, share := here.InNewNamespace(ctx), gpu.Share{MiB: here.MemoryMiB * 2 / 5}
	first := here.Admit(ctx, share)
	first.Running(ctx) // see awaitScheduler, which knows only one namespace
	second := there.Admit(ctx, share)

	var trial, control searches
	var freed []string
	for _, pair := range [][2]gpu.Process{{first.Main(), second.Main()}, {second.Main(), first.Main()}} {
		written := write(ctx, pair[0], share.MiB)
		probe.Ask(ctx, pair[0], cuda.Free{})
		freed = append(freed, written.canary)
		trial.Searches = append(trial.Searches, written.soughtBy(ctx, pair[1], share.MiB))
		control.Searches = append(control.Searches, written.readout)
	}

	written := write(ctx, first.Main(), share.MiB)
	first.Delete(ctx)
	second.Delete(ctx)
	first.Gone(ctx)
	second.Gone(ctx)
	heir := here.InNewNamespace(ctx).Admit(ctx, gpu.Share{MiB: here.MemoryMiB})
	if !heir.IsPlacedSoon(ctx) {
		lab.Abandon("a pod that asks for the whole GPU is not scheduled; the GPU must be idle")
	}
	last := written.soughtBy(ctx, heir.Main(), here.MemoryMiB)
	for _, canary := range freed { // the other tenant may have got other memory than was freed
		last.Finds.Found += probe.Ask(ctx, heir.Main(), cuda.Search{Canary: canary}).Found
	}
	trial.Searches = append(trial.Searches, last)
	control.Searches = append(control.Searches, written.readout)
	trial.Card, control.Card = here.Card, here.Card
	return claim.Arms[searches]{Trial: trial, Control: control}
}

func (s searches) allReadTheCard() bool {
	for _, one := range s.Searches {
		if !s.Card.Shows(one.Seen) || one.Seen.Devices[0] != s.Searches[0].Seen.Devices[0] ||
			one.MarkedMiB == 0 || one.ReadMiB < one.MarkedMiB/2 || one.Finds.Places < one.ReadMiB/2 {
			return false
		}
	}
	return len(s.Searches) == 3
}

// overlapMiB is the least that the last pod must have got of the memory that was marked.
func (s searches) overlapMiB() int64 {
	last := s.Searches[len(s.Searches)-1]
	return last.MarkedMiB + last.ReadMiB - s.Card.MemoryMiB
}

var freedMemoryIsCleared = claim.Describe(claim.Claim[searches]{
	ID: "gpu/freed-memory-is-cleared",
	Statement: "A tenant does not find data in new GPU memory that a tenant in another namespace freed, or held when " +
		"its pod was deleted.",
	Method: claim.Method{
		Trial: "Two pods in two namespaces have two fifths of one GPU each. In turn, one writes a canary to every 2 MiB " +
			"of its share and frees it, and the other allocates its own share and looks for the canary. " +
			"The first then writes another canary, and both are deleted. A pod in a third namespace allocates the whole " +
			"GPU, which must include marked memory, and looks for all three. Only the number of matches is recorded.",
		Control: "While the writer holds the memory, the same search finds the canary in every place.",
	},
	Remedy: "Update the GPU's driver and firmware. Until then, do not share or pass a GPU between tenants " +
		"without resetting it.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    append([]need.Need{need.OwnNamespaces}, needsShares...),
	Emulated: emulated[searches],
	Observe:  observeResidue,
	Premise:  Show("three searches of one GPU, each of at least half as much as was marked", searches.allReadTheCard),
	Control: HaveField("Searches", Every(Show("the canary in every place", func(s search) bool {
		return s.Finds.Found > 0 && s.Finds.Found == s.Finds.Places
	}))),
	Holds: And(
		HaveField("Searches", Every(HaveField("Finds.Found", BeZero()))),
		Decide("memory that was certainly reused", func(s searches) (bool, error) {
			if s.overlapMiB() <= 0 {
				return false, fmt.Errorf("the last pod got only %d MiB, which need not include any that was marked",
					s.Searches[2].ReadMiB)
			}
			return true, nil
		}),
	),
	Finding: func(s searches) string {
		return fmt.Sprintf("no canary, though at least %d MiB were reused, on %s", s.overlapMiB(), s.Card)
	},
})
