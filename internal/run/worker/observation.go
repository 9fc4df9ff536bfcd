package worker

import (
	"encoding/json"
	"time"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/testbed/fault"
	"github.com/haruspex/haruspex/internal/timescale"
	"github.com/haruspex/haruspex/reports"
)

// Observation is what became of one attempt at a claim.
type Observation struct {
	// Failure, if set, outweighs everything else.
	Failure  string        `json:"failure,omitempty"`
	Skip     *reports.Skip `json:"skip,omitempty"`
	Finding  string        `json:"finding,omitempty"` // why the claim was skipped
	Evidence []byte        `json:"evidence,omitempty"`
	Nodes    []string      `json:"nodes,omitempty"`
	Events   []string      `json:"events,omitempty"`
	// Cause, Debug and Namespaces are set for a claim that has failed.
	Cause      string   `json:"cause,omitempty"`
	Debug      string   `json:"debug,omitempty"`
	Namespaces []string `json:"namespaces,omitempty"`
	// Paused is set if the worker keeps the claim's objects until it is released.
	Paused bool `json:"paused,omitempty"`
	// PausedFor is set by the runner. It is no part of the claim's time.
	PausedFor time.Duration `json:"-"`
	// Exposure is to the fault of --under.
	fault.Exposure
	// CleanupError is a failure that came after the observation was complete.
	CleanupError string `json:"cleanupError,omitempty"`
}

// Observed is the observation of a check command that has both arms already.
func Observed[E any](trial, control E) Observation {
	evidence, err := json.MarshalIndent(claim.Arms[E]{Trial: trial, Control: control}, "", "  ")
	if err != nil {
		return Observation{Failure: "recording the evidence: " + err.Error()}
	}
	return Observation{Evidence: append(evidence, '\n')}
}

// FilterMessages passes all the free text of an observation through show. The evidence stays as it is.
func (o *Observation) FilterMessages(show func(string) string) {
	o.Failure, o.Finding, o.CleanupError = show(o.Failure), show(o.Finding), show(o.CleanupError)
	for i, event := range o.Events {
		o.Events[i] = show(event)
	}
}

// Judge returns the claim's entry in the report.
func (o Observation) Judge(c *catalog.Claim) reports.Claim {
	var entry reports.Claim
	switch {
	case o.Failure != "":
		entry = inconclusive(c, o.Failure)
	case o.Skip != nil:
		entry = c.Entry(catalog.Judgement{Verdict: reports.Skipped, Reason: o.Finding})
		entry.Skip = o.Skip
	case o.Evidence == nil:
		entry = inconclusive(c, "nothing was observed")
	default:
		entry = o.judgeEvidence(c)
	}
	entry.CleanupError = o.CleanupError
	if entry.Verdict != reports.Proven {
		entry.Events = o.Events
	}
	if entry.HasFailed() {
		entry.Cause = o.Cause
		if o.Debug != "" {
			entry.Debug = reports.DebugPath(c.ID)
		}
	}
	return entry
}

// judgeEvidence leaves the evidence out if it overrules the claim's own judge, since `verify` would not.
func (o Observation) judgeEvidence(c *catalog.Claim) reports.Claim {
	entry := c.Entry(c.Judge(o.Evidence))
	switch {
	case entry.Verdict == reports.Refuted && c.Timed && timescale.Factor() > 1:
		return inconclusive(c, "the claim states a time, and --timeout-scale says that this host is slow; "+entry.Reason)
	case o.Missed != "" && !entry.Outcome().IsOpen():
		entry = inconclusive(c, "the trial was not under the fault: "+o.Missed)
	default:
		entry.Evidence = reports.EvidencePath(c.ID)
	}
	entry.Fault = o.Fault
	return entry
}

func inconclusive(c *catalog.Claim, reason string) reports.Claim {
	return c.Entry(catalog.Judgement{Verdict: reports.Inconclusive, Reason: reason})
}
