package diff

import (
	"path"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/reports"
)

// objectKey identifies an object across runs. It has the file only where two files have an object of that name,
// so that moving an object changes nothing.
type objectKey struct{ name, file string }

// objectSet is the results of one claim, by object.
type objectSet struct {
	order   []objectKey
	results map[objectKey]reports.ObjectResults
}

// objectComparison compares the objects of two runs, one claim at a time.
type objectComparison struct {
	ambiguous         map[string]bool
	inBefore, inAfter map[objectKey]bool
	// listed keeps an added or removed object from being listed under every claim.
	listed map[objectKey]bool
}

func newObjectComparison(before, after *Run) *objectComparison {
	c := &objectComparison{ambiguous: map[string]bool{}, listed: map[objectKey]bool{}}
	c.findAmbiguous(before)
	c.findAmbiguous(after)
	c.inBefore, c.inAfter = c.keysIn(before), c.keysIn(after)
	return c
}

func (c *objectComparison) findAmbiguous(run *Run) {
	for _, claim := range run.claims {
		files := map[string]string{}
		for _, result := range claim.Objects {
			if file, seen := files[result.Name]; seen && file != result.File {
				c.ambiguous[result.Name] = true
			}
			files[result.Name] = result.File
		}
	}
}

func (c *objectComparison) keyOf(result reports.ObjectResult) objectKey {
	if c.ambiguous[result.Name] {
		return objectKey{result.Name, path.Clean(result.File)}
	}
	return objectKey{name: result.Name}
}

func (c *objectComparison) keysIn(run *Run) map[objectKey]bool {
	keys := map[objectKey]bool{}
	for _, claim := range run.claims {
		for _, result := range claim.Objects {
			keys[c.keyOf(result)] = true
		}
	}
	return keys
}

// setOf has each object's worst result first.
func (c *objectComparison) setOf(claim reports.Claim) objectSet {
	set := objectSet{results: map[objectKey]reports.ObjectResults{}}
	for _, result := range claim.Objects.WorstFirst() {
		key := c.keyOf(result)
		if set.results[key] == nil {
			set.order = append(set.order, key)
		}
		set.results[key] = append(set.results[key], result)
	}
	return set
}

// changes has at most one for each object of a claim.
func (c *objectComparison) changes(was, is reports.Claim) (changes []Change) {
	revised := was.ID != "" && was.Revision != is.Revision
	// A claim that was not tried says nothing of its objects, and neither does a revision from before it had them.
	if len(is.Objects) == 0 && is.Verdict != reports.Proven || len(was.Objects) == 0 && revised {
		return nil
	}
	before, after := c.setOf(was), c.setOf(is)
	gone := slices.DeleteFunc(before.order, func(key objectKey) bool { return after.results[key] != nil })
	for _, key := range slices.Concat(after.order, gone) {
		old, now := before.results[key], after.results[key]
		kind, cause := c.kindOf(key, old, now)
		if kind == "" || kind == Changed && revised && worstOf(old) == worstOf(now) { // it may only be reworded
			continue
		}
		change := Change{Kind: kind, Subject: is.ID, Object: &cause.Object, Old: worstOf(old), New: worstOf(now)}
		switch kind {
		case Added, Removed:
			if c.listed[key] {
				continue
			}
			c.listed[key] = true
		case Fix:
			change.Detail = "before: " + cause.Summary()
		default:
			change.Detail = cause.Summary()
		}
		if now != nil && kind != Regression { // the cause may be an old result, whose line has moved
			change.Object = &now[0].Object
		}
		switch kind {
		case Regression:
			change.Diff = cause.Diff
		case Changed:
			change.Diff = changedLines(diffLines(old, cause.Part), diffLines(now, cause.Part))
		}
		changes = append(changes, change)
	}
	return changes
}

// kindOf returns how an object changed, or "", and the result that shows it.
func (c *objectComparison) kindOf(key objectKey, old, now reports.ObjectResults) (Kind, reports.ObjectResult) {
	appeared, vanished := unmatched(now, old, outcomeOf), unmatched(old, now, outcomeOf)
	for _, result := range appeared {
		if isWorse(result, old, vanished) {
			return Regression, result
		}
	}
	switch {
	case !c.inBefore[key] && len(c.inBefore) > 0:
		return Added, now[0]
	case !c.inAfter[key]:
		return Removed, old[0]
	case old == nil || now == nil && !old[0].Outcome.IsOpen(): // only the claims that it comes under have changed
		return "", reports.ObjectResult{}
	case now != nil && len(appeared.NotPassed()) == 0 && len(vanished.NotPassed()) > 0:
		return Fix, vanished[0]
	}
	differing := slices.Concat(unmatched(now, old, wordingOf), unmatched(old, now, wordingOf))
	if len(differing) > 0 {
		return Changed, differing[0]
	}
	return "", reports.ObjectResult{}
}

// isWorse reports whether a new result is a step back for an object that had the old ones.
func isWorse(result reports.ObjectResult, old, vanished reports.ObjectResults) bool {
	switch result.Outcome {
	case reports.ObjectFailed:
		return true
	case reports.ObjectIncomplete:
		return !vanished.Has(reports.ObjectFailed)
	case reports.ObjectExcused:
		return old != nil && old[0].Outcome == reports.ObjectPassed
	default:
		return false
	}
}

// likeness is what two results of one object must share to be taken for the same.
type likeness struct {
	part, policy string
	outcome      reports.ObjectOutcome
	wording      string
}

func outcomeOf(r reports.ObjectResult) likeness {
	return likeness{part: r.Part, policy: r.Policy, outcome: r.Outcome}
}

func wordingOf(r reports.ObjectResult) likeness {
	like := outcomeOf(r)
	like.wording = r.Message + "\n" + strings.Join(r.Diff, "\n")
	return like
}

// unmatched returns the results that have no counterpart of their own among the others.
func unmatched(results, others reports.ObjectResults, like func(reports.ObjectResult) likeness) reports.ObjectResults {
	counts := map[likeness]int{}
	for _, other := range others {
		counts[like(other)]++
	}
	var left reports.ObjectResults
	for _, result := range results {
		if counts[like(result)]--; counts[like(result)] < 0 {
			left = append(left, result)
		}
	}
	return left
}

func diffLines(results reports.ObjectResults, part string) (lines []string) {
	for _, result := range results {
		if result.Part == part {
			lines = append(lines, result.Diff...)
		}
	}
	return lines
}

// changedLines are those that only one side has.
func changedLines(before, now []string) (lines []string) {
	for _, line := range before {
		if !slices.Contains(now, line) {
			lines = append(lines, "before: "+line)
		}
	}
	for _, line := range now {
		if !slices.Contains(before, line) {
			lines = append(lines, "now:    "+line)
		}
	}
	return lines
}

func worstOf(results reports.ObjectResults) string {
	if len(results) == 0 {
		return "missing"
	}
	return string(results[0].Outcome)
}
