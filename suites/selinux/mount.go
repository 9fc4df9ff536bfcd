package selinux

import (
	"context"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/sabotage"
	"github.com/haruspex/haruspex/internal/protocol/volumelabel"
	"github.com/haruspex/haruspex/internal/testbed/policy"
)

type mounting struct {
	origin
	Level string `json:"level"`
	// Before is what the pod that wrote the files saw, and After what the next one did.
	Before volumelabel.Labels `json:"before"`
	After  volumelabel.Labels `json:"after"`
}

func (m mounting) wasRelabelled() bool { return m.After.Changed != m.Before.Changed }

var volumeMountedWithContext = claim.Describe(claim.Claim[mounting]{
	ID:        "selinux/volume-mounted-with-context",
	Statement: "A ReadWriteOncePod volume is mounted with context= and its pod's label, and its files are not relabelled.",
	Method: claim.Method{
		Trial: "One pod writes a file. A second pod with a different SELinux level reads the mount options, and the " +
			"file's label and ctime. Relabelling would change the ctime.",
		Control: "With seLinuxChangePolicy: Recursive, the mount has no context, and the file is relabelled.",
	},
	Remedy:   "Check that the CSI driver passes the kubelet's mount options to the kernel.",
	Level:    claim.Required,
	Profile:  claim.Full,
	Needs:    needsVolumes,
	Emulated: func(m mounting) bool { return m.OurDriver },
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[mounting] {
		s := openStorage(ctx, l)
		v := s.volume(ctx, corev1.ReadWriteOncePod, 1)
		look := func(level string, options ...pod.Option) mounting {
			p := v.mount(ctx, append(options, at(level))...)
			seen := mounting{s.origin, level, v.seeded, labelsIn(ctx, p)}
			s.leave(ctx, p)
			return seen
		}
		return claim.Arms[mounting]{Trial: look(level(1)), Control: look(level(2), recursively)}
	},
	Premise: Show("a pod with the requested level, and a file with a different one", func(m mounting) bool {
		return hasLevel(m.After.Process, m.Level) && m.Before.Changed > 0 && m.Before.File != "" &&
			!hasLevel(m.Before.File, m.Level)
	}),
	Control: And(
		HaveField("After.Mount", BeEmpty()),
		Show("a relabelled file", func(m mounting) bool { return m.wasRelabelled() && hasLevel(m.After.File, m.Level) }),
	),
	Holds: And(
		Show("a mount with the pod's label", func(m mounting) bool {
			return hasLevel(m.After.Mount, m.Level) && m.After.File == m.After.Mount
		}),
		Not(Show("a relabelled file", mounting.wasRelabelled)),
	),
})

var _ = sabotage.Describe(sabotage.Sabotage{
	ID:          "selinux-always-relabels",
	Description: "An admission policy sets seLinuxChangePolicy: Recursive on every pod that has an SELinux label.",
	Apply: policy.Rewriting("pods", `has(object.spec.securityContext) && has(object.spec.securityContext.seLinuxOptions)
		? [JSONPatch{op: "add", path: "/spec/securityContext/seLinuxChangePolicy", value: "Recursive"}] : []`),
	Refutes: []string{volumeMountedWithContext.ID, startTimeIsFlat.ID},
})
