// Package sabotage declares real changes that break a protection, with the claims
// that must notice. `haruspex selftest` applies each on a cluster that Haruspex created.
package sabotage

import (
	"context"
	"fmt"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/catalog"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

// Sabotage is one way to break a cluster.
type Sabotage struct {
	// ID is in lower case with hyphens.
	ID          string
	Description string
	// Apply returns once the change has taken effect. What it creates through the
	// lab stays while the claims run, and should touch only what has the run's label.
	Apply func(ctx context.Context, l *lab.Lab)
	// Refutes lists the claims that must be refuted.
	Refutes []string
	// Obscures lists the claims that must be inconclusive.
	Obscures []string
	// Disturbs, if set, is a regular expression for the ids of claims in other suites that the change reaches too.
	// They may get any verdict. The claims of all remaining suites must stay proven.
	Disturbs string
	// Network, if set, is the only value of --network that it works with.
	Network string
}

// Describe registers a sabotage and returns it. It panics on one that is not whole.
func Describe(s Sabotage) *Sabotage {
	if err := catalog.AddSabotage(catalog.Sabotage(s)); err != nil {
		panic(fmt.Sprintf("the sabotage %q does not register: %v", s.ID, err))
	}
	return &s
}

// Rewriting returns an Apply that silently patches every new object of a resource in the run's namespaces.
// resource is such as "pods" or "deployments.apps", and patch is CEL that gives a list of JSONPatch values.
// An object that the patch does not fit passes unchanged. It takes Kubernetes 1.36.
func Rewriting(resource, patch string) func(context.Context, *lab.Lab) {
	return policy.Rewriting(resource, patch)
}
