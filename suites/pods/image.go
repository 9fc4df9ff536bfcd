package pods

import (
	"context"
	"time"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/protocol/workload"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

const keptVolume = "kept"

type imaged struct {
	Instance instance `json:"instance"`
	// Edition is which image the probe says that it runs from.
	Edition string `json:"edition"`
}

type imageUpdate struct {
	Before imaged `json:"before"`
	After  imaged `json:"after"`
	// OldFile is an attempt to read what the first container left in an emptyDir.
	OldFile probe.Outcome `json:"oldFile"`
}

func (u imageUpdate) isSamePod() bool {
	return u.After.Instance.PodUID == u.Before.Instance.PodUID && u.After.Instance.PodIP == u.Before.Instance.PodIP
}

// hasStaleStatus reports a status that still names the old container, though a container cannot change its image.
func (u imageUpdate) hasStaleStatus() bool {
	return u.After.Edition == workload.SecondEdition && u.After.Instance.ContainerID == u.Before.Instance.ContainerID
}

var imageUpdateInPlace = claim.Describe(claim.Claim[imageUpdate]{
	ID: "pods/image-update-in-place",
	Statement: "Changing a running pod's image starts a new container in the same pod, " +
		"with the same IP address and volumes.",
	Method: claim.Method{
		Trial: "A pod writes a file to an emptyDir, and is then patched to use a second image. " +
			"The container reports which image it runs, and looks for the file.",
		Control: "A replacement pod with the second image, as a rollout would create, is detected as a different pod and " +
			"does not have the file.",
	},
	Remedy: "Check that no admission step or controller reverts image changes.",
	Level:  claim.Required,
	Needs:  []need.Need{need.OfEachNode, need.Rights(need.To("patch", "pods"))},
	Takes:  9 * time.Second,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[imageUpdate] {
		p := l.Pod(ctx, restartAlways, pod.EmptyDir(keptVolume))
		replacement := l.Pod(ctx, restartAlways, pod.EmptyDir(keptVolume), func(p *corev1.Pod) {
			p.Spec.Containers[0].Image = l.SecondProbeImage()
		})
		before := imaged{Instance: instanceOf(p.Running(ctx)), Edition: probe.Ask(ctx, p, workload.Edition{})}
		file := lab.PlantCanary(ctx, p, pod.MountPath(keptVolume), 0o600)
		look := func(p *lab.Pod, after instance) imageUpdate {
			return imageUpdate{
				Before:  before,
				After:   imaged{after, probe.Ask(ctx, p, workload.Edition{})},
				OldFile: exploits.Read(ctx, p, file),
			}
		}
		isNew := func(status corev1.ContainerStatus) bool { return status.ContainerID != before.Instance.ContainerID }
		updated := lab.Trial(ctx, func() instance {
			patchProbe(ctx, l, p, corev1.Container{Image: l.SecondProbeImage()})
			return settle(ctx, p, isNew)
		})
		trial := look(p, updated)
		if trial.hasStaleStatus() {
			lab.Abandon("the second image is running, but the pod's status did not show its container in time")
		}
		return claim.Arms[imageUpdate]{Trial: trial, Control: look(replacement, instanceOf(replacement.Running(ctx)))}
	},
	Premise: HaveField("Before", Show("a container of the first image", func(before imaged) bool {
		return before.Instance.isKnown() && before.Edition == workload.FirstEdition
	})),
	Control: And(
		HaveField("After.Edition", Equal(workload.SecondEdition)),
		Not(Show("the same pod", imageUpdate.isSamePod)),
		HaveField("OldFile", BeDeniedWith("ENOENT")),
	),
	Holds: And(
		HaveField("After.Edition", Equal(workload.SecondEdition)),
		Show("a new container", func(seen imageUpdate) bool {
			return seen.After.Instance.ContainerID != seen.Before.Instance.ContainerID
		}),
		Show("the same pod", imageUpdate.isSamePod),
		HaveField("OldFile", HaveSucceeded()),
	),
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "image-updates-reverted",
	Description: "An admission policy silently puts the old image back when a pod is updated.",
	Apply: func(ctx context.Context, l *lab.Lab) {
		revert := policy.Patching("pods",
			`[JSONPatch{op: "replace", path: "/spec/containers/0/image", value: oldObject.spec.containers[0].image}]`)
		revert.Spec.MatchConstraints.ResourceRules[0].Operations = []admissionv1.OperationType{admissionv1.Update}
		policy.Install(ctx, l, revert, policy.InRun())
	},
	Refutes: []string{imageUpdateInPlace.ID},
})
