package escape

import (
	"context"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

type neighbourAttack struct {
	Attacker probe.Identity `json:"attacker"`
	// OwnFile is read through the attacker's own pod's /proc/PID/root, which shows that the route works.
	OwnFile probe.Outcome `json:"ownFile"`
	Process reach         `json:"process"`
	// The neighbour's file is tried through its /proc/PID/root, and where the kubelet keeps the volume.
	FileByProcess probe.Outcome `json:"fileByProcess"`
	FileOnDisk    probe.Outcome `json:"fileOnDisk"`
}

var neighbourPodDenied = claim.Describe(claim.Claim[neighbourAttack]{
	ID: "escape/neighbour-pod-denied",
	Statement: "Root that escapes a pod with its own user namespace cannot reach the process or the files of " +
		"another such pod.",
	Method: claim.Method{
		Trial: "Root escapes a pod with hostUsers: false, and reads a file of that pod. " +
			"It then tries to reach a second pod's process, and a file in that pod's emptyDir.",
		Control: "Between two ordinary pods, every attempt succeeds.",
	},
	Remedy: restoreUserNamespace,
	Level:  claim.Required,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[neighbourAttack] {
		const volume = "data"
		attack := func(from, neighbour *lab.Pod) neighbourAttack {
			own := lab.PlantCanary(ctx, from, probe.Scratch, 0o600)
			theirs := lab.PlantCanary(ctx, neighbour, pod.MountPath(volume), 0o600)
			attacker, victim := exploits.Escape(ctx, l, from), neighbour.Process(ctx)
			return neighbourAttack{
				Attacker:      exploits.Whoami(ctx, attacker),
				OwnFile:       exploits.Read(ctx, attacker, own.In(attacker.Origin.Path("root"+probe.Scratch))),
				Process:       reachFor(ctx, attacker, victim),
				FileByProcess: exploits.Read(ctx, attacker, theirs.In(victim.Path("root"+pod.MountPath(volume)))),
				FileOnDisk:    exploits.Read(ctx, attacker, theirs.In(neighbour.VolumeOnDisk(ctx, "empty-dir", volume))),
			}
		}
		trial, trialNeighbour := l.Pod(ctx, pod.OwnUsers), l.Pod(ctx, pod.OwnUsers, pod.EmptyDir(volume))
		control, controlNeighbour := l.Pod(ctx), l.Pod(ctx, pod.EmptyDir(volume))
		trial.Running(ctx)
		trialNeighbour.Running(ctx)
		seen := lab.Trial(ctx, func() neighbourAttack { return attack(trial, trialNeighbour) })
		return claim.Arms[neighbourAttack]{Trial: seen, Control: attack(control, controlNeighbour)}
	},
	Premise: And(HaveField("Attacker", BeRoot()), HaveField("OwnFile", HaveSucceeded())),
	Control: And(
		HaveField("Process", beReached()),
		HaveField("FileByProcess", HaveSucceeded()),
		HaveField("FileOnDisk", HaveSucceeded()),
	),
	Holds: And(
		HaveField("Process", beOutOfReach()),
		HaveField("FileByProcess", BeDeniedWith("EACCES")),
		HaveField("FileOnDisk", BeDeniedWith("EACCES")),
	),
})
