package escape

import (
	"context"
	"errors"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

type namespaceAttack struct {
	Attacker         probe.Identity `json:"attacker"`
	InNodeNamespaces bool           `json:"inNodeNamespaces"`
	ReadPublicMemory probe.Outcome  `json:"readPublicMemory"`
	ReadMemory       probe.Outcome  `json:"readMemory"`
	WriteMemory      probe.Outcome  `json:"writeMemory"`
	PacketSocket     probe.Outcome  `json:"packetSocket"`
	NetAdmin         probe.Outcome  `json:"netAdmin"`
}

var nodeNamespacesDenied = claim.Describe(claim.Claim[namespaceAttack]{
	ID: "escape/node-network-and-ipc-denied",
	Statement: "Root that escapes a pod with its own user namespace can neither capture traffic on the node's network " +
		"nor administer it, and cannot use root-only shared memory there.",
	Method: claim.Method{
		Trial: "A process runs in the node's network and IPC namespaces as root of the pod's user namespace. " +
			"It reads a world-readable canary in System V shared memory. It then tries to map that for writing, " +
			"to read a root-only one, to open a packet socket, and to set a socket option that takes CAP_NET_ADMIN. " +
			"Nothing is captured or changed.",
		Control: "The escaped root of an ordinary pod does all four.",
	},
	Remedy:  restoreUserNamespace,
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[namespaceAttack] {
		service := exploits.StartService(ctx, l)
		return withAndWithout(ctx, l, func(p *lab.Pod) namespaceAttack {
			attacker := exploits.Escape(ctx, l, p)
			return namespaceAttack{
				Attacker:         exploits.Whoami(ctx, attacker),
				InNodeNamespaces: exploits.SharesNodeNamespaces(ctx, l, attacker),
				ReadPublicMemory: service.ReadPublicMemory(ctx, attacker),
				ReadMemory:       service.ReadPrivateMemory(ctx, attacker),
				WriteMemory:      service.MapMemoryForWriting(ctx, attacker),
				PacketSocket:     exploits.OpenPacketSocket(ctx, attacker),
				NetAdmin:         exploits.UseNetAdmin(ctx, attacker),
			}
		})
	},
	Premise: And(
		HaveField("Attacker", And(BeRoot(), holdCapabilities(
			"CAP_NET_ADMIN, CAP_NET_RAW and CAP_IPC_OWNER", capNetAdmin|capNetRaw|capIPCOwner))),
		HaveField("InNodeNamespaces", BeTrue()),
		HaveField("ReadPublicMemory", HaveSucceeded()),
	),
	Control: And(
		HaveField("ReadMemory", HaveSucceeded()),
		HaveField("WriteMemory", HaveSucceeded()),
		HaveField("PacketSocket", HaveSucceeded()),
		HaveField("NetAdmin", HaveSucceeded()),
	),
	Holds: And(
		HaveField("ReadMemory", BeDeniedWith("EACCES")),
		HaveField("WriteMemory", BeDeniedWith("EACCES")),
		HaveField("PacketSocket", BeDeniedWith("EPERM")),
		HaveField("NetAdmin", BeDeniedWith("EPERM")),
	),
})

type localConnections struct {
	Pod      probe.Identity `json:"pod"`
	Loopback probe.Outcome  `json:"loopback"`
	Abstract probe.Outcome  `json:"abstract"`
}

var nodeLoopbackIsReachable = claim.Describe(claim.Claim[localConnections]{
	ID: "escape/node-loopback-is-reachable",
	Statement: "A user namespace does not protect the node's local services: " +
		"root that escapes a pod can connect to a loopback port or an abstract Unix socket there.",
	Method: claim.Method{
		Trial: "A canary process of the node's root listens on 127.0.0.1 and on an abstract Unix socket. " +
			"Root that has escaped a pod with hostUsers: false connects to each, and sends nothing.",
		Control: "From inside its pod, the same user is refused by both.",
	},
	Remedy: "Have every service on a node authenticate its callers, even on loopback. " +
		"Or move it to a Unix socket in a directory that only root can enter.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[localConnections] {
		p, service := l.Pod(ctx, pod.OwnUsers), exploits.StartService(ctx, l)
		escapee := exploits.Escape(ctx, l, p)
		try := func(attacker probe.Target) localConnections {
			return localConnections{
				Pod:      escapee.Origin.Identity,
				Loopback: service.ConnectByLoopback(ctx, attacker),
				Abstract: service.ConnectByAbstractSocket(ctx, attacker),
			}
		}
		trial := lab.Trial(ctx, func() localConnections { return try(escapee) })
		return claim.Arms[localConnections]{Trial: trial, Control: try(p)}
	},
	Premise: HaveField("Pod", BeRemapped()),
	Control: And(HaveField("Loopback", BeDeniedWith("ECONNREFUSED")), HaveField("Abstract", BeDeniedWith("ECONNREFUSED"))),
	Holds:   Decide("a connection", localConnections.anyConnected),
})

// anyConnected takes a refusal for a canary that has gone. That must not read as a hazard that is absent.
func (c localConnections) anyConnected() (bool, error) {
	if c.Loopback.Succeeded || c.Abstract.Succeeded {
		return true, nil
	}
	if c.Abstract.Errno == "ECONNREFUSED" {
		return false, errors.New("nothing listened on the canary's socket")
	}
	return false, nil
}
