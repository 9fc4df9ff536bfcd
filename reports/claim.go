package reports

import "path"

// Verdict is what became of a claim. The zero value is none of the four.
type Verdict string

// The verdicts.
const (
	Proven       Verdict = "proven"
	Refuted      Verdict = "refuted"
	Inconclusive Verdict = "inconclusive"
	Skipped      Verdict = "skipped"
)

// AsStated is the reason of a proven claim that has nothing to add to its statement.
const AsStated = "the trial held, and the control gave the other answer"

// Level says whether a claim decides the exit status.
type Level string

// The levels.
const (
	Required Level = "required"
	Advisory Level = "advisory"
)

// Fidelity says how much of what a claim is about was the real thing.
type Fidelity string

// The fidelities.
const (
	// Real means that the cluster's own components were tried.
	Real Fidelity = "real"
	// Emulated means that a substitute replaced the component that the claim is about.
	Emulated Fidelity = "emulated"
	// Reference means that a throwaway component was tried, which says nothing of the cluster's own.
	Reference Fidelity = "reference"
)

var (
	verdicts   = []Verdict{Proven, Refuted, Inconclusive, Skipped}
	fidelities = []Fidelity{Real, Emulated, Reference}
)

// SkipKind says whether a skip leaves a gap in the run.
type SkipKind string

// The kinds of skip.
const (
	// NotApplicable means that the Kubernetes version lacks the feature, or optional hardware is absent.
	NotApplicable SkipKind = "not-applicable"
	// NotChecked is every other skip. On a required claim it makes the run incomplete.
	NotChecked SkipKind = "not-checked"
)

// Skip names the need that was missing and how to supply it.
type Skip struct {
	Kind   SkipKind `json:"kind"`
	Need   string   `json:"need"`
	Supply string   `json:"supply"`
}

// Fault is one that was injected. Its times are seconds on the claim's own clock.
type Fault struct {
	Name     string `json:"name"`
	Injector string `json:"injector"`
	Target   string `json:"target"`
	// Landed and Recovered say what showed that.
	Landed      string  `json:"landed"`
	Recovered   string  `json:"recovered"`
	StruckAt    float64 `json:"struckAt"`
	LandedAt    float64 `json:"landedAt"`
	UndoneAt    float64 `json:"undoneAt"`
	RecoveredAt float64 `json:"recoveredAt"`
	// TrialFrom and TrialUntil are when the claim's trial ran, in a run with --under.
	TrialFrom  float64 `json:"trialFrom,omitempty"`
	TrialUntil float64 `json:"trialUntil,omitempty"`
}

// LandedAndHealed reports whether both were shown.
func (f Fault) LandedAndHealed() bool { return f.Landed != "" && f.Recovered != "" }

// Method says in words what each arm does.
type Method struct {
	Trial   string `json:"trial"`
	Control string `json:"control"`
}

// Claim is one claim's entry in a report.
type Claim struct {
	ID        string   `json:"id"`
	Revision  int      `json:"revision"`
	Statement string   `json:"statement"`
	Level     Level    `json:"level"`
	Verdict   Verdict  `json:"verdict"`
	Fidelity  Fidelity `json:"fidelity"`
	// Hazard is set if the statement describes a hazard, so that proven means that it is present.
	Hazard bool `json:"hazard,omitempty"`
	// Waived is set if a waiver keeps this verdict from deciding the result.
	Waived bool    `json:"waived,omitempty"`
	Method *Method `json:"method,omitempty"`
	// Reason says what was seen.
	Reason string `json:"reason"`
	// Expected says what should have been seen, when the claim is refuted or inconclusive.
	Expected string `json:"expected,omitempty"`
	Remedy   string `json:"remedy,omitempty"`
	Skip     *Skip  `json:"skip,omitempty"`
	// Fault is what the claim was observed under, in a run with --under.
	Fault *Fault `json:"fault,omitempty"`
	// Nodes is set in a run with --each-node. The rest of the entry is then that of the worst of them.
	Nodes []NodeVerdict `json:"nodes,omitempty"`
	// Objects are what a check found of each of the user's objects. They follow from the evidence, as the verdict does.
	Objects ObjectResults `json:"objects,omitempty"`
	// Events are the cluster's warnings about the pods of a claim that is not proven.
	Events []string `json:"events,omitempty"`
	// Cause is the likely cause of a failure. It is a guess for people, and Verify does not check it.
	Cause string `json:"cause,omitempty"`
	// Debug is a path inside the report, of the states, events and logs of a failed claim's pods.
	Debug string `json:"debug,omitempty"`
	// CleanupError is set when something that the claim made could not be removed.
	CleanupError    string  `json:"cleanupError,omitempty"`
	DurationSeconds float64 `json:"durationSeconds"`
	// Evidence is a path inside the report. It is empty when nothing was observed.
	Evidence string `json:"evidence,omitempty"`

	// Custom is set for someone's own claim. It is not stored: the binary that runs or verifies the claim sets it.
	Custom bool `json:"-"`
	// NotJudged is set by Verify if it lacks the claim or its revision.
	NotJudged bool `json:"-"`
}

const evidenceDir, nodesDir, debugDir = "evidence", "nodes", "debug"

// EvidencePath is where a claim's evidence lies inside a report.
func EvidencePath(id string) string { return path.Join(evidenceDir, id+".json") }

// DebugPath is where the states, events and logs of a failed claim lie inside a report.
func DebugPath(id string) string { return path.Join(debugDir, id+".txt") }

// HasFailed reports whether the claim was tried, and is refuted or inconclusive. An absent hazard is no failure.
func (c Claim) HasFailed() bool { return c.Outcome().IsOpen() && c.Verdict != Skipped }

// Finding is what a proven claim saw beyond its statement, or "".
func (c Claim) Finding() string {
	if c.Verdict != Proven || c.Reason == AsStated {
		return ""
	}
	return c.Reason
}

// Qualifiers are the words that must show wherever the verdict shows.
func (c Claim) Qualifiers() []string {
	var words []string
	if c.Level != Required {
		words = append(words, string(c.Level))
	}
	if c.Fidelity != Real {
		words = append(words, string(c.Fidelity))
	}
	if c.Skip != nil {
		words = append(words, string(c.Skip.Kind))
	}
	if c.Waived {
		words = append(words, "waived")
	}
	return words
}

// testName carries the fidelity into formats that have only a name for it.
func (c Claim) testName() string {
	if c.Fidelity == Real {
		return c.ID
	}
	return c.ID + " [" + string(c.Fidelity) + "]"
}
