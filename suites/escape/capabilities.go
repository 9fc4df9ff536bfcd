package escape

import (
	"context"
	"strconv"

	. "github.com/onsi/gomega"

	"github.com/haruspex/haruspex/exploits"
	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
)

type privilegedAttack struct {
	Attacker          probe.Identity `json:"attacker"`
	MakeDevice        probe.Outcome  `json:"makeDevice"`
	OpenKernelSetting probe.Outcome  `json:"openKernelSetting"`
}

// holdsDangerousCapabilities rules out a denial that comes from a dropped capability.
func holdsDangerousCapabilities(attacker probe.Identity) bool {
	const dacOverride, sysAdmin, mknod = 1 << 1, 1 << 21, 1 << 27
	const wanted = dacOverride | sysAdmin | mknod
	held, err := strconv.ParseUint(attacker.Capabilities, 16, 64)
	return err == nil && held&wanted == wanted
}

var capabilitiesStayInside = claim.Describe(claim.Claim[privilegedAttack]{
	ID: "escape/capabilities-stay-inside",
	Statement: "Even when privileged, a pod with its own user namespace can neither make a device node nor open a " +
		"kernel-wide setting for writing.",
	Method: claim.Method{
		Trial: "A privileged pod has hostUsers: false, CAP_SYS_ADMIN, CAP_MKNOD and CAP_DAC_OVERRIDE. " +
			"It tries to create a null device, and to open kernel.core_pattern for writing. Nothing is written.",
		Control: "An ordinary privileged pod does both.",
	},
	Remedy: restoreUserNamespace,
	Level:  claim.Required,
	Needs:  []need.Need{need.UserNamespaces, need.PrivilegedPods},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[privilegedAttack] {
		return withAndWithout(ctx, l, func(p *lab.Pod) privilegedAttack {
			return privilegedAttack{
				Attacker:          exploits.Whoami(ctx, p),
				MakeDevice:        exploits.MakeDevice(ctx, p),
				OpenKernelSetting: exploits.OpenKernelSetting(ctx, p),
			}
		}, pod.Privileged)
	},
	Premise: HaveField("Attacker", And(
		BeRoot(),
		Show("CAP_SYS_ADMIN, CAP_MKNOD and CAP_DAC_OVERRIDE", holdsDangerousCapabilities),
	)),
	Control: And(HaveField("MakeDevice", HaveSucceeded()), HaveField("OpenKernelSetting", HaveSucceeded())),
	Holds:   And(HaveField("MakeDevice", BeDeniedWith("EPERM")), HaveField("OpenKernelSetting", BeDeniedWith("EACCES"))),
})
