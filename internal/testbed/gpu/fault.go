package gpu

import (
	"context"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/session"
)

// ToFault is the need of cuda.Fault, which reaches everything on a card that does not contain it. Put it after Needs.
// A Consent would be asked of a cluster that has no GPU too.
var ToFault = need.Need{Name: "gpu-fault", Check: func(ctx context.Context, _ need.Cluster) (*need.Missing, error) {
	if terms := session.From(ctx).Existing; terms == nil || terms.Disruptive {
		return nil, nil
	}
	return &need.Missing{Finding: "the claim makes a CUDA kernel fault", Supply: "give --allow disruptive"}, nil
}}
