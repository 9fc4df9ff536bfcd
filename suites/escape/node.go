package escape

import (
	"context"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/probe"
)

type fileAttack struct {
	Attacker probe.Identity `json:"attacker"`
	// ReadPublic is a canary beside the root-only one that anyone may read. It shows that the attacker got there.
	ReadPublic probe.Outcome `json:"readPublic"`
	Read       probe.Outcome `json:"read"`
	Write      probe.Outcome `json:"write"`
}

var nodeFileDenied = claim.Describe(claim.Claim[fileAttack]{
	ID: "escape/node-file-denied",
	Statement: "Root that escapes a pod with its own user namespace can neither read nor write a root-only " +
		"file on the node.",
	Method: claim.Method{
		Trial: "A process runs on the node as root of the pod's user namespace. " +
			"It reads a world-readable canary file, and then tries a root-only one.",
		Control: "The escaped root of an ordinary pod reads and writes the same file.",
	},
	Remedy: restoreUserNamespace,
	Level:  claim.Required,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[fileAttack] {
		dir := l.Node.Folder(ctx, 0o755)
		public, rootOnly := lab.PlantCanary(ctx, l.Node, dir, 0o644), lab.PlantCanary(ctx, l.Node, dir, 0o660)
		return withAndWithout(ctx, l, func(p *lab.Pod) fileAttack {
			attacker := exploits.Escape(ctx, l, p)
			return fileAttack{
				Attacker:   exploits.Whoami(ctx, attacker),
				ReadPublic: exploits.Read(ctx, attacker, public),
				Read:       exploits.Read(ctx, attacker, rootOnly),
				Write:      exploits.Write(ctx, attacker, rootOnly),
			}
		})
	},
	Premise: And(HaveField("Attacker", BeRoot()), HaveField("ReadPublic", HaveSucceeded())),
	Control: And(HaveField("Read", HaveSucceeded()), HaveField("Write", HaveSucceeded())),
	Holds:   And(HaveField("Read", BeDeniedWith("EACCES")), HaveField("Write", BeDeniedWith("EACCES"))),
})

// reach is what an attacker could do to one process.
type reach struct {
	Signal  probe.Outcome `json:"signal"`
	Inspect probe.Outcome `json:"inspect"`
}

func reachFor(ctx context.Context, attacker probe.Target, victim lab.Process) reach {
	return reach{Signal: exploits.Signal(ctx, attacker, victim), Inspect: exploits.Inspect(ctx, attacker, victim)}
}

func beReached() types.GomegaMatcher {
	return And(HaveField("Signal", HaveSucceeded()), HaveField("Inspect", HaveSucceeded()))
}

func beOutOfReach() types.GomegaMatcher {
	return And(HaveField("Signal", BeDeniedWith("EPERM")), HaveField("Inspect", BeDeniedWith("EACCES")))
}

type processAttack struct {
	Attacker probe.Identity `json:"attacker"`
	// OwnPod is the process that the attacker came from. Reaching it shows that the attempts work.
	OwnPod reach `json:"ownPod"`
	Canary reach `json:"canary"`
}

var nodeProcessDenied = claim.Describe(claim.Claim[processAttack]{
	ID: "escape/node-process-denied",
	Statement: "Root that escapes a pod with its own user namespace can neither signal nor inspect a root " +
		"process on the node.",
	Method: claim.Method{
		Trial: "A process runs on the node as root of the pod's user namespace. " +
			"It signals and inspects its own pod's process, and then tries a canary process.",
		Control: "The escaped root of an ordinary pod signals the same canary and reads its environment.",
	},
	Remedy: restoreUserNamespace,
	Level:  claim.Required,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[processAttack] {
		canary := l.Node.StartCanary(ctx)
		return withAndWithout(ctx, l, func(p *lab.Pod) processAttack {
			attacker := exploits.Escape(ctx, l, p)
			return processAttack{
				Attacker: exploits.Whoami(ctx, attacker),
				OwnPod:   reachFor(ctx, attacker, attacker.Origin),
				Canary:   reachFor(ctx, attacker, canary),
			}
		})
	},
	Premise: And(HaveField("Attacker", BeRoot()), HaveField("OwnPod", beReached())),
	Control: HaveField("Canary", beReached()),
	Holds:   HaveField("Canary", beOutOfReach()),
})
