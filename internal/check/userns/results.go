package userns

import (
	"slices"

	"github.com/haruspex/haruspex/reports"
)

// resultsFor makes a claim's Objects: a result for each finding with one of the effects, or one pass for the workload.
// Pods that could not be read leave every claim open.
func resultsFor(effects ...effect) func([]assessment) []reports.ObjectResult {
	return func(all []assessment) (results []reports.ObjectResult) {
		for _, a := range all {
			before := len(results)
			for _, f := range a.Findings {
				if f.Effect == unjudged || slices.Contains(effects, f.Effect) {
					results = append(results, f.result(a.Object))
				}
			}
			if len(results) > before {
				continue
			}
			result := reports.ObjectResult{Object: a.Object, Outcome: reports.ObjectPassed}
			if slices.Contains(effects, forbids) && !a.Admitted {
				result.Outcome, result.Message = reports.ObjectIncomplete, "the API server did not admit it"
			}
			results = append(results, result)
		}
		return results
	}
}

func (f finding) result(object reports.Object) reports.ObjectResult {
	result := reports.ObjectResult{Object: object, Part: f.Field, Message: f.message(), Outcome: reports.ObjectIncomplete}
	if f.Effect == forbids || f.Effect == breaks || f.Effect == weakens {
		result.Outcome = reports.ObjectFailed
	} else if f.ExcusedBy != "" {
		result.Outcome = reports.ObjectExcused
	}
	return result
}

func startResults(pairs []startPair) (results []reports.ObjectResult) {
	for _, s := range pairs {
		result := reports.ObjectResult{Object: s.Object, Part: s.Place, Outcome: reports.ObjectPassed}
		switch {
		case len(s.Unfound) > 0:
			for _, f := range s.Unfound {
				results = append(results, f.result(s.Object))
			}
			continue
		case s.differ():
			result.Outcome, result.Message = reports.ObjectFailed, "it is ready only without a user namespace: "+s.With.Why
		case !s.Without.Ready:
			result.Outcome, result.Message = reports.ObjectIncomplete, s.whyNotCompared()
		case len(s.LeftOut) > 0:
			for _, f := range s.LeftOut {
				results = append(results, f.in(s.Place).result(s.Object))
			}
			continue
		}
		results = append(results, result)
	}
	return results
}
