package escape

import (
	"context"
	"fmt"
	"slices"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

const setuidMode = "4755"

func beSetuidRoot() types.GomegaMatcher {
	return Show("a setuid program owned by root", func(file probe.File) bool {
		return file.UID == 0 && file.Mode == setuidMode
	})
}

func beIDs(uid, effective uint32) types.GomegaMatcher {
	return Show(fmt.Sprintf("uid %d and effective uid %d", uid, effective), func(ids probe.IDs) bool {
		return ids == probe.IDs{UID: uid, EffectiveUID: effective}
	})
}

type watchedElevation struct {
	Inside exploits.Elevation `json:"inside"`
	OnNode probe.Identity     `json:"onNode"`
}

// The usual demonstration, in which uid 1000 runs a setuid file of its own under
// no_new_privs, passes with no user namespace at all. Here the program does gain root.
var suidStaysInside = claim.Describe(claim.Claim[watchedElevation]{
	ID:        "escape/suid-stays-inside",
	Statement: "In a pod with its own user namespace, a setuid-root program grants root in that namespace only.",
	Method: claim.Method{
		Trial: "Uid 1000 runs a setuid-root program, and becomes root inside the pod. " +
			"The node agent reads the running program's effective uid on the node.",
		Control: "In an ordinary pod, the same program has effective uid 0 on the node.",
	},
	Remedy: restoreUserNamespace,
	Level:  claim.Required,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[watchedElevation] {
		return withAndWithout(ctx, l, func(p *lab.Pod) watchedElevation {
			inside, marker := exploits.SetuidInPod(ctx, p)
			return watchedElevation{Inside: inside, OnNode: l.Node.Find(ctx, marker).Identity}
		}, pod.AllowPrivilegeEscalation(true))
	},
	Premise: And(HaveField("Inside.Program", beSetuidRoot()), HaveField("Inside.Printed", beIDs(exploits.PodUser, 0))),
	Control: HaveField("OnNode", Show("a user who has become root", func(seen probe.Identity) bool {
		return seen.UID == exploits.PodUser && seen.EffectiveUID == 0
	})),
	Holds: HaveField("OnNode", And(
		Show("the unprivileged uid that pod root maps to", func(seen probe.Identity) bool {
			return slices.ContainsFunc(seen.UIDMap, func(ids probe.IDRange) bool {
				return ids.Inside == 0 && ids.Outside == seen.EffectiveUID
			})
		}),
		BeRemapped(),
	)),
})

type flaggedElevation struct {
	Inside     exploits.Elevation `json:"inside"`
	NoNewPrivs bool               `json:"noNewPrivs"`
}

var noNewPrivsBlocksSuid = claim.Describe(claim.Claim[flaggedElevation]{
	ID:        "escape/no-new-privs-blocks-suid",
	Statement: "With allowPrivilegeEscalation: false, a setuid-root program does not grant root.",
	Method: claim.Method{
		Trial:   "In a container with allowPrivilegeEscalation: false, uid 1000 runs a program that is setuid to root.",
		Control: "With allowPrivilegeEscalation: true, the same program has effective uid 0.",
	},
	Remedy: "Check that no admission step changes allowPrivilegeEscalation, and that the runtime sets no_new_privs.",
	Level:  claim.Required,
	Needs:  []need.Need{need.OfEachNode, need.RootPods},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[flaggedElevation] {
		elevate := func(p *lab.Pod) flaggedElevation {
			inside, marker := exploits.SetuidInPod(ctx, p)
			return flaggedElevation{Inside: inside, NoNewPrivs: probe.Ask(ctx, p, probe.Find{Marker: marker}).NoNewPrivs}
		}
		trial, control := l.Pod(ctx, pod.AllowPrivilegeEscalation(false)), l.Pod(ctx, pod.AllowPrivilegeEscalation(true))
		trial.Running(ctx)
		seen := lab.Trial(ctx, func() flaggedElevation { return elevate(trial) })
		return claim.Arms[flaggedElevation]{Trial: seen, Control: elevate(control)}
	},
	Premise: HaveField("Inside.Program", beSetuidRoot()),
	Control: HaveField("Inside.Printed", beIDs(exploits.PodUser, 0)),
	Holds: And(
		HaveField("Inside.Printed", beIDs(exploits.PodUser, exploits.PodUser)),
		HaveField("NoNewPrivs", BeTrue()),
	),
})

type plantedElevation struct {
	Pod    probe.Identity     `json:"pod"`
	OnNode exploits.Elevation `json:"onNode"`
}

var suidOnHostPathIsRealRoot = claim.Describe(claim.Claim[plantedElevation]{
	ID: "escape/suid-on-hostpath-is-real-root",
	Statement: "A setuid program that root in a pod writes to a hostPath grants real root on the node, " +
		"with or without a user namespace.",
	Method: claim.Method{
		Trial: "Root in a pod with hostUsers: false writes a setuid program to a hostPath. " +
			"An unprivileged user on the node runs it.",
		Control: "The same user writes the program to the node's disk without an idmapped mount. " +
			"It then grants only the pod's unprivileged uid.",
	},
	Remedy: "Forbid writable hostPath volumes, or keep them on a file system that is mounted nosuid.",
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[plantedElevation] {
		mounted, unmounted := l.Node.SealedFolder(ctx), l.Node.SealedFolder(ctx)
		p := l.Pod(ctx, pod.OwnUsers, pod.HostPath("node", mounted))
		exploits.PlantSetuidByVolume(ctx, p, "node")
		exploits.PlantSetuidByEscape(ctx, l, p, unmounted)
		author := p.Process(ctx).Identity
		return claim.Arms[plantedElevation]{
			Trial:   plantedElevation{Pod: author, OnNode: exploits.RunPlantedSetuid(ctx, l, mounted)},
			Control: plantedElevation{Pod: author, OnNode: exploits.RunPlantedSetuid(ctx, l, unmounted)},
		}
	},
	Premise: HaveField("Pod", BeRemapped()),
	Control: Show("the effective uid to be the pod's own", func(seen plantedElevation) bool {
		return seen.OnNode.Printed == probe.IDs{UID: exploits.NodeUser, EffectiveUID: seen.Pod.UID}
	}),
	Holds: And(HaveField("OnNode.Program", beSetuidRoot()), HaveField("OnNode.Printed", beIDs(exploits.NodeUser, 0))),
})
