package egress

import (
	"context"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Claims leaves out that workloads are restricted once the user says, or is about to say, what they may reach.
func (e *experiment) Claims() []*catalog.Claim {
	ids := []string{followsRules.ID}
	if e.expected != nil {
		ids = append(ids, asExpected.ID)
	} else if e.writeExpect == "" {
		ids = append(ids, isRestricted.ID)
	}
	claims := check.Claims(append(ids, noMistakes.ID)...)
	if e.usesDefaultPolicy {
		withController := *claims[0]
		withController.Needs = append(slices.Clone(withController.Needs), need.AgentSandbox)
		claims[0] = &withController
	}
	return claims
}

func (*experiment) Size() target.Size { return target.Nodes }

// Observe has a worker try the flows, and prints the matrix. All the claims judge that one observation.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	if err := run.AddOnError(need.AgentSandbox); err != nil {
		return fmt.Errorf("agent-sandbox could not be installed: %w", err)
	}
	unlock, err := run.Lock(ctx) // two sweeps at once could fill the policy agent's queue
	if err != nil {
		return err
	}
	defer unlock()
	end := run.Start(fmt.Sprintf("try %d flows with %d test pods", len(e.flows), len(e.plan.Pods)))
	observation := run.InWorker(ctx, followsRules.ID, e.plan)
	end()
	raw, isObserved := check.ArmsOf[matrixEvidence](observation)
	var found outcome
	if isObserved {
		found = e.conclude(raw)
	}
	if found.matrix.Matrix != nil {
		printMatrix(run, found.matrix.Matrix)
	}
	for _, c := range e.Claims() {
		if isObserved {
			observation.Evidence = found.observationOf(c.ID).Evidence
		}
		run.Record(c.ID, observation)
	}
	if e.writeExpect == "" {
		return nil
	}
	if found.matrix.Matrix == nil || len(found.matrix.Disagreements) > 0 {
		run.Labelled(progress.Yellow, "note", "--write-expect wrote nothing, since there is no matrix to rely on")
		return nil
	}
	if err := e.writeExpectFile(); err != nil {
		return fmt.Errorf("--write-expect: %w", err)
	}
	run.Labelled(progress.Gray, "wrote", "the matrix, for --expect "+e.writeExpect)
	return nil
}

// outcome is the control, and the trial of each claim. Those are empty if the control failed.
type outcome struct {
	control     arm
	matrix      matrixEvidence
	restriction restrictionEvidence
	expected    expectedEvidence
	mistakes    mistakeEvidence
}

// conclude turns what arrived into evidence.
func (e *experiment) conclude(raw claim.Arms[matrixEvidence]) outcome {
	o := outcome{control: e.armOf(raw.Control.Arrivals)}
	if at := slices.Index(raw.Control.Arrivals, false); at >= 0 {
		o.control.Missed = e.describeAttempt(at)
	}
	if len(raw.Trial.Arrivals) != len(e.plan.Attempts) {
		return o
	}
	for _, f := range e.flows {
		for _, s := range f.samples {
			if raw.Trial.Arrivals[s.attempt] {
				f.open = f.open.Plus(s.ports)
			}
		}
	}
	trial := e.armOf(raw.Trial.Arrivals)
	trial.Enforcement = raw.Trial.Enforcement
	o.matrix = e.matrixEvidence(trial)
	o.restriction = restrictionEvidence{trial, e.restrictions(), e.missingPolicy()}
	o.mistakes = mistakeEvidence{trial, o.matrix.Workloads, e.mistakes()}
	if e.expected != nil {
		o.expected = expectedEvidence{trial, e.compare(), e.missingPolicy()}
	}
	return o
}

func (e *experiment) armOf(arrivals []bool) arm {
	arrived := slices.DeleteFunc(slices.Clone(arrivals), func(got bool) bool { return !got })
	return arm{Attempts: len(e.plan.Attempts), Arrived: len(arrived)}
}

func (e *experiment) describeAttempt(index int) string {
	for _, f := range e.flows {
		if slices.ContainsFunc(f.samples, func(s sample) bool { return s.attempt == index }) {
			a := e.plan.Attempts[index]
			return fmt.Sprintf("%d/%s from %s to %s", a.Port, a.Protocol, f.from.object().Name, f.to.object().Name)
		}
	}
	return ""
}

func (o outcome) observationOf(claimID string) check.Observation {
	switch claimID {
	case isRestricted.ID:
		return check.Observed(o.restriction, restrictionEvidence{arm: o.control})
	case asExpected.ID:
		return check.Observed(o.expected, expectedEvidence{arm: o.control})
	case noMistakes.ID:
		return check.Observed(o.mistakes, mistakeEvidence{arm: o.control})
	default:
		return check.Observed(o.matrix, matrixEvidence{arm: o.control})
	}
}
