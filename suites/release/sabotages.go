package release

import (
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/testbed/fault"
)

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "watch-list-gate-off",
	Description: "The API server is restarted with the feature gate WatchList off.",
	Apply:       fault.TurnOffWatchList,
	Refutes:     []string{featureStages.ID},
	Disturbs:    "^chaos/",
})
