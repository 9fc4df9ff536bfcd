package admission

import (
	"context"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/policy"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "rival-webhook",
	Description: "A webhook, which runs after the policies, undoes what they did to pods.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.StartWebhook(ctx, l).Register(ctx, probe.UndoPolicies, policy.InRun(), l.Namespace)
	},
	Refutes: []string{sidecarInjected.ID, defaultLimits.ID, applyConfiguration.ID, parameters.ID, duplicateEnvIsMutated.ID},
	// The controls of these need a mutation that works.
	Obscures: []string{
		matchConditions.ID, reinvocation.ID, failurePolicy.ID,
		unboundPolicyDoesNothing.ID, firstContainerDefaultIsUnsafe.ID, emptyListIsDropped.ID,
	},
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "webhook-left-behind",
	Description: "The old sidecar webhook is still called for every pod after the migration.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.StartWebhook(ctx, l).Register(ctx, probe.InjectSidecar, policy.InRun(), l.Namespace)
	},
	// Its control webhook finds a sidecar there already, or is first and differs; the trial's call is counted either way.
	Refutes: []string{matchesWebhook.ID},
})
