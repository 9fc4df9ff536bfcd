package podstate

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/internal/kube/disclose"
)

// namesOnly are the reasons whose messages name nodes, images and volumes, and quote no value or output of a pod.
var namesOnly = []string{
	"BackOff", "ErrImageNeverPull", "Evicted", "Failed", "FailedAttachVolume", "FailedCreatePodSandBox", "FailedMount",
	"FailedScheduling", "FailedToRetrieveImagePullSecret", "InspectFailed",
}

// Describe returns an event's reason and message. An injected sidecar's probe or hook may have printed a secret there.
func Describe(event corev1.Event) string {
	if slices.Contains(namesOnly, event.Reason) {
		return event.Reason + ": " + event.Message
	}
	return event.Reason + ": " + disclose.NewFilter(nil).Message(event.Message)
}
