package escape

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
)

type controlsAttack struct {
	Attacker probe.Identity `json:"attacker"`
	// Public is a canary that anyone may read and write. It shows that the check can say yes to this attacker.
	Public       []exploits.Permission `json:"public"`
	Sockets      []exploits.Permission `json:"sockets"`
	ReadKeys     []exploits.Permission `json:"readKeys"`
	WriteKubelet []exploits.Permission `json:"writeKubelet"`
	WriteLimits  []exploits.Permission `json:"writeLimits"`
}

// answerAll fails for a group with no path, so a node that keeps its files elsewhere is inconclusive.
func answerAll(outcome string, answer probe.Outcome, groups ...string) types.GomegaMatcher {
	var matchers []types.GomegaMatcher
	for _, group := range groups {
		matchers = append(matchers, HaveField(group, And(
			Show("a file at one of the usual paths", func(all []exploits.Permission) bool { return len(all) > 0 }),
			Every(Show(outcome, func(p exploits.Permission) bool { return p.Outcome == answer })),
		)))
	}
	return And(matchers...)
}

var nodeControls = []string{"Sockets", "ReadKeys", "WriteKubelet", "WriteLimits"}

var nodeControlsDenied = claim.Describe(claim.Claim[controlsAttack]{
	ID: "escape/node-controls-denied",
	Statement: "Root that escapes a pod with its own user namespace may not open the container runtime's sockets or " +
		"the kubelet's keys at their usual paths, or write its own cgroup's limits.",
	Method: claim.Method{
		Trial: "A process runs on the node as root of the pod's user namespace. It asks the kernel whether it may " +
			"write to the runtime's sockets, read the kubelet's keys, write those or the kubelet's configuration, " +
			"and write the memory, CPU and process limits of its pod and containers. Nothing is opened.",
		Control: "The escaped root of an ordinary pod has every one of those permissions.",
	},
	Remedy: "Make the path that the reason names root's alone. If every path is open, check that no admission step " +
		"removes hostUsers, and that the runtime honours it.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[controlsAttack] {
		public := lab.PlantCanary(ctx, l.Node, l.Node.Folder(ctx, 0o755), 0o666).Path
		sockets, keys := exploits.RuntimeSockets(ctx, l), exploits.KubeletKeys(ctx, l)
		kubeletFiles := slices.Concat(keys, exploits.KubeletConfigs(ctx, l))
		return withAndWithout(ctx, l, func(p *lab.Pod) controlsAttack {
			attacker := exploits.Escape(ctx, l, p)
			return controlsAttack{
				Attacker:     exploits.Whoami(ctx, attacker),
				Public:       append(exploits.MayRead(ctx, attacker, public), exploits.MayWrite(ctx, attacker, public)...),
				Sockets:      exploits.MayWrite(ctx, attacker, sockets...),
				ReadKeys:     exploits.MayRead(ctx, attacker, keys...),
				WriteKubelet: exploits.MayWrite(ctx, attacker, kubeletFiles...),
				WriteLimits:  exploits.MayWrite(ctx, attacker, exploits.LimitFiles(ctx, l, p)...),
			}
		})
	},
	Premise: And(
		HaveField("Attacker", And(BeRoot(), holdCapabilities("CAP_DAC_OVERRIDE", capDACOverride))),
		answerAll("permission", probe.Outcome{Succeeded: true}, "Public"),
	),
	Control: answerAll("permission", probe.Outcome{Succeeded: true}, nodeControls...),
	Holds:   answerAll("EACCES", probe.Outcome{Errno: "EACCES"}, nodeControls...),
})
