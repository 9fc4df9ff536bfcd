// Package diff compares two runs.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/report/evidence"
	"github.com/haruspex/haruspex/reports"
)

// Run is one report, or the shards of one. The zero value is empty.
type Run struct {
	claims   map[string]reports.Claim
	evidence map[string][]byte
	facts    map[string][]string
	redacted bool
}

// Add takes in a report. It refuses one that has a claim of an earlier one's.
func (r *Run) Add(report *reports.Report, files reports.Files) error {
	if r.claims == nil {
		*r = Run{claims: map[string]reports.Claim{}, evidence: map[string][]byte{}, facts: map[string][]string{}}
	}
	r.redacted = r.redacted || report.Redacted
	for _, c := range report.Claims {
		if _, known := r.claims[c.ID]; known {
			return fmt.Errorf("%s appears twice, so these are not the shards of one run", c.ID)
		}
		r.claims[c.ID], r.evidence[c.ID] = c, files[c.Evidence]
	}
	for _, fact := range report.Facts() {
		r.facts[fact.Name] = append(r.facts[fact.Name], fact.Value)
	}
	return nil
}

// Kind is a kind of change.
type Kind string

// The kinds, in the order in which they are listed.
const (
	// Regression is a claim that was proven and no longer is, or only with less fidelity;
	// or a required one that is newly refuted.
	// A hazard that is absent counts as proven here, and one that is present as refuted.
	// A hazard that is no longer looked for is a Regression too, and so is an object with a new failure,
	// and a claim whose objects are no longer judged.
	Regression Kind = "regression"
	// Opened and Closed are the flows from one source of `check egress`. One that opened fails a diff too.
	Opened Kind = "opened"
	Closed Kind = "closed"
	Fix    Kind = "fix"
	// NewlySkipped is for a claim that was not proven before. Any other is a Regression.
	NewlySkipped Kind = "skipped"
	// Changed is any other change of a claim, or of an object's results.
	Changed Kind = "changed"
	// Added and Removed are for objects. One that is added and fails is a Regression.
	Added   Kind = "added"
	Removed Kind = "removed"
	// Moved is a measurement of a trial whose two intervals do not overlap.
	Moved       Kind = "moved"
	Environment Kind = "environment"
)

var order = []Kind{Regression, Opened, Closed, Fix, NewlySkipped, Changed, Added, Removed, Moved, Environment}

// Fails reports whether a change of this kind gives `diff` the exit status 1.
func (k Kind) Fails() bool { return k == Regression || k == Opened }

// Change is one difference.
type Change struct {
	Kind Kind `json:"kind"`
	// Subject is a claim's id, the source of flows, or the name of a fact of the environment.
	Subject string `json:"subject"`
	// Object is set if the change is that of one object under the claim.
	*reports.Object
	Old string `json:"old"`
	New string `json:"new"`
	// Detail is the new reason of a claim that is not proven, an object's result, or the name of a measurement.
	Detail string `json:"detail,omitempty"`
	// Diff is that of a regression's result or, for Changed, the lines that only one side's has.
	// For flows, it has a line for each set of ports, with its destinations.
	Diff []string `json:"diff,omitempty"`
}

// Compare lists the changes, the regressions first. It is never nil.
func Compare(before, after *Run) []Change {
	changes := []Change{}
	objects := newObjectComparison(before, after)
	for _, id := range keysOf(before.claims, after.claims) {
		was, is := before.claims[id], after.claims[id]
		if was.Level != reports.Required && is.Hazard { // early releases did not mark hazards
			was.Hazard = true
		}
		if is.Level != reports.Required && was.Hazard && was.Revision == is.Revision {
			is.Hazard = true
		}
		change := Change{Kind: kindOf(was, is), Subject: id, Old: describe(was), New: describe(is)}
		if change.Old != change.New || lostObjects(was, is) {
			if !is.Outcome().IsGood() {
				change.Detail = is.Reason
			}
			changes = append(changes, change)
		}
		changes = append(changes, objects.changes(was, is)...)
		if was.Revision != is.Revision && was.ID == is.ID {
			changes = append(changes, Change{
				Kind:    Changed,
				Subject: id,
				Old:     fmt.Sprint("revision ", was.Revision),
				New:     fmt.Sprint("revision ", is.Revision),
				Detail:  "its measurements are not compared",
			})
		} else {
			changes = append(changes, moves(id, before.evidence[id], after.evidence[id])...)
			changes = append(changes, flowChanges(id, before, after)...)
		}
	}
	for _, name := range keysOf(before.facts, after.facts) {
		if was, is := oneValue(before.facts[name]), oneValue(after.facts[name]); was != is {
			changes = append(changes, Change{Kind: Environment, Subject: name, Old: was, New: is})
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return slices.Index(order, a.Kind) - slices.Index(order, b.Kind)
	})
	return changes
}

func keysOf[V any](one, other map[string]V) []string {
	return distinct(slices.AppendSeq(slices.Collect(maps.Keys(one)), maps.Keys(other)))
}

func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

func oneValue(values []string) string { return cmp.Or(strings.Join(distinct(values), "; "), "none") }

func describe(c reports.Claim) string {
	if c.ID == "" {
		return "missing"
	}
	if qualifiers := c.Qualifiers(); len(qualifiers) > 0 {
		return fmt.Sprintf("%s (%s)", c.Outcome(), strings.Join(qualifiers, ", "))
	}
	return string(c.Outcome())
}

func kindOf(was, is reports.Claim) Kind {
	wasGood, isGood := was.Outcome().IsGood(), is.Outcome().IsGood()
	lostFidelity := was.Fidelity == reports.Real && is.Fidelity != reports.Real
	lostFinding := was.Outcome().IsFinding() && !is.Outcome().IsFinding()
	switch {
	case wasGood && (!isGood || lostFidelity), lostFinding && !isGood, lostObjects(was, is),
		was.Verdict != reports.Refuted && is.Verdict == reports.Refuted && is.Level == reports.Required:
		return Regression
	case was.ID != "" && !wasGood && isGood && !lostFidelity:
		return Fix
	case was.Verdict != reports.Skipped && is.Verdict == reports.Skipped:
		return NewlySkipped
	default:
		return Changed
	}
}

// lostObjects reports whether a check's claim is no longer judged at all, which could hide any new failure.
func lostObjects(was, is reports.Claim) bool {
	isJudged := len(is.Objects) > 0 || is.Verdict == reports.Proven || is.Verdict == reports.Refuted
	return len(was.Objects) > 0 && !isJudged
}

func moves(id string, before, after []byte) (changes []Change) {
	type key struct{ path, name, unit string }
	earlier := map[key]evidence.Measurement{}
	for _, m := range measurementsOf(before) {
		earlier[key{m.Path, m.Name, m.Unit}] = m
	}
	for _, is := range measurementsOf(after) {
		if was, both := earlier[key{is.Path, is.Name, is.Unit}]; both && was.IsApartFrom(is.Interval) {
			changes = append(changes, Change{
				Kind:    Moved,
				Subject: id,
				Old:     was.String() + " " + was.Unit,
				New:     is.String() + " " + is.Unit,
				Detail:  is.Name + ", at " + is.Path,
			})
		}
	}
	return changes
}

func measurementsOf(content []byte) []evidence.Measurement {
	arms := evidence.Arms(content)
	return evidence.ShapesOf(arms[:min(1, len(arms))]...).Measurements()
}
