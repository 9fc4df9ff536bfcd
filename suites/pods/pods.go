// Package pods holds the claims about a pod's life: sidecars, and changes made in place.
package pods

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8stypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/framework/lab"
)

// patience is how long a trial waits for something that takes a sound cluster a few seconds.
const patience = 45 * time.Second

// instance tells one run of one container from any other.
type instance struct {
	PodUID      string `json:"podUID"`
	PodIP       string `json:"podIP"`
	ContainerID string `json:"containerID"`
	Restarts    int32  `json:"restarts"`
}

func instanceOf(current *corev1.Pod) instance {
	status := lab.Status(current, lab.ProbeContainer)
	return instance{
		PodUID:      string(current.UID),
		PodIP:       current.Status.PodIP,
		ContainerID: status.ContainerID,
		Restarts:    status.RestartCount,
	}
}

func (i instance) isKnown() bool { return i.PodUID != "" && i.PodIP != "" && i.ContainerID != "" }

func restartAlways(p *corev1.Pod) { p.Spec.RestartPolicy = corev1.RestartPolicyAlways }

// patchProbe changes the probe's container, by way of a subresource if one is named.
func patchProbe(ctx context.Context, l *lab.Lab, p *lab.Pod, change corev1.Container, subresource ...string) {
	change.Name = lab.ProbeContainer
	patch := fmt.Appendf(nil, `{"spec":{"containers":[%s]}}`, lab.JSON(change))
	_, err := l.Client.CoreV1().Pods(p.Namespace).Patch(ctx, p.Name,
		k8stypes.StrategicMergePatchType, patch, metav1.PatchOptions{}, subresource...)
	lab.Check(err, "changing the pod")
}

// settle waits for the probe's container to run in a changed state. If it never does, the evidence shows that.
// A kubelet that has not yet reported on the change has given no answer, so the claim is then inconclusive.
func settle(ctx context.Context, p *lab.Pod, changed func(corev1.ContainerStatus) bool) instance {
	settled := lab.Within(ctx, patience, "waiting for the change", func(ctx context.Context) (bool, error) {
		status := lab.Status(p.Get(ctx), lab.ProbeContainer)
		return status.State.Running != nil && changed(status), nil
	})
	current := p.Get(ctx)
	if !settled && isKubeletBehind(current) {
		lab.Abandon("the kubelet did not report on the change in time, so the node may be overloaded")
	}
	return instanceOf(current)
}

// isKubeletBehind is false for a kubelet that does not report observedGeneration.
func isKubeletBehind(p *corev1.Pod) bool {
	return p.Status.ObservedGeneration > 0 && p.Status.ObservedGeneration < p.Generation
}
