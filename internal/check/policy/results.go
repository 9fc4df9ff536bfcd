package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/objectdiff"
	"github.com/haruspex/haruspex/reports"
)

// These functions give each object its result. They are pure, so `verify` can call them again.

func (s subject) result(outcome reports.ObjectOutcome, message string) reports.ObjectResult {
	return reports.ObjectResult{Object: s.Object, Part: s.Part, Outcome: outcome, Message: message}
}

func (s subject) gapResult() reports.ObjectResult {
	if s.Gap.Excused {
		return s.result(reports.ObjectExcused, s.Gap.Reason)
	}
	return s.result(reports.ObjectIncomplete, s.Gap.Reason)
}

// failures has one result for each policy.
func (s subject) failures(reactions []reaction) (results []reports.ObjectResult) {
	for _, r := range reactions {
		ofPolicy := func(result reports.ObjectResult) bool { return result.Policy == r.Policy.Name }
		if i := slices.IndexFunc(results, ofPolicy); i >= 0 {
			results[i].Message += " It also " + r.String()
			continue
		}
		result := s.result(reports.ObjectFailed, r.String())
		result.Policy = r.Policy.Name
		results = append(results, result)
	}
	return results
}

var effectWords = map[effect]string{
	denied:      "denies it",
	warned:      "only warns",
	audited:     "only audits it",
	failed:      "fails, and so denies it",
	ignored:     "fails, and failurePolicy: Ignore hides that",
	notEnforced: "fails, and a binding with no Deny action hides that",
	broke:       "changes it so that the API server refuses it",
	mutated:     "matches it",
}

// String reads on from the policy's name.
func (r reaction) String() string { return r.summary() + r.location() }

func (r reaction) summary() string {
	text := effectWords[r.Effect]
	if r.Message != "" {
		text += ": " + strings.TrimSuffix(r.Message, ".")
	}
	return text + "."
}

func (r reaction) location() string {
	place := strings.Join(slices.DeleteFunc([]string{r.Field, r.Policy.Place()}, isEmpty), " of the policy at ")
	switch {
	case place == "":
		return ""
	case r.Expression == "":
		return " See " + place + "."
	default:
		return " See " + place + ": `" + r.Expression + "`."
	}
}

func isEmpty(text string) bool { return text == "" }

func diffOf(changes []objectdiff.Change) (lines []string) {
	for _, change := range changes {
		lines = append(lines, strings.Split(change.String(), "\n")...)
	}
	return lines
}

func flatten[T any](judge func(T) []reports.ObjectResult) func([]T) []reports.ObjectResult {
	return func(items []T) (results []reports.ObjectResult) {
		for _, item := range items {
			results = append(results, judge(item)...)
		}
		return results
	}
}

func (r request) results() []reports.ObjectResult {
	if r.Gap != nil {
		return []reports.ObjectResult{r.gapResult()}
	}
	if r.Unmatched {
		return []reports.ObjectResult{r.result(reports.ObjectPassed, "no policy has a rule for it")}
	}
	isRightlyDenied := func(e effect) bool { return r.MayBeDenied && e == denied }
	rightly := withEffect(r.Reactions, isRightlyDenied)
	wrongly := slices.DeleteFunc(withEffect(r.Reactions, effect.blocks), func(one reaction) bool {
		return slices.ContainsFunc(rightly, func(denial reaction) bool { return denial.Policy == one.Policy })
	})
	results := r.failures(wrongly)
	if len(results) == 0 && !r.Admitted && len(rightly) == 0 {
		results = append(results, r.result(reports.ObjectFailed, "the API server refuses it: "+r.Refusal))
	}
	for i := range results {
		results[i].Diff = diffOf(r.Changes)
		if len(r.Changes) > 0 && !slices.Equal(r.Mutators, []string{results[i].Policy}) {
			results[i].Message += " It is first changed by " + check.SomeOf(r.Mutators) + "."
		}
		if len(r.Notes) > 0 {
			results[i].Message += " Note: " + strings.Join(r.Notes, "; ") + "."
		}
	}
	if len(results) > 0 {
		return results
	}
	var objections []string
	for _, one := range withEffect(r.Reactions, effect.isObjection) {
		objections = append(objections, one.Policy.Name+" "+one.summary())
	}
	passed := r.result(reports.ObjectPassed, strings.Join(objections, " "))
	passed.Diff = diffOf(r.Changes) // so that `diff` of two checks shows a mutation that has changed
	return []reports.ObjectResult{passed}
}

func (h hiddenErrors) results() []reports.ObjectResult {
	if len(h.Errors) == 0 {
		return []reports.ObjectResult{h.result(reports.ObjectPassed, "")}
	}
	return h.failures(h.Errors)
}

// sighting is a reaction, and the request that got it.
type sighting struct {
	reaction
	request request
}

func (s sighting) String() string {
	if strings.HasPrefix(s.request.Part, "its ") {
		return "for " + s.request.Part + ", " + s.Policy.Name + " " + s.reaction.String()
	}
	return s.Policy.Name + " " + s.reaction.String()
}

func (d denialSeen) find(test func(sighting) bool) (sighting, bool) {
	for _, r := range d.Requests {
		for _, one := range r.Reactions {
			if test(sighting{one, r}) {
				return sighting{one, r}, true
			}
		}
	}
	return sighting{}, false
}

func (d denialSeen) judge() reports.ObjectResult {
	isNamed := func(s sighting) bool { return d.By == "" || s.Policy.Name == d.By }
	isDenial := func(s sighting) bool { return s.Effect == denied && !s.request.Admitted }
	asExpected := func(s sighting) bool { return isNamed(s) && isDenial(s) && (!d.NeedsMessage || s.HasExpectedMessage) }
	if s, found := d.find(asExpected); found {
		return d.result(reports.ObjectPassed, s.String())
	}
	if d.Gap != nil {
		return d.gapResult()
	}
	result := d.result(reports.ObjectFailed, "")
	result.Policy = d.By
	for _, miss := range []struct {
		words string
		test  func(sighting) bool
	}{
		{"is denied with another message", func(s sighting) bool { return isNamed(s) && isDenial(s) }},
		{"is refused for an error, and not by a rule", func(s sighting) bool { return isNamed(s) && s.Effect.blocks() }},
		{"is not denied", isNamed},
		{"is refused, but not by that policy", func(s sighting) bool { return s.Effect.blocks() }},
	} {
		if s, found := d.find(miss.test); found {
			result.Policy, result.Diff = cmp.Or(d.By, s.Policy.Name), diffOf(s.request.Changes)
			result.Message = miss.words + ": " + s.String()
			return result
		}
	}
	result.Message, result.Diff = d.whyNotDenied()
	return result
}

func (d denialSeen) whyNotDenied() (message string, diff []string) {
	var matched []string
	for _, r := range d.Requests {
		if !r.Admitted && !r.Unmatched {
			return "is refused by the API server, and not by a policy: " + r.Refusal, nil
		}
		matched, diff = slices.Concat(matched, r.Mutators, r.Validators), append(diff, diffOf(r.Changes)...)
	}
	if len(matched) == 0 {
		return "is admitted, and no policy matches it", nil
	}
	slices.Sort(matched)
	return "is admitted, although it is matched by " + check.SomeOf(slices.Compact(matched)), diff
}

func (u policyUse) judge() reports.ObjectResult {
	var problem string
	switch {
	case u.Gap != nil:
		return u.gapResult()
	case u.InputsMatched > 0 && u.JudgedAs != "":
		return u.result(reports.ObjectPassed, fmt.Sprintf("inputs matched: %d; judged as %s", u.InputsMatched, u.JudgedAs))
	case u.InputsMatched > 0:
		return u.result(reports.ObjectPassed, fmt.Sprintf("inputs matched: %d", u.InputsMatched))
	case u.Bindings == 0:
		problem = "has no binding"
	case u.InputsInRules == 0:
		problem = "matches no input: none is of a kind that it has a rule for"
	default:
		problem = "matches no input: its selectors, conditions or parameters leave out all of that kind"
	}
	if u.Excused {
		return u.result(reports.ObjectExcused, problem)
	}
	return u.result(reports.ObjectFailed, problem)
}

// comparisonResult takes the words for a comparison that does not agree.
func comparisonResult(problem string) func(comparison) reports.ObjectResult {
	return func(c comparison) reports.ObjectResult {
		if c.Gap != nil {
			return c.gapResult()
		}
		if c.agrees() {
			return c.result(reports.ObjectPassed, "")
		}
		result := c.result(reports.ObjectFailed, problem)
		if !c.Compared {
			result.Message = strings.TrimSuffix("one side is refused: "+c.Refusal, ": ")
		}
		if c.Order != nil {
			result.Message += ", " + whenInOrder(c.Order)
		}
		result.Message += "."
		var names []string
		for _, r := range c.Blamed {
			names, result.Message = append(names, r.Policy.Name), result.Message+r.location()
		}
		result.Policy, result.Diff = strings.Join(names, ", "), diffOf(c.Differences)
		return result
	}
}
