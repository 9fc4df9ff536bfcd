package check

import (
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// ObjectOf names an object for a check's evidence. It is the first step in giving each object a result:
//
//	type admission struct {
//		reports.Object        // from ObjectOf; --redact knows its file for a path
//		Refusal        string `json:"refusal,omitempty"`
//	}
//
// The second step is the claim's Objects, a pure function from the trial to a [reports.ObjectResult] for each:
//
//	Objects: check.Each(func(a admission) reports.ObjectResult {
//		if a.Refusal != "" {
//			return reports.ObjectResult{Object: a.Object, Outcome: reports.ObjectFailed, Message: a.Refusal}
//		}
//		return reports.ObjectResult{Object: a.Object, Outcome: reports.ObjectPassed}
//	}),
//
// The verdict and its reason then follow from the results, so the claim needs no Holds. Give objects that pass a
// result too, or `diff` takes a fixed object for a removed one. Raise the claim's Revision when it gains Objects.
//
// The runner does the rest. It prints the results that did not pass, with their diffs, and puts all of them in the
// report, JSON and SARIF. `verify` derives them again. Their text is published, so take it only from evidence
// that is fit to show.
func ObjectOf(object manifest.Object) reports.Object {
	return reports.Object{Name: object.Title(), File: object.File, Line: object.Line}
}

// Each makes a claim's Objects for evidence that is a list, with one result for each item.
func Each[T any](judge func(T) reports.ObjectResult) func([]T) []reports.ObjectResult {
	return func(items []T) []reports.ObjectResult {
		results := make([]reports.ObjectResult, len(items))
		for i, item := range items {
			results[i] = judge(item)
		}
		return results
	}
}
