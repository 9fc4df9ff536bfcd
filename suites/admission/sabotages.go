package admission

import (
	"context"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "rival-webhook",
	Description: "A webhook, which runs after the policies, undoes what they did to pods.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.StartWebhook(ctx, l).Register(ctx, mutator.UndoPolicies, policy.InRun(), l.Namespace)
	},
	Refutes: []string{sidecarInjected.ID, defaultLimits.ID, applyConfiguration.ID, parameters.ID},
	// The controls of these need something that it undoes.
	Obscures: []string{
		matchConditions.ID, reinvocation.ID, failurePolicy.ID, duplicateEnvIsMutated.ID,
		unboundPolicyDoesNothing.ID, firstContainerDefaultIsUnsafe.ID, emptyListIsDropped.ID,
	},
	// It empties the variables, resources and init containers of every pod.
	Disturbs: "^(audit|autoscale|chaos|dra|egress|gateway|gpu|pods|sandbox|streaming|tuning|wasm)/",
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "webhook-left-behind",
	Description: "A webhook that no longer changes anything is still called for every pod.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		policy.StartWebhook(ctx, l).Register(ctx, mutator.ChangeNothing, policy.InRun(), l.Namespace)
	},
	Refutes: []string{matchesWebhook.ID},
})
