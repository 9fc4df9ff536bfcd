package aiconformance

import (
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/report/standing"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/reports"
)

// Outcome is what a report shows of a requirement.
type Outcome string

// The outcomes. Only a verdict on the cluster's own components counts towards one.
const (
	Shown       Outcome = "shown"
	PartlyShown Outcome = "partly shown"
	NotShown    Outcome = "not shown"
	Refuted     Outcome = "refuted"
)

// Answer is a requirement's outcome, and what it rests on.
type Answer struct {
	ID, Level string
	Outcome   Outcome
	// Status is what the submission says. Replaced is what the product file said, if that was something else.
	Status, Replaced string
	// Gaps say of each claim that is no proof why it is not.
	Gaps []string

	proofs, observed []reports.Claim
}

// IsMust reports whether CNCF demands it.
func (a Answer) IsMust() bool { return a.Level == "MUST" || slices.Contains(alwaysRequired, a.ID) }

func answer(report *reports.Report, r requirement) Answer {
	a := Answer{ID: r.ID, Level: r.Level, Outcome: NotShown}
	ids := claimsOf[r.ID]
	if len(ids) == 0 {
		a.Gaps = []string{"Haruspex has no experiment for it"}
	}
	refuted := false
	for _, id := range ids {
		at := slices.IndexFunc(report.Claims, func(c reports.Claim) bool { return c.ID == id && !c.Custom })
		if at < 0 {
			a.Gaps = append(a.Gaps, id+" was not run")
			continue
		}
		c := report.Claims[at]
		if c.Evidence != "" {
			a.observed = append(a.observed, c)
		}
		refuted = refuted || c.Verdict == reports.Refuted && c.Fidelity == reports.Real
		if gap := gapOf(c, report.StandingOf(c)); gap != "" {
			a.Gaps = append(a.Gaps, id+" "+gap)
		} else {
			a.proofs = append(a.proofs, c)
		}
	}
	switch {
	case refuted:
		a.Outcome = Refuted
	case len(a.Gaps) == 0:
		a.Outcome = Shown
	case len(a.proofs) > 0:
		a.Outcome = PartlyShown
	}
	if a.Status = a.status(r); r.Status != a.Status {
		a.Replaced = r.Status
	}
	return a
}

// gapOf is empty for what promises and controls count as a full proof too.
func gapOf(c reports.Claim, s standing.Standing) string {
	switch {
	case s.IsProof():
		return ""
	case c.Verdict == reports.Skipped || c.Verdict == reports.Inconclusive:
		return fmt.Sprintf("is %s: %s", c.Verdict, plaintext.Line(c.Reason))
	case c.Fidelity == reports.Emulated:
		return fmt.Sprintf("is %s only with Haruspex's emulation", c.Verdict)
	case c.Fidelity != reports.Real:
		return fmt.Sprintf("is %s only on a component that the run started", c.Verdict)
	case c.Verdict != reports.Proven:
		return fmt.Sprintf("is %s: %s", c.Verdict, plaintext.Line(c.Reason))
	case c.NotJudged:
		return "has a revision that this release cannot judge again"
	default:
		return "is only " + s.String()
	}
}

// status is never better than the outcome. CNCF has no word for "not shown", and lets only a SHOULD go unanswered.
func (a Answer) status(r requirement) string {
	switch {
	case a.Outcome == Shown:
		return implemented
	case a.Outcome == PartlyShown:
		return partiallyImplemented
	case a.Outcome == Refuted:
		return notImplemented
	case r.Status == notApplicable:
		return notApplicable
	case a.IsMust() || r.Status != "" || len(r.Evidence)+len(a.observed) > 0:
		return notImplemented
	default:
		return ""
	}
}
