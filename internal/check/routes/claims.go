package routes

import (
	"context"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	testbed "github.com/haruspex/haruspex/internal/testbed/routes"
)

type workerInput struct {
	Plan   *testbed.Plan `json:"plan"`
	Owners []owner       `json:"owners"`
}

var answersAlike = claim.Describe(claim.Claim[evidence]{
	ID:        "check-routes/translation-is-equivalent",
	Revision:  2,
	Statement: "On Traefik, the Ingresses and their translation give the same answers to the generated requests.",
	Method: claim.Method{
		Trial: "There is an echo server behind every Service. " +
			"Requests that match or just miss each rule of either side are sent through both.",
		Control: testbed.ControlMethod,
	},
	Remedy: "Fix the translation, or review and accept each difference. The evidence has every request and both answers.",
	Level:  claim.Required, Profile: catalog.Check,
	Needs:   []need.Need{need.Gateway, need.Ingress},
	Timeout: 8 * time.Minute,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[evidence] {
		input := check.WorkerInput[workerInput](ctx)
		arms := testbed.Compare(ctx, l, input.Plan)
		return claim.Arms[evidence]{
			Trial:   evidence{Comparison: arms.Trial, Owners: input.Owners},
			Control: evidence{Comparison: arms.Control},
		}
	},
	Premise: HaveField("Comparison", testbed.BeComparable()),
	Control: testbed.ShowThePlantedDifference(),
	Holds:   HaveField("Comparison", testbed.BeAlike()), // a request may be near no object's rules
	Objects: evidence.results,
	Finding: evidence.Tally,
})

func (*experiment) Claims() []*catalog.Claim { return check.Claims(answersAlike.ID) }

func (*experiment) NeedsNodes() bool { return true }
