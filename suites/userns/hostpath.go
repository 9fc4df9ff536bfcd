package userns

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

type hostPathAccess struct {
	Pod   probe.Identity `json:"pod"`
	Read  probe.Outcome  `json:"read"`
	Write probe.Outcome  `json:"write"`
}

var hostPathIsNotProtected = claim.Describe(claim.Claim[hostPathAccess]{
	ID: "userns/hostpath-is-not-protected",
	Statement: "A user namespace does not protect a hostPath: " +
		"root in the pod can read and write the node's root-only files there.",
	Method: claim.Method{
		Trial: "Root in a pod with hostUsers: false reads and writes a root-only canary file through a hostPath. " +
			"The mount is idmapped.",
		Control: "The same user is denied when it opens the same file directly on the node.",
	},
	Remedy: "Forbid hostPath with the baseline Pod Security level, even for pods with hostUsers: false.",
	Level:  claim.Advisory,
	Hazard: true,
	Needs:  onTheNode,
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[hostPathAccess] {
		dir := l.Node.Folder(ctx, 0o755)
		p := l.Pod(ctx, pod.OwnUsers, pod.HostPath("node", dir))
		canary := lab.PlantCanary(ctx, l.Node, dir, 0o600)
		escapee := exploits.Escape(ctx, l, p)
		try := func(attacker probe.Target, canary lab.Canary) hostPathAccess {
			return hostPathAccess{
				Pod:   escapee.Origin.Identity,
				Read:  exploits.Read(ctx, attacker, canary),
				Write: exploits.Write(ctx, attacker, canary),
			}
		}
		trial := lab.Trial(ctx, func() hostPathAccess { return try(p, canary.In(pod.MountPath("node"))) })
		return claim.Arms[hostPathAccess]{Trial: trial, Control: try(escapee, canary)}
	},
	Premise: HaveField("Pod", BeRemapped()),
	Control: And(HaveField("Read", BeDeniedWith("EACCES")), HaveField("Write", BeDeniedWith("EACCES"))),
	Holds:   And(HaveField("Read", HaveSucceeded()), HaveField("Write", HaveSucceeded())),
})
