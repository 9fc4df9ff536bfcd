package ai

import (
	"context"
	"errors"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/protocol/cuda"
	"github.com/haruspex/haruspex/internal/testbed/gpu"
	"github.com/haruspex/haruspex/suites/internal/serving"
)

// busyRate needs two replicas, at 10 requests a second each.
const busyRate = 16

type scaling struct {
	Card     gpu.Card         `json:"card"`
	Timeline serving.Timeline `json:"timeline"`
	// Replicas are what each running replica saw of GPUs, under load.
	Replicas []cuda.Sighting `json:"replicas,omitempty"`
}

// withGPU puts the GPU probe before the server's container, and has it ask for the GPU.
func withGPU(l *lab.Lab, asking pod.Option) pod.Option {
	return func(p *corev1.Pod) {
		server := p.Spec.Containers[0]
		server.Name = "server"
		p.Spec.Containers = []corev1.Container{l.PodSpec().Spec.Containers[0], server}
		asking(p)
	}
}

func observeScaling(ctx context.Context, l *lab.Lab) claim.Arms[scaling] {
	b := gpu.AnyCard.Open(ctx, l)
	rig, prometheus := serving.NewRig(ctx, l), serving.StartPrometheus(ctx, l)
	url := serving.Deploy(ctx, l, serving.Usual(serving.Trial), 1, withGPU(l, b.AskingEach(ctx, smallShare)))
	unscaled := serving.Arm{URL: serving.Deploy(ctx, l, serving.Usual(serving.Control), 1)}
	rig.AwaitReady(ctx)

	var replicas []cuda.Sighting
	inspect := func(ctx context.Context) {
		for _, p := range inPhase(podsWith(ctx, l, l.Namespace, serving.ModelLabel, serving.Trial), corev1.PodRunning) {
			replicas = append(replicas, b.Tenant(l.Adopt(&p)).Main().Inspect(ctx))
		}
	}
	arms := rig.Run(ctx, prometheus.Scaled(ctx, serving.Trial, url, serving.Scaling{Min: 1, Max: 2}), unscaled,
		serving.Step{PerSecond: busyRate, Trial: 2, Control: 1},
		serving.Step{PerSecond: busyRate, Trial: 2, Control: 1, Do: inspect, Event: "each replica looks for its GPU"},
		serving.Step{Trial: 1, Control: 1})
	return claim.Arms[scaling]{Trial: scaling{b.Card, arms.Trial, replicas}, Control: scaling{b.Card, arms.Control, nil}}
}

// followTheLoad blames the autoscaler only for a count that it chose and kept.
func followTheLoad(sizes []int32) (bool, error) {
	if slices.Contains(sizes, -1) {
		return false, errors.New("the replicas were not all ready, or had only just changed, at the end of a step")
	}
	return slices.Equal(sizes, []int32{2, 2, 1}), nil
}

var haveAGPU = Show("one working GPU", func(seen cuda.Sighting) bool {
	return seen.Status == cuda.Success && len(seen.Devices) == 1
})

var gpuPodsFollowLoad = claim.Describe(claim.Claim[scaling]{
	ID: "ai/gpu-pods-follow-load",
	Statement: "A HorizontalPodAutoscaler that KEDA feeds with a request rate scales pods that have a GPU up and down, " +
		"and each replica gets its GPU.",
	Method: claim.Method{
		Trial: "A test server asks for a GPU, and may have 1 or 2 replicas with a target of 10 requests a second. " +
			"At 16 a second it must scale to 2, and both must start the CUDA driver. With no load it must scale to 1. " +
			"Each step gets 90 s.",
		Control: "A server with no autoscaler gets the same load at the same time, and keeps 1 replica.",
	},
	Remedy: "Look at the ScaledObject's conditions and its HorizontalPodAutoscaler's events. " +
		"KEDA's metrics server must be the one that serves external.metrics.k8s.io.",
	Level:    claim.Required,
	Profile:  claim.AI,
	Needs:    slices.Concat(gpu.ReplicaNeeds, serving.KEDANeeds),
	Emulated: func(s scaling) bool { return s.Card.IsEmulated() },
	Timeout:  10 * time.Minute,
	Timed:    true,
	Takes:    70 * time.Second,
	Observe:  observeScaling,
	Premise:  HaveField("Timeline", serving.BeLoadedAt(busyRate, busyRate, 0)),
	Control:  HaveField("Timeline", serving.SettleAt(1, 1, 1)),
	Holds: And(
		WithTransform(func(s scaling) []int32 { return s.Timeline.Sizes() }, Decide("2, 2 and 1 replicas", followTheLoad)),
		HaveField("Replicas", InOrder(haveAGPU, haveAGPU)),
	),
	Finding: func(s scaling) string { return s.Timeline.Reactions() + ", on " + s.Card.String() },
})
