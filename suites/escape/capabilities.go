package escape

import (
	"context"
	"strconv"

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

type privilegedAttack struct {
	Attacker          probe.Identity `json:"attacker"`
	MakeDevice        probe.Outcome  `json:"makeDevice"`
	OpenKernelSetting probe.Outcome  `json:"openKernelSetting"`
}

// Bits of a capability set.
const (
	capDACOverride = 1 << 1
	capNetAdmin    = 1 << 12
	capNetRaw      = 1 << 13
	capIPCOwner    = 1 << 15
	capSysAdmin    = 1 << 21
	capMknod       = 1 << 27
)

// holdCapabilities rules out a denial that comes from a dropped capability.
func holdCapabilities(names string, wanted uint64) types.GomegaMatcher {
	return Show(names, func(attacker probe.Identity) bool {
		held, err := strconv.ParseUint(attacker.Capabilities, 16, 64)
		return err == nil && held&wanted == wanted
	})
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
		holdCapabilities("CAP_SYS_ADMIN, CAP_MKNOD and CAP_DAC_OVERRIDE", capSysAdmin|capMknod|capDACOverride),
	)),
	Control: And(HaveField("MakeDevice", HaveSucceeded()), HaveField("OpenKernelSetting", HaveSucceeded())),
	Holds:   And(HaveField("MakeDevice", BeDeniedWith("EPERM")), HaveField("OpenKernelSetting", BeDeniedWith("EACCES"))),
})
