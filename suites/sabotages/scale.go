package sabotages

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/framework/lab"
)

// scalingToZero is an Apply that stops a Deployment, and brings it back at the end.
func scalingToZero(namespace, name string) func(context.Context, *lab.Lab) {
	return func(ctx context.Context, l *lab.Lab) {
		deployments := l.Client.AppsV1().Deployments(namespace)
		original, err := deployments.Get(ctx, name, metav1.GetOptions{})
		lab.Check(err, "reading "+name)
		scale := func(ctx context.Context, replicas int32, done func(appsv1.DeploymentStatus) bool) {
			_, err := deployments.Patch(ctx, name, ktypes.MergePatchType,
				fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas), metav1.PatchOptions{})
			lab.Check(err, "scaling "+name)
			lab.Await(ctx, name+" to scale", func(ctx context.Context) (bool, error) {
				current, err := deployments.Get(ctx, name, metav1.GetOptions{})
				return current.Status.ObservedGeneration == current.Generation && done(current.Status), err
			})
		}
		lab.Undo(func(ctx context.Context) {
			scale(ctx, *original.Spec.Replicas, func(s appsv1.DeploymentStatus) bool { return s.ReadyReplicas > 0 })
		})
		scale(ctx, 0, func(s appsv1.DeploymentStatus) bool {
			return s.Replicas+*cmp.Or(s.TerminatingReplicas, new(int32)) == 0
		})
	}
}
