// Package dra holds the claims about Dynamic Resource Allocation.
// The scheduler that places their pods is always the cluster's own.
package dra

import (
	"context"
	"slices"

	resourceapi "k8s.io/api/resource/v1"

	"github.com/haruspex/haruspex/framework/claim"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
)

var (
	route = gpu.ThroughDRA
	small = gpu.Share{MiB: 2048}
)

// outcome is what became of a pod with one ResourceClaim.
type outcome struct {
	Placement gpu.Placement `json:"placement"`
	// Request, Driver, Device and ConsumedMiB are from the claim's allocation.
	Request     string        `json:"request,omitempty"`
	Driver      string        `json:"driver,omitempty"`
	Device      string        `json:"device,omitempty"`
	ConsumedMiB int64         `json:"consumedMiB,omitempty"`
	Seen        cuda.Sighting `json:"seen"`
}

type outcomes struct {
	Card gpu.Card  `json:"card"`
	Pods []outcome `json:"pods"`
}

func emulated(trial outcomes) bool { return trial.Card.IsEmulated() }

func outcomeOf(ctx context.Context, t *gpu.Tenant) outcome {
	o := outcome{Placement: t.Placement(ctx, gpu.Unallocatable)}
	if !o.Placement.Scheduled {
		return o
	}
	o.Seen = t.Main().Inspect(ctx)
	for _, result := range t.Allocated(ctx) {
		memory := result.ConsumedCapacity["memory"]
		o.Request, o.Driver, o.Device, o.ConsumedMiB = result.Request, result.Driver, result.Device, memory.Value()>>20
	}
	return o
}

func arms(b *gpu.Bench, trial, control []outcome) claim.Arms[outcomes] {
	return claim.Arms[outcomes]{Trial: outcomes{b.Card, trial}, Control: outcomes{b.Card, control}}
}

func exactly(request *resourceapi.ExactDeviceRequest) resourceapi.DeviceRequest {
	return resourceapi.DeviceRequest{Name: "device", Exactly: request}
}

var (
	stayPending = Decide("the pod to stay Pending for lack of a device", func(o outcome) (bool, error) {
		return o.Placement.HeldFor(gpu.Unallocatable)
	})
	allGetTheCard = Show("every pod to run on the GPU", func(o outcomes) bool {
		return len(o.Pods) > 0 &&
			!slices.ContainsFunc(o.Pods, func(p outcome) bool { return !p.Placement.Scheduled || !o.Card.Shows(p.Seen) })
	})
)
