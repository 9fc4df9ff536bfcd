package egress

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/check"
)

// Observe has a worker try the matrix, and prints it. Both claims judge that one observation.
func (e *experiment) Observe(ctx context.Context, run check.Run) error {
	if err := run.AddOnError(need.AgentSandbox); err != nil {
		return fmt.Errorf("agent-sandbox could not be installed: %w", err)
	}
	end := run.Start("test what " + e.plan.Workload.Name + " reaches")
	observation := run.InWorker(ctx, followsRules.ID, e.plan)
	end()
	if arms, ok := check.ArmsOf[evidence](observation); ok {
		printEvidence(run, arms.Trial)
	}
	run.Record(followsRules.ID, observation)
	run.Record(isRestricted.ID, observation)
	return nil
}
