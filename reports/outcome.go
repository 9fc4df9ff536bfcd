package reports

// Outcome is a verdict as people are shown it: the verdict itself, or a finding about a hazard.
type Outcome string

// The findings.
const (
	HazardPresent Outcome = "hazard present"
	HazardAbsent  Outcome = "hazard absent"
)

var outcomes = []Outcome{
	Outcome(Proven), Outcome(Refuted), Outcome(Inconclusive), Outcome(Skipped), HazardPresent, HazardAbsent,
}

// Outcome is what to show in place of the verdict.
func (c Claim) Outcome() Outcome { return c.OutcomeOf(c.Verdict) }

// OutcomeOf is Outcome for the verdict of one of the claim's nodes.
func (c Claim) OutcomeOf(verdict Verdict) Outcome {
	switch {
	case c.Hazard && verdict == Proven:
		return HazardPresent
	case c.Hazard && verdict == Refuted:
		return HazardAbsent
	default:
		return Outcome(verdict)
	}
}

// IsGood reports whether the claim is proven, or its hazard is absent.
func (o Outcome) IsGood() bool { return o == Outcome(Proven) || o == HazardAbsent }

// IsBad reports whether the claim is refuted, or its hazard is present.
func (o Outcome) IsBad() bool { return o == Outcome(Refuted) || o == HazardPresent }

// IsFinding reports whether a hazard was found to be present or absent.
func (o Outcome) IsFinding() bool { return o == HazardPresent || o == HazardAbsent }

// IsOpen reports whether the claim is neither proven nor a finding.
func (o Outcome) IsOpen() bool { return o != Outcome(Proven) && !o.IsFinding() }

// Advice is the remedy if there is something to remedy, or "".
func (c Claim) Advice() string {
	if !c.Outcome().IsBad() {
		return ""
	}
	return c.Remedy
}
