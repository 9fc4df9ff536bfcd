package userns

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/internal/check"
)

// Observe sends a dry run of each workload and inspects it. With --run, it then starts them.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	cluster, err := e.clusterForDryRuns(run)
	if err != nil {
		return err
	}
	end := run.Start(fmt.Sprintf("send dry runs of %d workloads", len(e.workloads)))
	assessments := e.assessAll(ctx, cluster)
	rejectedControl := e.assess(ctx, cluster, e.controlForDryRun())
	end()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	for i, a := range assessments {
		printAssessment(run, a, e.workloads[i])
	}
	inspectedControl := assessment{Workload: controlTitle, Findings: e.inspect("", e.controlForInspection())}
	run.Record(admitted.ID, check.Observed(assessments, []assessment{rejectedControl}))
	run.Record(fit.ID, check.Observed(assessments, []assessment{inspectedControl}))
	run.Record(unweakened.ID, check.Observed(assessments, []assessment{inspectedControl}))
	if e.startsPods {
		e.startAll(ctx, run, assessments)
	}
	return nil
}

func (e *experiment) clusterForDryRuns(run check.Run) (*check.Cluster, error) {
	if e.source != nil {
		return e.source, nil
	}
	return run.Cluster()
}

func (e *experiment) NeedsNodes() bool { return e.startsPods }
