package routes

import (
	"fmt"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	testbed "github.com/haruspex/haruspex/internal/testbed/routes"
	"github.com/haruspex/haruspex/reports"
)

// evidence is one arm of the check.
type evidence struct {
	testbed.Comparison
	// Owners are the user's objects that the requests were for. The control has none.
	Owners []owner `json:"owners,omitempty"`
}

// owner is an Ingress, or an HTTPRoute for a host that no Ingress has.
type owner struct {
	reports.Object
	// Requests are indexes into Pairs.
	Requests []int `json:"requests"`
}

// owners gives each of the plan's requests to the objects that it is closest to.
func (e *experiment) owners() (owners []owner) {
	requests := map[string][]int{}
	for i, request := range e.plan.Requests {
		for _, title := range e.plan.Owners(request) {
			requests[title] = append(requests[title], i)
		}
	}
	for _, object := range e.routing {
		if own := requests[object.Title()]; own != nil {
			owners = append(owners, owner{Object: check.ObjectOf(object), Requests: own})
		}
	}
	return owners
}

func (e evidence) results() (results []reports.ObjectResult) {
	for _, o := range e.Owners {
		result := reports.ObjectResult{Object: o.Object, Outcome: reports.ObjectPassed}
		for _, i := range o.Requests {
			if e.Pairs[i].Differs() {
				result.Diff = append(result.Diff, e.Pairs[i].String())
			}
		}
		result.Message = "its requests are answered alike"
		if len(result.Diff) > 0 {
			result.Outcome = reports.ObjectFailed
			result.Message = fmt.Sprintf("the two sides differ on %d of its %d requests", len(result.Diff), len(o.Requests))
		}
		for _, note := range e.NotCompared {
			if part, isOwn := strings.CutPrefix(note, o.Name+": "); isOwn {
				result.Message += "; not compared: " + part
			}
		}
		results = append(results, result)
	}
	return results
}
