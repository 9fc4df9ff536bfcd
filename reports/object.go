package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Object names one of the user's objects, and the place that it was read from.
type Object struct {
	// Name is such as "Deployment shop/web".
	Name string `json:"object"`
	// File is the path as the command got it. It is empty for an object from a cluster or from standard input.
	File string `json:"file,omitempty"`
	// Line starts at 1. It is 0 if it is not known.
	Line int `json:"line,omitempty"`
}

// Place is such as "pods.yaml:12", or "".
func (o Object) Place() string {
	if o.File == "" || o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// ObjectOutcome is what a claim found of one object.
type ObjectOutcome string

// The outcomes of an object.
const (
	ObjectPassed ObjectOutcome = "passed"
	// ObjectFailed refutes the claim.
	ObjectFailed ObjectOutcome = "failed"
	// ObjectIncomplete means that the object could not be judged. It keeps the claim from being proven.
	ObjectIncomplete ObjectOutcome = "incomplete"
	// ObjectExcused means that the user excused by name what could not be judged. The result's caveats say so.
	ObjectExcused ObjectOutcome = "excused"
)

// objectOutcomes has the worst first.
var objectOutcomes = []ObjectOutcome{ObjectFailed, ObjectIncomplete, ObjectExcused, ObjectPassed}

// IsValid reports whether the outcome is one of the four.
func (o ObjectOutcome) IsValid() bool { return slices.Contains(objectOutcomes, o) }

// IsOpen reports whether the outcome keeps its claim from being proven.
func (o ObjectOutcome) IsOpen() bool { return o == ObjectFailed || o == ObjectIncomplete }

// Compare orders outcomes with the worst first.
func (o ObjectOutcome) Compare(other ObjectOutcome) int {
	return cmp.Compare(slices.Index(objectOutcomes, o), slices.Index(objectOutcomes, other))
}

// ObjectResult is what one claim found of one object. An object may have several under the same claim.
//
// Name, Part and Policy identify a result from one run to the next, for `diff` and for SARIF's fingerprints.
// So they must not hold a line number, a count or a generated name.
type ObjectResult struct {
	Object
	// Part says which of the object's results this is, such as "update", "its pods" or "volume data".
	Part string `json:"part,omitempty"`
	// Policy names the policy that caused the outcome.
	Policy  string        `json:"policy,omitempty"`
	Outcome ObjectOutcome `json:"outcome"`
	// Message says what was seen, in a sentence or two. It need not repeat the other fields.
	Message string `json:"message,omitempty"`
	// Diff is a few lines of what differs, such as "- spec.replicas: 1" and "+ spec.replicas: 2".
	Diff []string `json:"diff,omitempty"`
}

// Subject is such as "Pod shop/web, update, policy add-proxy".
func (r ObjectResult) Subject() string {
	words := []string{r.Name}
	if r.Part != "" {
		words = append(words, r.Part)
	}
	if r.Policy != "" {
		words = append(words, "policy "+r.Policy)
	}
	return strings.Join(words, ", ")
}

// Summary is the subject and the message.
func (r ObjectResult) Summary() string {
	if r.Message == "" {
		return r.Subject()
	}
	return r.Subject() + ": " + r.Message
}

// String is the summary after its place, as a compiler would print it.
func (r ObjectResult) String() string {
	if r.File == "" {
		return r.Summary()
	}
	return r.Place() + ": " + r.Summary()
}

// ObjectResults are those of one claim.
type ObjectResults []ObjectResult

// With returns the results that have an outcome.
func (all ObjectResults) With(outcome ObjectOutcome) (matching ObjectResults) {
	for _, result := range all {
		if result.Outcome == outcome {
			matching = append(matching, result)
		}
	}
	return matching
}

// WorstFirst returns a sorted copy. Results with the same outcome keep their order.
func (all ObjectResults) WorstFirst() ObjectResults {
	sorted := slices.Clone(all)
	slices.SortStableFunc(sorted, func(a, b ObjectResult) int { return a.Outcome.Compare(b.Outcome) })
	return sorted
}

// Tally is such as "2 failed, 40 passed".
func (all ObjectResults) Tally() string {
	var counts []string
	for _, outcome := range objectOutcomes {
		if count := len(all.With(outcome)); count > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	return strings.Join(counts, ", ")
}
