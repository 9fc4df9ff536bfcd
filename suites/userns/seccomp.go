package userns

import (
	"context"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/protocol/breakout"
)

type nesting struct {
	Pod probe.Identity `json:"pod"`
	breakout.Nested
}

// The baseline Pod Security level allows neither Unconfined nor CAP_SYS_ADMIN.
var beyondBaseline = []need.Need{need.UserNamespaces, need.PrivilegedPods}

func confined(profile corev1.SeccompProfileType, added ...corev1.Capability) pod.Option {
	return func(p *corev1.Pod) {
		security := p.Spec.Containers[0].SecurityContext
		security.SeccompProfile = &corev1.SeccompProfile{Type: profile}
		security.Capabilities = &corev1.Capabilities{Add: added}
	}
}

func observeNesting(trialOption, controlOption pod.Option) func(context.Context, *lab.Lab) claim.Arms[nesting] {
	return func(ctx context.Context, l *lab.Lab) claim.Arms[nesting] {
		nest := func(p *lab.Pod) nesting {
			return nesting{Pod: probe.Ask(ctx, p, probe.Identify{}), Nested: probe.Ask(ctx, p, breakout.Nest{})}
		}
		trial, control := l.Pod(ctx, pod.OwnUsers, trialOption), l.Pod(ctx, pod.OwnUsers, controlOption)
		trial.Running(ctx)
		return claim.Arms[nesting]{Trial: lab.Trial(ctx, func() nesting { return nest(trial) }), Control: nest(control)}
	}
}

// beFiltered takes ENOSYS too. containerd gives it for clone3, and CRI-O for any call that it does not list.
func beFiltered() types.GomegaMatcher { return Or(BeDeniedWith("EPERM"), BeDeniedWith("ENOSYS")) }

var refuseNesting = And(
	HaveField("Unshare", beFiltered()),
	HaveField("Clone", beFiltered()),
	HaveField("Clone3", beFiltered()),
	HaveField("Filtered", BeTrue()),
)

var seccompStillFilters = claim.Describe(claim.Claim[nesting]{
	ID: "userns/seccomp-still-filters",
	Statement: "In a pod with its own user namespace and default capabilities, the RuntimeDefault seccomp profile " +
		"keeps root from gaining every capability in a nested user namespace.",
	Method: claim.Method{
		Trial: "Root in a pod with hostUsers: false and RuntimeDefault tries unshare, clone and clone3. " +
			"Each asks for a new user namespace.",
		Control: "With the profile Unconfined, all three succeed.",
	},
	Remedy: "Check that no admission step changes seccompProfile, and that the runtime's default profile refuses " +
		"new namespaces to a container without CAP_SYS_ADMIN.",
	Level:   claim.Required,
	Profile: claim.Full,
	Needs:   beyondBaseline,
	Observe: observeNesting(
		confined(corev1.SeccompProfileTypeRuntimeDefault), confined(corev1.SeccompProfileTypeUnconfined)),
	Premise: HaveField("Pod", And(BeRoot(), BeRemapped())),
	Control: And(
		HaveField("Unshare", HaveSucceeded()), HaveField("Clone", HaveSucceeded()), HaveField("Clone3", HaveSucceeded())),
	Holds: refuseNesting,
})

var sysAdminWidensSeccomp = claim.Describe(claim.Claim[nesting]{
	ID: "userns/sys-admin-widens-seccomp",
	Statement: "Adding CAP_SYS_ADMIN to a pod with its own user namespace also widens its RuntimeDefault seccomp " +
		"profile, so that root can gain every capability in a nested user namespace.",
	Method: claim.Method{
		Trial: "Root in a pod with hostUsers: false, RuntimeDefault and CAP_SYS_ADMIN tries unshare, clone and clone3. " +
			"Each asks for a new user namespace.",
		Control: "Without that capability, the profile refuses all three.",
	},
	Remedy: "Forbid added capabilities with the baseline Pod Security level, even for pods with hostUsers: false. " +
		"Give a pod that needs CAP_SYS_ADMIN a Localhost profile that lists only its own system calls.",
	Level:   claim.Advisory,
	Hazard:  true,
	Profile: claim.Full,
	Needs:   beyondBaseline,
	Observe: observeNesting(
		confined(corev1.SeccompProfileTypeRuntimeDefault, "SYS_ADMIN"), confined(corev1.SeccompProfileTypeRuntimeDefault)),
	Premise: And(HaveField("Pod", And(BeRoot(), BeRemapped())), HaveField("Filtered", BeTrue())),
	Control: refuseNesting,
	Holds: Or(
		HaveField("Unshare", HaveSucceeded()), HaveField("Clone", HaveSucceeded()), HaveField("Clone3", HaveSucceeded())),
})
