package policy

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/kube/objectdiff"
	"github.com/haruspex/haruspex/internal/manifest"
)

func (h *harness) addComparisons(found *findings, t *testCase) {
	for _, s := range t.samples {
		found.again = append(found.again, h.compareAgain(t, s)...)
		contained := t.input.contained
		if s.part != "" {
			contained = nil
		}
		if strings.HasPrefix(s.part, podsPart) {
			contained = t.input.containedInPods
		}
		if len(contained) > 0 {
			found.contained = append(found.contained, h.compareContained(t, s, contained))
		}
		if h.hasExpected && s.part == "" {
			found.expected = append(found.expected, h.compareExpected(t, s))
		}
		if h.old != nil {
			found.old = append(found.old, h.compareOld(t, s))
		}
	}
}

// differences compares two whole objects, and keeps only the values that may be shown.
func (e *experiment) differences(before, after *unstructured.Unstructured) []objectdiff.Change {
	return objectdiff.Compare(e.filter.Object(before), e.filter.Object(after))
}

// compare lists how got differs from want.
func (e *experiment) compare(about subject, want, got answer) comparison {
	c := comparison{subject: about}
	switch {
	case want.refusal != nil || got.refusal != nil:
		c.Refusal = cmp.Or(e.refusalIn(got), e.refusalIn(want))
	case want.object == nil || got.object == nil:
		c.Gap = &gap{Reason: "a cluster has an object of this name and refuses any other name, so there is no result"}
	default:
		c.Compared, c.Differences = true, e.differences(want.object, got.object)
	}
	return c
}

func (e *experiment) blame(c comparison, policies []*policy) comparison {
	if !c.agrees() {
		for _, p := range policies {
			c.Blamed = append(c.Blamed, e.reactionOf(p, mutated, p.anyMutation(), ""))
		}
	}
	return c
}

// compareOutcomes returns the first comparison that does not agree, or else the last.
func (h *harness) compareOutcomes(t *testCase, s *sample, want func(got answer) answer) (c comparison) {
	about := subjectOf(t, s.part)
	switch {
	case s.gap != nil:
		about.Gap = s.gap
		return comparison{subject: about}
	case s.created == nil:
		about.Gap = h.gapOf(s.object, "is not sent, since the API server does not have its kind")
		return comparison{subject: about}
	case !s.isAdmitted():
		return comparison{subject: about, Refusal: h.refusalIn(s.created.answer)}
	case s.nameGap != nil:
		about.Gap = s.nameGap
		return comparison{subject: about}
	}
	for _, o := range s.outcomes {
		if c = h.compare(about, want(o.once), o.once); !c.agrees() {
			c.Order = namesOf(o.order)
			break
		}
	}
	return h.blame(c, s.created.mutators())
}

func (h *harness) compareExpected(t *testCase, s *sample) comparison {
	isUntouched := s.created == nil && s.gap == nil || s.isAdmitted() && len(s.created.mutators()) == 0
	if t.input.expected == nil && isUntouched {
		return comparison{subject: subjectOf(t), Compared: true}
	}
	return h.compareOutcomes(t, s, func(answer) answer { return *cmp.Or(s.expected, &s.plain) })
}

func (h *harness) compareContained(t *testCase, s *sample, expected []manifest.Object) (c comparison) {
	for _, fields := range expected {
		c = h.compareOutcomes(t, s, func(got answer) answer {
			if got.object == nil {
				return got
			}
			return answer{object: withFields(got.object, fields.Unstructured)}
		})
		if !c.agrees() {
			break
		}
	}
	return c
}

func (h *harness) compareOld(t *testCase, s *sample) comparison {
	if s.oldErr != nil {
		about := subjectOf(t, s.part)
		about.Gap = &gap{Reason: "the old cluster did not judge it: " + h.filter.Error(s.oldErr).Error()}
		return comparison{subject: about}
	}
	c := h.compareOutcomes(t, s, func(answer) answer { return s.fromOld })
	if c.agrees() && s.fromOld.nameTaken {
		c.Gap = h.gapOf(t.Unstructured, "the old cluster has an object of this name. "+
			"The results agree under another name, which its webhook may not treat in the same way")
	}
	return c
}

// compareAgain has no comparison for what was denied.
func (h *harness) compareAgain(t *testCase, s *sample) (all []comparison) {
	if s.gap != nil || s.created != nil && !s.isAdmitted() {
		return nil
	}
	c := comparison{subject: subjectOf(t, s.part), Compared: s.nameGap == nil}
	c.Gap = s.nameGap
	for _, o := range s.outcomes {
		if len(s.created.mutators()) > 0 && c.agrees() {
			c = h.blame(h.compare(c.subject, o.once, o.twice), o.blamed)
			if !c.agrees() {
				c.Order = namesOf(o.order)
			}
		}
	}
	all = append(all, c)
	for _, f := range s.followUps {
		if o := f.outcome; o != nil {
			all = append(all, h.blame(h.compare(subjectOf(t, s.part, f.part), o.once, o.twice), o.blamed))
		}
	}
	return all
}
