package gpu

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourceapi "k8s.io/api/resource/v1"

	"github.com/haruspex/haruspex/framework/lab"
)

// awaitScheduler lets the scheduler's books settle before another pod claims a device. While it binds a pod, 1.36
// counts that pod's share twice: as allocated and as in flight. A pod that it refuses then is not tried again
// when the count is right.
func awaitScheduler(ctx context.Context, l *lab.Lab, namespace string) {
	lab.Await(ctx, "the scheduler to decide on the earlier pods", func(ctx context.Context) (bool, error) {
		pods, err := l.Client.CoreV1().Pods(namespace).List(ctx, l.OwnPods())
		return err == nil && !slices.ContainsFunc(pods.Items, isUndecided), err
	})
}

func isUndecided(p corev1.Pod) bool {
	return len(p.Spec.ResourceClaims) > 0 && p.Spec.NodeName == "" &&
		!slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodScheduled })
}

// awaitDeallocation is for after the pods have gone. Their shares count until a controller has noticed that.
func awaitDeallocation(ctx context.Context, l *lab.Lab, namespace string) {
	lab.Await(ctx, "the shares of the GPU to be freed", func(ctx context.Context) (bool, error) {
		claims, err := l.Client.ResourceV1().ResourceClaims(namespace).List(ctx, l.OwnPods())
		allocated := func(c resourceapi.ResourceClaim) bool { return c.Status.Allocation != nil }
		return err == nil && !slices.ContainsFunc(claims.Items, allocated), err
	})
}
