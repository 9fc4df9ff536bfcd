package checkpolicy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/run/runner"
	"github.com/haruspex/haruspex/internal/run/worker"
	"github.com/haruspex/haruspex/internal/session"
	"github.com/haruspex/haruspex/internal/target/provision"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// Reach makes sure that the old cluster answers, before any slow work.
func (c *Check) Reach(ctx context.Context) error {
	if c.old == nil {
		return nil
	}
	if err := c.old.typed.Discovery().RESTClient().Get().AbsPath("/api").Do(ctx).Error(); err != nil {
		return fmt.Errorf("the cluster of --against-kubeconfig does not answer: %w", err)
	}
	return nil
}

// Experiment returns the check in the form that the runner takes. It prints what it sees to display.
func (c *Check) Experiment(display *progress.Display) runner.Experiment {
	return func(ctx context.Context, draft *runner.Draft, site *provision.Site, run session.Session) error {
		// Namespaces and parameters keep the user's names, so two checks cannot share a cluster.
		unlock, err := site.Cluster.Lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		ours, err := connectOurs(run.Kubeconfig)
		if err != nil {
			return err
		}
		b := &bench{server: ours, Check: c, runID: run.RunID}
		defer func() { draft.NoteLeftovers(b.tearDown(ctx)) }()
		task := display.Start(fmt.Sprintf("check %d policies on %d inputs", len(c.policies), len(c.inputs)))
		defer task.End()
		return b.observe(ctx, draft, printer{draft.Printer()})
	}
}

func (b *bench) observe(ctx context.Context, draft *runner.Draft, out printer) error {
	started := time.Now()
	journeys, control, err := b.travel(ctx)
	if err != nil {
		return b.filter.Error(err)
	}
	admissions := b.admissions(ctx, journeys)
	uses, certain := b.uses(journeys)
	var again, expected, old []comparison
	var oldErr error
	for _, j := range journeys {
		if j.mutated.object != nil {
			again = append(again, b.comparedAgain(j))
		}
		if b.expecting {
			expected = append(expected, b.comparedWith(j, j.expected))
		}
		if j.oldErr != nil {
			oldErr = cmp.Or(oldErr, j.Errorf("the old cluster did not judge it: %w", j.oldErr))
		} else if b.old != nil {
			old = append(old, b.comparedWith(j, j.old))
		}
	}
	out.admissions(admissions)
	if certain {
		out.unmatched(uses[:len(b.policies)])
	}
	out.comparisons("not idempotent", "- once, + twice", again)
	out.comparisons("not expected", "- expected, + got", expected)
	out.comparisons("not the same", "- old cluster, + policies", old)

	record := func(id string, observation worker.Observation) {
		draft.Record(catalog.FindClaim(id), observation, started)
	}
	against := func(want result) []comparison {
		return []comparison{b.compared(control.journey, want, control.drifted)}
	}
	record(inputsAdmitted.ID, worker.Observed(admissions, []admission{{
		Input: control.Title(), Source: control.Source,
		Admitted: control.refused.object != nil, Refusal: control.refusal(),
	}}))
	if certain {
		record(policiesMatch.ID, worker.Observed(uses[:len(b.policies)], uses[len(b.policies):]))
	} else {
		record(policiesMatch.ID,
			worker.Observation{Failure: "an input was refused, which hides the policies that matched it"})
	}
	record(idempotent.ID,
		worker.Observed(again, []comparison{b.compared(control.journey, control.drifted, control.driftedAgain)}))
	if b.expecting {
		record(asExpected.ID, worker.Observed(expected, against(control.expected)))
	}
	// One input that differs refutes the claim, even if another could not be compared.
	if differs := slices.ContainsFunc(old, func(c comparison) bool { return !c.agrees() }); oldErr != nil && !differs {
		record(sameAsOld.ID, worker.Observation{Failure: oldErr.Error()})
	} else if b.old != nil {
		record(sameAsOld.ID, worker.Observed(old, against(control.old)))
	}
	return nil
}
