package reports

import (
	"cmp"
	"slices"
)

// Severity orders findings. The worst is the lowest.
type Severity int

const (
	failsTheRun Severity = iota
	inconclusiveAndNeeded
	skippedAndNeeded
	refutedAndExcused
	hazardPresent
	inconclusiveAndExcused
	skippedAndExcused
	notApplicable
)

// SeverityOf ranks a claim that is not proven, or whose hazard is present.
func (r *Report) SeverityOf(c Claim) Severity {
	switch result := r.ResultOf(c); {
	case result == Failed:
		return failsTheRun
	case result == Incomplete && c.Verdict == Inconclusive:
		return inconclusiveAndNeeded
	case result == Incomplete:
		return skippedAndNeeded
	case c.Outcome() == HazardPresent:
		return hazardPresent
	case c.Verdict == Refuted:
		return refutedAndExcused
	case c.Verdict == Inconclusive:
		return inconclusiveAndExcused
	case c.Skip != nil && c.Skip.Kind == NotApplicable:
		return notApplicable
	default:
		return skippedAndExcused
	}
}

// Finding is a claim that is not proven, or whose hazard is present.
type Finding struct {
	Claim
	Severity Severity
}

// Compare puts the worst first, and the cluster's own components before substitutes.
func (f Finding) Compare(other Finding) int {
	return cmp.Or(
		cmp.Compare(f.Severity, other.Severity),
		cmp.Compare(slices.Index(fidelities, f.Fidelity), slices.Index(fidelities, other.Fidelity)),
		cmp.Compare(f.ID, other.ID),
	)
}

// Findings has the worst first.
func (r *Report) Findings() (findings []Finding) {
	for _, c := range r.Claims {
		if !c.Outcome().IsGood() {
			findings = append(findings, Finding{Claim: c, Severity: r.SeverityOf(c)})
		}
	}
	slices.SortFunc(findings, Finding.Compare)
	return findings
}

// Problem says in one text what is wrong. For a hazard, that is its statement.
func (c Claim) Problem() string {
	if c.Outcome() == HazardPresent {
		return c.Statement
	}
	return c.Reason
}

// NextStep is the remedy, or what it takes to get a verdict. It is "" if there is nothing to do.
func (c Claim) NextStep() string {
	switch {
	case c.Skip != nil:
		return "To supply " + c.Skip.Need + ": " + c.Skip.Supply
	case c.Verdict == Inconclusive:
		return "Fix the cause, and run the claim again."
	default:
		return c.Advice()
	}
}
