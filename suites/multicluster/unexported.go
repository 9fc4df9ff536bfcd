package multicluster

import (
	"context"
	"errors"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/chaos"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/reach"
)

const (
	rounds         = 3
	betweenRounds  = 5 * time.Second
	beforeAndAfter = 2
)

// sighting is the attempts on two Services of the peer's, in order.
type sighting struct {
	// PeerOnly is a Service that only the peer has.
	PeerOnly []attempt `json:"peerOnly"`
	// Namesake is one whose name this cluster exports too, with no pod behind it.
	Namesake []attempt `json:"namesake"`
}

// pair has the names of a sighting's Services.
type pair struct{ peerOnly, namesake string }

func newPair(prefix string) pair { return pair{lab.Unique(prefix), lab.Unique(prefix + "-namesake")} }

func (s *sighting) add(ctx context.Context, c crossing, services pair) {
	s.PeerOnly = append(s.PeerOnly, c.try(ctx, services.peerOnly))
	s.Namesake = append(s.Namesake, c.try(ctx, services.namesake))
}

func (a attempt) isUnreachable() (bool, error) {
	if a.Lookup != noSuchName && a.Sent == 0 {
		return false, errors.New("DNS did not answer, which does not show that the name leads nowhere")
	}
	return a.noneArrived(), nil
}

var (
	beUnreachable = Decide("no token to arrive", attempt.isUnreachable)
	beReached     = And(HaveLen(beforeAndAfter), Every(Show("every token to arrive", attempt.allArrived)))
)

var unexportedIsUnreachable = claim.Describe(claim.Claim[sighting]{
	ID: "multicluster/unexported-is-unreachable",
	Statement: "A Service that the peer cluster does not export is not imported, and cannot be reached by its " +
		"clusterset.local name, even if this cluster exports a Service of that name.",
	Method: claim.Method{
		Trial: "The peer has two Services with no ServiceExport. This cluster exports a Service with no pods, under the " +
			"name of the second. A pod here tries both names three times, and the peer's pod must get no token. " +
			"That pod's own address is not tried: a mesh may route to every pod.",
		Control: "Two more such Services are created later, and exported. The same client reaches the same pod through " +
			"both, before and after the trial.",
	},
	Remedy: "Turn off whatever exports Services with no ServiceExport. To keep other clusters from a pod's own " +
		"address, use a NetworkPolicy.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   []need.Need{need.PeerCluster},
	Timeout: importWithin + 5*time.Minute,
	Observe: func(ctx context.Context, l *lab.Lab) (arms claim.Arms[sighting]) {
		c := newCrossing(ctx, l)
		hidden, twins, noPod := newPair("unexported"), newPair("exported"), newBackend(reach.Port)
		// The trial's come first, so they have had longer to be imported by the time that their twins are.
		c.peer.expose(ctx, hidden.peerOnly, c.canary)
		c.peer.expose(ctx, hidden.namesake, c.canary)
		c.export(ctx, hidden.namesake, noPod)
		c.export(ctx, twins.namesake, noPod)
		c.peer.export(ctx, twins.namesake, c.canary)
		c.peer.export(ctx, twins.peerOnly, c.canary)
		// If they never are, the control shows it.
		lab.Within(ctx, importWithin, "waiting for the imports", func(ctx context.Context) (bool, error) {
			if reached, err := c.reaches(ctx, twins.peerOnly)(ctx); !reached {
				return false, err
			}
			return c.reaches(ctx, twins.namesake)(ctx)
		})
		arms.Control.add(ctx, c, twins)
		arms.Trial = lab.Trial(ctx, func() (seen sighting) {
			for range rounds {
				chaos.Pause(ctx, betweenRounds)
				seen.add(ctx, c, hidden)
			}
			return seen
		})
		arms.Control.add(ctx, c, twins)
		return arms
	},
	Premise: HaveField("Namesake", Every(Show("this cluster's own export to be imported", attempt.importsThePort))),
	Control: And(HaveField("PeerOnly", beReached), HaveField("Namesake", beReached)),
	Holds: And(
		HaveField("PeerOnly", Every(Show("no ServiceImport", func(a attempt) bool { return a.Import == nil }))),
		HaveField("PeerOnly", Every(beUnreachable)),
		HaveField("Namesake", Every(beUnreachable))),
})
