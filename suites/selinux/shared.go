package selinux

import (
	"context"
	"errors"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/internal/protocol/volumelabel"
)

type sharing struct {
	origin
	FirstLevel  string `json:"firstLevel"`
	SecondLevel string `json:"secondLevel"`
	// Before and After are what the first pod sees, around the second's start.
	Before volumelabel.Labels `json:"before"`
	After  volumelabel.Labels `json:"after"`
	// SecondRuns is set, or else Conflict is: the kubelet's event says that the labels conflict.
	SecondRuns bool `json:"secondRuns"`
	Conflict   bool `json:"conflict,omitempty"`
}

func (s sharing) firstKeepsFiles() bool { return hasLevel(s.After.File, s.FirstLevel) }

// conflicts says no only if both pods have the volume, since that reads as "hazard absent".
func (s sharing) conflicts() (bool, error) {
	switch {
	case s.SecondRuns && s.firstKeepsFiles():
		return false, nil
	case s.Before.Mount != "" && !s.SecondRuns && s.Conflict && s.firstKeepsFiles():
		return true, nil
	case s.Before.Mount == "" && s.SecondRuns && hasLevel(s.After.File, s.SecondLevel):
		return true, nil
	default:
		return false, errors.New("the pods do not share the volume, but not for the expected reason")
	}
}

func observeSharing(ctx context.Context, l *lab.Lab) claim.Arms[sharing] {
	s := openStorage(ctx, l)
	first, v := level(1), s.volume(ctx, corev1.ReadWriteOnce, 1)
	owner := v.mount(ctx, at(first))
	join := func(second string) sharing {
		seen := sharing{origin: s.origin, FirstLevel: first, SecondLevel: second, Before: labelsIn(ctx, owner)}
		p := v.mount(ctx, at(second))
		lab.Await(ctx, "the second pod to start, or to fail its mount", func(ctx context.Context) (bool, error) {
			listOptions := metav1.ListOptions{FieldSelector: "reason=FailedMount,involvedObject.name=" + p.Name}
			events, err := l.Client.CoreV1().Events(l.Namespace).List(ctx, listOptions)
			for _, event := range events.Items {
				if strings.Contains(event.Message, "conflicting SELinux labels") {
					seen.Conflict = true
				}
			}
			seen.SecondRuns = lab.Status(p.Get(ctx), lab.ProbeContainer).State.Running != nil
			return seen.SecondRuns || seen.Conflict, err
		})
		seen.After = labelsIn(ctx, owner)
		return seen
	}
	control := join(first)
	return claim.Arms[sharing]{Trial: join(level(2)), Control: control}
}

var sharedVolumeLabelsConflict = claim.Describe(claim.Claim[sharing]{
	ID:       "selinux/shared-volume-labels-conflict",
	Revision: 2,
	Statement: "Two pods with different SELinux labels cannot share a volume: with a context mount the second pod does " +
		"not start, and otherwise the files are relabelled from the first pod's label to the second's.",
	Method: claim.Method{
		Trial: "While one pod uses a ReadWriteOnce volume, a second pod with a different SELinux level mounts it. " +
			"The first pod reads its file's label before and after.",
		Control: "A second pod with the same level starts, and the files keep the first pod's label.",
	},
	Remedy: "Give pods that share a volume the same SELinux level. If they use different subpaths, set " +
		"seLinuxChangePolicy: Recursive on all of them before you upgrade to Kubernetes 1.37.",
	Level:    claim.Advisory,
	Hazard:   true,
	Profile:  claim.Full,
	Needs:    needsVolumes,
	Emulated: func(s sharing) bool { return s.OurDriver },
	Observe:  observeSharing,
	Premise: Show("a first pod whose files have its level", func(s sharing) bool {
		return hasLevel(s.Before.File, s.FirstLevel)
	}),
	Control: And(HaveField("SecondRuns", BeTrue()), Show("the first pod to keep its files", sharing.firstKeepsFiles)),
	Holds:   Decide("the second pod not to start, or to relabel the files", sharing.conflicts),
	Finding: func(s sharing) string {
		if s.SecondRuns {
			return "the second pod started, and the first one's file is now " + s.After.File
		}
		return "the second pod does not start: the kubelet reports conflicting SELinux labels"
	},
})
