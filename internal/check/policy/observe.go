package policy

import (
	"context"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/check"
)

// harness is Haruspex's cluster while an experiment has it.
type harness struct {
	*server
	*experiment
	runID string
	// undos remove the prerequisites, in reverse order.
	undos []func(context.Context) error
}

// Observe installs the policies, sends every input, prints what happened to it and records the claims.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	// Namespaces and parameters keep the user's names, so two checks cannot share a cluster.
	unlock, err := run.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	cluster, err := run.Cluster()
	if err != nil {
		return err
	}
	h := &harness{server: &server{cluster}, experiment: e, runID: run.ID()}
	defer func() { run.NoteLeftovers(h.tearDown(ctx)) }()
	end := run.Start(fmt.Sprintf("check %d policies on %d inputs", len(e.policies), len(e.inputs)))
	defer end()

	samples, control, err := h.sendAll(ctx)
	if err != nil {
		return e.filter.Error(err)
	}
	found := h.findings(ctx, samples)
	printFindings(run, found)
	e.record(run, found, control)
	return nil
}

// record pairs each claim's trial with its control.
func (e *experiment) record(run check.Run, found findings, control controlSample) {
	run.Record(inputsAdmitted.ID, check.Observed(found.admissions, []admission{control.admission()}))

	if found.usesKnown {
		run.Record(policiesMatch.ID, check.Observed(found.uses, []policyUse{found.controlUse}))
	} else {
		run.Record(policiesMatch.ID, check.Inconclusive("an input was refused, which hides the policies that matched it"))
	}

	controlArm := func(want, got result) []comparison { return []comparison{e.compare(control.sample, want, got)} }
	run.Record(idempotent.ID, check.Observed(found.again, controlArm(control.drifted, control.driftedAgain)))

	if e.hasExpected {
		run.Record(asExpected.ID, check.Observed(found.expected, controlArm(control.expected, control.drifted)))
	}
	if e.old == nil {
		return
	}
	// One input that differs refutes the claim, even if another could not be compared.
	differs := slices.ContainsFunc(found.old, func(c comparison) bool { return !c.agrees() })
	if found.oldErr != nil && !differs {
		run.Record(sameAsOld.ID, check.Inconclusive(found.oldErr.Error()))
	} else {
		run.Record(sameAsOld.ID, check.Observed(found.old, controlArm(control.old, control.drifted)))
	}
}

func (*experiment) NeedsNodes() bool { return false }
