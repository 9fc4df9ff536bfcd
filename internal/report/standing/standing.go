// Package standing says how far a verdict counts as evidence about a cluster. Promises and controls both go by it.
package standing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Kind sorts outcomes, with the worst first.
type Kind int

// The kinds. The zero value is none of them, and shows nothing.
const (
	// Bad is refuted, or a hazard that is present.
	Bad Kind = iota + 1
	// Good is proven, or a hazard that is absent.
	Good
	// Open is inconclusive or skipped.
	Open
	// Untried is a claim with no verdict at all.
	Untried
)

// Why a claim has no verdict.
const (
	LeftOut      = "left out"
	InOtherShard = "in another shard"
	NotInReport  = "not in this report"
)

// Standing is what a report says of one claim.
type Standing struct {
	ID   string
	Kind Kind
	// Word is the outcome, or why there is none.
	Word string
	// Qualifiers show beside the word. A good outcome that has any is no proof.
	Qualifiers []string
	// Substitute is set if the verdict is emulated, reference, or about a cluster that was broken on purpose.
	Substitute    bool
	NotApplicable bool
	// Custom is set for someone's own claim.
	Custom bool
}

// Lookup returns the standing of any claim, whether or not it has a verdict.
type Lookup func(id string) Standing

// Missing is the standing of a claim with no verdict.
func Missing(id, why string) Standing { return Standing{ID: id, Kind: Untried, Word: why} }

// BuiltIn does not take someone's own claim for the built-in one with the same id.
func (l Lookup) BuiltIn(id string) Standing {
	if s := l(id); !s.Custom {
		return s
	}
	return Missing(id, NotInReport)
}

// All looks up each id.
func (l Lookup) All(ids []string) (all List) {
	for _, id := range ids {
		all = append(all, l(id))
	}
	return all
}

// IsProof reports whether the claim was shown, without reservation, of the cluster's own components.
func (s Standing) IsProof() bool { return s.Kind == Good && len(s.Qualifiers) == 0 }

// HasVerdict reports whether the report has an entry for the claim.
func (s Standing) HasVerdict() bool { return s.Kind != Untried }

// String is such as "proven (emulated)".
func (s Standing) String() string {
	if len(s.Qualifiers) == 0 {
		return s.Word
	}
	return s.Word + " (" + strings.Join(s.Qualifiers, ", ") + ")"
}

// List is the standings of several claims.
type List []Standing

// Has reports whether any is of that kind.
func (l List) Has(kind Kind) bool {
	return slices.ContainsFunc(l, func(s Standing) bool { return s.Kind == kind })
}

// AllProofs is false for an empty list.
func (l List) AllProofs() bool {
	return len(l) > 0 && !slices.ContainsFunc(l, func(s Standing) bool { return !s.IsProof() })
}

// WorstFirst returns a sorted copy, in which those that read the same stand together.
func (l List) WorstFirst() List {
	return slices.SortedStableFunc(slices.Values(l), func(a, b Standing) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.String(), b.String()))
	})
}

// Tally is such as "1 refuted, 4 proven, 2 proven (emulated), 3 left out".
func (l List) Tally() string {
	var words []string
	counts := map[string]int{}
	for _, s := range l.WorstFirst() {
		words = append(words, s.String())
		counts[s.String()]++
	}
	var parts []string
	for _, word := range slices.Compact(words) {
		part := fmt.Sprint(counts[word], " ", word)
		if counts[word] > 1 {
			part = strings.Replace(part, "hazard", "hazards", 1)
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}
