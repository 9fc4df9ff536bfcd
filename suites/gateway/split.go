// Package gateway holds the claims that a gateway routes as its Gateway API objects say.
// docs/serving.md gives the method.
package gateway

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/protocol/traffic"
	"github.com/haruspex/haruspex/internal/testbed/routes"
)

var needsGateway = []need.Need{need.Gateway}

// yardOf has a Service on port 80 for each name.
func yardOf(ctx context.Context, l *lab.Lab, appProtocol string, names ...string) (*routes.Yard, routes.Door) {
	yard := routes.NewYard(ctx, l, names...)
	for _, name := range names {
		yard.Service(ctx, l.Namespace, name, routes.Port{Number: 80, Backend: name, AppProtocol: appProtocol})
	}
	return yard, yard.Gateway(ctx)
}

const (
	// A gateway may choose at random. At this many standard deviations, a fair one is refuted less than once in a
	// million runs.
	deviations = 5.1
	// splitRequests makes so sure an interval narrow enough to tell 10% from 8% or 12%.
	splitRequests, evenRequests = 12_000, 300
)

type split struct {
	Replies []traffic.Reply `json:"replies"`
}

func (s split) count(backend string) (own, all int) {
	for _, reply := range s.Replies {
		if all += reply.Count; reply.Backend == backend {
			own += reply.Count
		}
	}
	return own, all
}

// canaryPercent is Wilson's interval for the canary's share.
func (s split) canaryPercent() (low, high float64) {
	const z = deviations
	own, all := s.count("canary")
	n := float64(all)
	centre, spread := float64(own)+z*z/2, z*math.Sqrt(float64(own*(all-own))/n+z*z/4)
	return 100 * (centre - spread) / (n + z*z), 100 * (centre + spread) / (n + z*z)
}

func (s split) givesCanaryATenth() (bool, error) {
	low, high := s.canaryPercent()
	if low > 10 || high < 10 {
		return false, nil
	}
	if _, all := s.count("canary"); all < splitRequests {
		return false, fmt.Errorf("%d requests put the canary's share anywhere from %.1f%% to %.1f%%", all, low, high)
	}
	return true, nil
}

var (
	giveCanaryATenth = Decide("the canary to get 10%", split.givesCanaryATenth)
	spareTheRetired  = HaveField("Replies", Every(Show("no request at weight 0", func(r traffic.Reply) bool {
		return r.Backend != "retired"
	})))
)

var weightedSplit = claim.Describe(claim.Claim[split]{
	ID:       "gateway/weighted-split",
	Revision: 2,
	Statement: "An HTTPRoute with weights of 90, 10 and 0 sends the second backend 10% of the requests, to " +
		"within 1.5 percentage points, and the third none.",
	Method: claim.Method{
		Trial: "12,000 requests are sent to the route. The confidence interval of the second backend's share must " +
			"contain 10%. A correct gateway that chooses at random fails this less than once in a million runs.",
		Control: "With equal weights, the interval excludes 10%, and the third backend gets requests.",
	},
	Remedy:  "Check that nothing rewrites weights at admission, and that the gateway has no session affinity.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   needsGateway,
	Timeout: 10 * time.Minute, // the requests go one at a time
	Takes:   time.Minute,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[split] {
		yard, door := yardOf(ctx, l, "", "stable", "canary", "retired")
		route := func(stable, canary, retired int) traffic.Request {
			request := traffic.Request{Host: routes.Host(), Path: "/"}
			yard.Route(ctx, "HTTPRoute", request.Host, fmt.Sprintf(
				`[{backendRefs: [{name: stable, port: 80, weight: %d}, {name: canary, port: 80, weight: %d}, `+
					`{name: retired, port: 80, weight: %d}]}]`,
				stable, canary, retired))
			return request
		}
		trial, control := route(90, 10, 0), route(1, 1, 1)
		door.Await(ctx, trial, "stable", "canary")
		door.Await(ctx, control, "stable", "canary", "retired")
		return claim.Arms[split]{
			Trial:   lab.Trial(ctx, func() split { return split{door.Fetch(ctx, splitRequests, trial)[0]} }),
			Control: split{door.Fetch(ctx, evenRequests, control)[0]},
		}
	},
	Premise: HaveField("Replies", Every(Show("an answer from a backend", func(r traffic.Reply) bool {
		return r.Status == http.StatusOK && r.Backend != ""
	}))),
	Control: And(Not(giveCanaryATenth), Not(spareTheRetired)),
	Holds:   And(spareTheRetired, giveCanaryATenth),
	Finding: func(s split) string {
		own, all := s.count("canary")
		low, high := s.canaryPercent()
		return fmt.Sprintf("the canary got %d of %d (%.1f%% to %.1f%%)", own, all, low, high)
	},
})
