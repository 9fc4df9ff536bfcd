package egress

import (
	"fmt"

	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/reports"
)

// restrictionEvidence says how much of the internet each workload reaches.
type restrictionEvidence struct {
	arm
	Workloads     []restriction `json:"workloads,omitempty"`
	MissingPolicy string        `json:"missingPolicy,omitempty"`
}

type restriction struct {
	reports.Object
	// To is the part of the internet that it reaches most of.
	To   string      `json:"to"`
	Open flows.Ports `json:"open"`
	Why  reasons     `json:"why,omitempty"`
}

func (r restriction) isWideOpen() bool { return r.Open.Covers(flows.Every(flows.TCP)) }

func (r restriction) message() string {
	return fmt.Sprintf("the internet is open: it reaches %s on %s: %s", r.To, r.Open, r.Why)
}

func (e restrictionEvidence) results() (results []reports.ObjectResult) {
	for _, r := range e.Workloads {
		result := reports.ObjectResult{Object: r.Object, Outcome: reports.ObjectPassed}
		if r.isWideOpen() {
			result.Outcome, result.Message = reports.ObjectFailed, r.message()
		}
		results = append(results, result)
	}
	return unlessMissing(results, e.MissingPolicy)
}

// isInternet is false of a range that is narrow enough to be one partner's. 0.0.0.0/1 is not.
func (e *endpoint) isInternet() bool {
	const narrowest = 7
	return e.kind == flows.Addresses && e.addresses.scope.isPublic() && e.addresses.prefix.Bits() <= narrowest
}

func (e *experiment) restrictions() (all []restriction) {
	for _, from := range e.endpointsWhere((*endpoint).isSubject) {
		all = append(all, e.restrictionOf(from))
	}
	return all
}

func (e *experiment) restrictionOf(from *endpoint) restriction {
	worst := restriction{Object: from.object(), To: string(internet)}
	for _, to := range e.endpointsWhere((*endpoint).isInternet) {
		f := e.shown(from, to)
		r := restriction{worst.Object, to.object().Name, f.open, f.whyOpen(f.open)}
		if worst.Open.IsZero() && !r.Open.IsZero() || !worst.isWideOpen() && r.isWideOpen() {
			worst = r
		}
	}
	return worst
}
