package reports

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Waiver excuses a claim that is not proven, for a time. It never changes a verdict.
type Waiver struct {
	Claim  string `json:"claim"`
	Reason string `json:"reason"`
	Owner  string `json:"owner"`
	// Expires is the last day, in UTC, on which a run may start under it, as 2006-01-02.
	Expires string `json:"expires"`
	// Covers lists the verdicts that it excuses. Write makes an empty list a refutation only,
	// so a report without one is from an early release, whose waivers excused any verdict.
	Covers []Verdict   `json:"covers,omitempty"`
	State  WaiverState `json:"state"`
}

// WaiverState is what came of a waiver in a run.
type WaiverState string

// The states.
const (
	Applied WaiverState = "applied"
	Expired WaiverState = "expired"
	// Unused means that its claim needs none, is not in the run, or has a verdict that it does not cover.
	Unused WaiverState = "unused"
)

func (w Waiver) String() string {
	return fmt.Sprintf("%s, until %s, owner %s: %s", w.State, w.Expires, w.Owner, w.Reason)
}

// stateOf takes a date that cannot be read for one that has passed.
func (r *Report) stateOf(w Waiver) WaiverState {
	if last, err := time.Parse(time.DateOnly, w.Expires); err != nil || !r.StartedAt.Before(last.AddDate(0, 0, 1)) {
		return Expired
	}
	if c := r.claim(w.Claim); c != nil && len(c.gaps()) > 0 && w.uncovered(*c) == "" {
		return Applied
	}
	return Unused
}

func (r *Report) claim(id string) *Claim {
	if at := slices.IndexFunc(r.Claims, func(c Claim) bool { return c.ID == id }); at >= 0 {
		return &r.Claims[at]
	}
	return nil
}

// gaps are the verdicts that a waiver has to cover.
// A refutation on one node, or by one object, must not hide what another left open.
func (c Claim) gaps() (gaps []Verdict) {
	for _, n := range append([]NodeVerdict{{Verdict: c.Verdict, Skip: c.Skip}}, c.Nodes...) {
		if c.OutcomeOf(n.Verdict).IsOpen() && (n.Skip == nil || n.Skip.Kind != NotApplicable) {
			gaps = append(gaps, n.Verdict)
		}
	}
	if c.Objects.Has(ObjectIncomplete) {
		gaps = append(gaps, Inconclusive)
	}
	return gaps
}

// uncovered returns a verdict of the claim's that the waiver does not excuse, or "".
func (w Waiver) uncovered(c Claim) Verdict {
	for _, verdict := range c.gaps() {
		if len(w.Covers) > 0 && !slices.Contains(w.Covers, verdict) {
			return verdict
		}
	}
	return ""
}

func (w Waiver) covered() string {
	var words []string
	for _, verdict := range w.Covers {
		words = append(words, string(verdict))
	}
	return strings.Join(words, " or ")
}

func (r *Report) spellOutWaivers() {
	for i, w := range r.Waivers {
		if len(w.Covers) == 0 {
			r.Waivers[i].Covers = []Verdict{Refuted}
		}
	}
}

// WaiverOf returns the waiver that names a claim, or nil.
func (r *Report) WaiverOf(id string) *Waiver {
	if at := slices.IndexFunc(r.Waivers, func(w Waiver) bool { return w.Claim == id }); at >= 0 {
		return &r.Waivers[at]
	}
	return nil
}

// applyWaivers sets each waiver's state and each claim's mark, and reports whether any was otherwise.
func (r *Report) applyWaivers() (changed bool) {
	applied := map[string]bool{}
	for i, w := range r.Waivers {
		state := r.stateOf(w)
		r.Waivers[i].State, changed = state, changed || state != w.State
		applied[w.Claim] = applied[w.Claim] || state == Applied
	}
	for i, c := range r.Claims {
		r.Claims[i].Waived, changed = applied[c.ID], changed || applied[c.ID] != c.Waived
	}
	return changed
}

func (r *Report) checkWaivers() error {
	if r.applyWaivers() {
		return errors.New("the claims recorded as waived do not follow from the waivers, the verdicts and the date")
	}
	return nil
}

func (r *Report) waiverCaveat(w Waiver) string {
	switch c := r.claim(w.Claim); {
	case w.State == Applied:
		return fmt.Sprintf("%s is not proven, and is waived until %s by %s: %s", w.Claim, w.Expires, w.Owner, w.Reason)
	case w.State == Expired:
		return fmt.Sprintf("The waiver of %s by %s expired after %s, and excuses nothing.", w.Claim, w.Owner, w.Expires)
	case slices.Contains(r.Target.NotSelected, w.Claim):
		return fmt.Sprintf("The waiver of %s is unused: that claim was not selected.", w.Claim)
	case c != nil && w.uncovered(*c) != "":
		return fmt.Sprintf("The waiver of %s excuses nothing: it covers the verdict %s, and not %s.",
			w.Claim, w.covered(), w.uncovered(*c))
	case c != nil:
		return fmt.Sprintf("The waiver of %s is unused: that claim needs no waiver.", w.Claim)
	default:
		return fmt.Sprintf("The waiver of %s is unused: there is no such claim in this run.", w.Claim)
	}
}
