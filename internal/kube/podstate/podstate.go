// Package podstate tells a pod that will not start from one that is slow.
package podstate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/timescale"
)

// hopeless are the reasons for waiting that more time does not cure.
var hopeless = []string{
	"ErrImageNeverPull", "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "CreateContainerError",
	"RunContainerError",
}

// mayPullLater allows for a kubelet that does not get a pull secret within a second. It then pulls without it.
func mayPullLater(p *corev1.Pod, waiting *corev1.ContainerStateWaiting) bool {
	return len(p.Spec.ImagePullSecrets) > 0 && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff")
}

// pullError is a Hindrance that the kubelet tries again only after a back-off.
type pullError struct{ error }

// Stuck says why a pod's status rules out that it will run.
func Stuck(current *corev1.Pod) error {
	for _, status := range slices.Concat(current.Status.InitContainerStatuses, current.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && slices.Contains(hopeless, waiting.Reason) {
			if mayPullLater(current, waiting) {
				continue
			}
			return fmt.Errorf("%s: %s", waiting.Reason, waiting.Message)
		}
		if ended := status.State.Terminated; ended != nil && current.Status.Phase == corev1.PodFailed {
			cause := ended.Reason
			if ended.Reason == "StartError" { // then the message is the runtime's, and otherwise the container's own
				cause += " " + ended.Message
			}
			return fmt.Errorf("%s ended with status %d: %s", status.Name, ended.ExitCode, cause)
		}
	}
	if phase := current.Status.Phase; phase == corev1.PodFailed || phase == corev1.PodSucceeded {
		return fmt.Errorf("it has ended: %s %s %s", phase, current.Status.Reason, current.Status.Message)
	}
	return nil
}

// IsReady reports whether the pod has that condition.
func IsReady(p *corev1.Pod) bool { return condition(p, corev1.PodReady).Status == corev1.ConditionTrue }

func condition(p *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if at := slices.IndexFunc(p.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); at >= 0 {
		return p.Status.Conditions[at]
	}
	return corev1.PodCondition{}
}

// Unschedulable returns the scheduler's reason for finding no node.
func Unschedulable(p *corev1.Pod) error {
	if c := condition(p, corev1.PodScheduled); c.Reason == corev1.PodReasonUnschedulable && p.Spec.NodeName == "" {
		return errors.New("FailedScheduling: " + c.Message)
	}
	return nil
}

// Hindrance says what keeps a pending pod from starting for now: the scheduler, a volume, the pod
// network, a pull or its own settings.
func Hindrance(ctx context.Context, client kubernetes.Interface, p *corev1.Pod) error {
	if p.Status.Phase != corev1.PodPending || p.Spec.NodeName == "" {
		return Unschedulable(p)
	}
	for _, status := range slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses) {
		switch waiting := status.State.Waiting; {
		case waiting == nil:
		case waiting.Reason == "CreateContainerConfigError":
			return fmt.Errorf("%s: %s", waiting.Reason, waiting.Message)
		case mayPullLater(p, waiting):
			return pullError{fmt.Errorf("%s: %s", waiting.Reason, waiting.Message)}
		}
	}
	if condition(p, corev1.PodReadyToStartContainers).Status == corev1.ConditionTrue {
		return nil
	}
	// With no events, the deadline decides.
	events, _ := client.CoreV1().Events(p.Namespace).List(ctx,
		metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(p.UID)})
	for _, event := range events.Items {
		if slices.Contains([]string{"FailedCreatePodSandBox", "FailedMount", "FailedAttachVolume"}, event.Reason) {
			return errors.New(event.Reason + ": " + event.Message)
		}
	}
	return nil
}

// lasts covers a node that is freeing room, and the kubelet's second try.
const lasts = 15 * time.Second

// Patience turns a hindrance that lasts into an error. The zero value is ready for use.
type Patience struct {
	asked, since time.Time
}

// Check calls look at most once a second.
func (p *Patience) Check(look func() error) error {
	if time.Since(p.asked) < time.Second {
		return nil
	}
	p.asked = time.Now()
	err, limit := look(), lasts
	if errors.As(err, new(pullError)) {
		limit = 2 * lasts
	}
	switch {
	case err == nil:
		p.since = time.Time{}
	case p.since.IsZero():
		p.since = p.asked
	case p.asked.Sub(p.since) > timescale.Stretch(limit):
		return err
	}
	return nil
}
