package gpu

import (
	"context"

	"github.com/haruspex/haruspex/framework/pod"
)

// AdmitTogether creates a pod for each share, without waiting for the scheduler between them as Admit does.
func (b *Bench) AdmitTogether(ctx context.Context, shares []Share) (tenants []*Tenant) {
	var asking []pod.Option
	for _, share := range shares {
		asking = append(asking, b.Asking(ctx, share))
	}
	for _, option := range asking {
		tenants = append(tenants, b.Tenant(b.lab.Pod(ctx, option)))
	}
	return tenants
}

// Clear deletes all the tenants of a DRA device, and waits until their shares are free.
func (b *Bench) Clear(ctx context.Context, tenants []*Tenant) {
	// Those with no node go first, or the scheduler would give them what the others leave.
	var placed []*Tenant
	for _, t := range tenants {
		if t.Get(ctx).Spec.NodeName == "" {
			t.Delete(ctx)
		} else {
			placed = append(placed, t)
		}
	}
	for _, t := range placed {
		t.Delete(ctx)
	}
	for _, t := range tenants {
		t.Gone(ctx)
	}
	awaitDeallocation(ctx, b.lab, b.namespace)
}
