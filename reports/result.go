package reports

import (
	"fmt"
	"slices"
	"strings"
)

// Result is the outcome of a whole run.
type Result string

// The results.
const (
	Passed     Result = "passed"
	Failed     Result = "failed"
	Incomplete Result = "incomplete"
)

// ExitStatus is the status of a run that ends with this result.
func (r Result) ExitStatus() int {
	switch r {
	case Passed:
		return 0
	case Failed:
		return 1
	default:
		return 3
	}
}

// Conclude derives the result from the verdicts. A refuted required claim fails
// the run whatever else happened, since nothing found later could undo it.
func (r *Report) Conclude() Result {
	result := Passed
	for _, c := range r.Claims {
		result = result.Or(r.ResultOf(c))
	}
	deciding := slices.DeleteFunc(slices.Clone(r.Claims), func(c Claim) bool { return c.Level == Advisory })
	if len(deciding) == 0 {
		deciding = r.Claims
	}
	shownAny := slices.ContainsFunc(deciding, func(c Claim) bool { return !c.Outcome().IsOpen() })
	if r.Interrupted || r.SetupError != "" || r.Signer.Failure != "" || !shownAny {
		return result.Or(Incomplete)
	}
	return result
}

// Or returns the worse of two results.
func (r Result) Or(other Result) Result {
	if r == Failed || other == Passed {
		return r
	}
	return other
}

// ResultOf is the best result that the run can have with this claim of its own.
func (r *Report) ResultOf(c Claim) Result {
	switch {
	case c.Level == Advisory || !r.leavesGap(c):
		return Passed
	case c.Verdict == Refuted:
		return Failed
	default:
		return Incomplete
	}
}

// leavesGap reports whether a claim is neither proven nor excused.
func (r *Report) leavesGap(c Claim) bool {
	if c.Verdict == Skipped && c.Skip != nil {
		return c.Skip.Kind != NotApplicable && !r.AllowSkips && !c.Waived
	}
	return c.Verdict != Proven && !c.Waived
}

// Caveats are the sentences that must show wherever the result shows.
func (r *Report) Caveats() []string {
	var caveats []string
	add := func(applies bool, text string) {
		if applies {
			caveats = append(caveats, text)
		}
	}
	add(r.Sabotage != "", "The cluster was broken on purpose by the sabotage "+r.Sabotage+".")
	add(r.Under != "", "A claim is proven only if it held during the fault "+r.Under+".")
	add(r.TimeoutScale > 0, fmt.Sprintf("Timeouts were multiplied by %g, for a slow host.", r.TimeoutScale))
	if r.Shard != nil {
		add(true, "This is only shard "+r.Shard.Part+" of the selected claims.")
	}
	add(r.Target.scope() != "", r.Target.scope())
	add(r.Redacted, "Node names and addresses are replaced with placeholders.")
	add(r.Interrupted, "The run was interrupted.")
	add(r.SetupError != "", "Set-up failed: "+r.SetupError)
	add(r.Upstream.caveat() != "", r.Upstream.caveat())
	add(r.AllowSkips, "--allow-skips was given: required claims that were not checked are excused.")
	excluded, values := r.setUpValues("--exclude"), r.setUpValues("--values")
	add(excluded != "", "--exclude left these out of the check: "+excluded+".")
	add(values != "", "Charts were rendered with the values in "+values+".")
	if excused := r.excused(); len(excused) > 0 {
		add(true, excusedCaveat(excused))
	}
	for _, w := range r.Waivers {
		add(true, r.waiverCaveat(w))
	}
	add(r.Signer.Failure != "", r.Signer.FailureCaveat())
	add(r.Signer.MadeForThisRun, "The signing key was made on the spot, so the signature does not show who ran this.")
	add(r.CleanupError != "", "Clean-up failed: "+r.CleanupError)
	for _, c := range r.Claims {
		add(c.CleanupError != "", "The clean-up of "+c.ID+" failed: "+c.CleanupError)
	}
	return caveats
}

// setUpValues lists the values that a flag has in SetUp.
func (r *Report) setUpValues(flag string) string {
	var values []string
	for _, given := range r.SetUp {
		if value, found := strings.CutPrefix(given, flag+"="); found {
			values = append(values, value)
		}
	}
	return strings.Join(values, ", ")
}
