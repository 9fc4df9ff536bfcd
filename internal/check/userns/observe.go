package userns

import (
	"context"
	"fmt"
	"slices"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/target"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func (e *experiment) Size() target.Size {
	if e.startsPods {
		return target.Nodes
	}
	return target.APIServerOnly
}

// Observe sends a dry run of each workload and inspects it. With --run, it then starts them.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	cluster, err := e.clusterForDryRuns(run)
	if err != nil {
		return err
	}
	end := run.Start(fmt.Sprintf("send dry runs of %d workloads", len(e.workloads)))
	assessments := e.assessAll(ctx, cluster)
	rejectedControl := controlArm(e.ask(ctx, cluster, e.controlForDryRun(assessments)).findings)
	end()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	e.printAll(run, assessments)
	trial := slices.Concat(assessments, e.unread)
	inspectedControl := controlArm(e.inspect(e.controlForInspection()))
	run.Record(admitted.ID, check.Observed(trial, rejectedControl))
	run.Record(fit.ID, check.Observed(trial, inspectedControl))
	run.Record(unweakened.ID, check.Observed(trial, inspectedControl))
	if e.startsPods {
		e.startAll(ctx, run, assessments)
	}
	for _, unused := range e.excuses.unused() {
		run.Labelled(progress.Yellow, "note", unused.flag()+" has no effect: nothing unknown has that name")
	}
	return nil
}

func (e *experiment) printAll(out check.Printer, assessments []assessment) {
	for i, a := range assessments {
		printAssessment(out, a)
		printPatch(out, a, e.workloads[i])
	}
	for _, a := range e.unread {
		printAssessment(out, a)
	}
	if e.live {
		printSummary(out, assessments, e.unread)
	}
}

func (e *experiment) clusterForDryRuns(run check.Run) (*check.Cluster, error) {
	if e.source != nil {
		return e.source, nil
	}
	return run.Cluster()
}
