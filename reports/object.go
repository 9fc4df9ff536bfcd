package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/text/plaintext"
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

// Has reports whether any result has the outcome.
func (all ObjectResults) Has(outcome ObjectOutcome) bool {
	return slices.ContainsFunc(all, func(r ObjectResult) bool { return r.Outcome == outcome })
}

// NotPassed returns the other results, with the worst first.
func (all ObjectResults) NotPassed() ObjectResults {
	return slices.DeleteFunc(all.WorstFirst(), func(r ObjectResult) bool { return r.Outcome == ObjectPassed })
}

// ObjectsExplain reports whether the objects' results say why the claim is not proven. Reason then only repeats one.
func (c Claim) ObjectsExplain() bool {
	return c.Verdict == Refuted && c.Objects.Has(ObjectFailed) ||
		c.Verdict == Inconclusive && c.Objects.Has(ObjectIncomplete)
}

// checkObjects needs no judge, so it holds for a claim that this release lacks too.
func (c Claim) checkObjects() error {
	for _, result := range c.Objects {
		switch {
		case result.Name == "" || result.Line < 0 || !result.Outcome.IsValid():
			return fmt.Errorf("the result of %.100q has a name, line or outcome that the schema does not allow", result.Name)
		case c.Evidence == "":
			return fmt.Errorf("%.100q has a result with no evidence", result.Name)
		case result.Outcome == ObjectFailed && c.Verdict != Refuted, result.Outcome.IsOpen() && c.Verdict == Proven:
			return fmt.Errorf("it is %s, although %.100q is recorded as %s", c.Verdict, result.Name, result.Outcome)
		}
	}
	return nil
}

// checkAgainst leaves out messages and diffs, since a later release may word them differently.
func (all ObjectResults) checkAgainst(supported ObjectResults) error {
	if len(all) != len(supported) {
		return fmt.Errorf("recorded with %d results of objects, but its evidence gives %d", len(all), len(supported))
	}
	for i, recorded := range all {
		given := supported[i]
		if recorded.Object != given.Object || recorded.Part != given.Part || recorded.Policy != given.Policy ||
			recorded.Outcome != given.Outcome {
			return fmt.Errorf("%.200q is recorded as %s, but its evidence gives %s for %.200q",
				recorded.String(), recorded.Outcome, given.Outcome, given.String())
		}
	}
	return nil
}

// excused returns the names of the objects that any claim excuses, each once.
func (r *Report) excused() []string {
	var names []string
	for _, c := range r.Claims {
		for _, result := range c.Objects.With(ObjectExcused) {
			names = append(names, result.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func excusedCaveat(names []string) string {
	const named, maxNameLength = 5, 200
	var shown []string
	for _, name := range names[:min(len(names), named)] {
		shown = append(shown, plaintext.Short(name, maxNameLength))
	}
	if more := len(names) - named; more > 0 {
		shown = append(shown, fmt.Sprintf("and %d more", more))
	}
	return "These objects are excused from all or part of the check: " + strings.Join(shown, ", ") + "."
}
