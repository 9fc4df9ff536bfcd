package dump

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/internal/kube/podstate"
)

// states moves the pods that are in trouble to the front, and writes a section. It returns the trouble of the first.
func (c *collector) states(title string, pods []corev1.Pod) (trouble string) {
	if len(pods) == 0 {
		return ""
	}
	var troubled, sound []corev1.Pod
	for _, p := range pods {
		if troubleOf(&p) == "" {
			sound = append(sound, p)
		} else {
			troubled = append(troubled, p)
		}
	}
	copy(pods, slices.Concat(troubled, sound))
	c.section(title)
	for _, p := range pods[:min(len(pods), maxPods)] {
		c.line(fmt.Sprintf("%s/%s: %s on %s %s", p.Namespace, p.Name, p.Status.Phase,
			cmp.Or(p.Spec.NodeName, "no node"), p.Status.Reason))
		for _, status := range statusesOf(&p) {
			c.line(fmt.Sprintf("- %s: %s, ready: %t, restarts: %d",
				status.Name, describe(status.State), status.Ready, status.RestartCount))
		}
	}
	c.noteOmitted(len(pods) - maxPods)
	if found := troubleOf(&pods[0]); found != "" {
		return "the pod " + pods[0].Name + " " + found
	}
	return ""
}

func statusesOf(p *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
}

// describe leaves out the messages, since a container may write its own.
func describe(state corev1.ContainerState) string {
	switch {
	case state.Waiting != nil:
		return "waiting (" + state.Waiting.Reason + ")"
	case state.Terminated != nil:
		return fmt.Sprintf("ended with status %d (%s)", state.Terminated.ExitCode, state.Terminated.Reason)
	default:
		return "running"
	}
}

// troubleOf completes "the pod NAME ...", or is "".
func troubleOf(p *corev1.Pod) string {
	switch {
	case p.DeletionTimestamp != nil:
		return ""
	case p.Status.Reason == "Evicted":
		return "was evicted, so its node may be short of memory or disk"
	case podstate.Unschedulable(p) != nil:
		return "fits no node; look at taints, --node-selector and free resources"
	}
	for _, status := range statusesOf(p) {
		if trouble := troubleOfContainer(status); trouble != "" {
			return trouble
		}
	}
	if p.Status.Phase == corev1.PodPending && p.Spec.NodeName != "" {
		return "has not started; its events may say why"
	}
	return ""
}

func troubleOfContainer(status corev1.ContainerStatus) string {
	for _, ended := range []*corev1.ContainerStateTerminated{
		status.State.Terminated, status.LastTerminationState.Terminated,
	} {
		if ended != nil && ended.Reason == "OOMKilled" {
			return "ran out of memory in its container " + status.Name
		}
	}
	if status.State.Waiting == nil {
		return ""
	}
	switch reason := status.State.Waiting.Reason; reason {
	case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName":
		return "cannot get the image of its container " + status.Name + "; look at --registry and --pull-secret"
	case "CrashLoopBackOff":
		return "keeps crashing in its container " + status.Name
	case "CreateContainerError", "CreateContainerConfigError", "RunContainerError":
		return "cannot start its container " + status.Name + " (" + reason + ")"
	default:
		return ""
	}
}
