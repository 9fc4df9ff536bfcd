package userns

import (
	"context"
	"net/http"

	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/framework/lab"
	. "github.com/haruspex/haruspex/framework/match"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

type hostNamespaces struct {
	Network lab.Answer `json:"hostNetwork"`
	PID     lab.Answer `json:"hostPID"`
	IPC     lab.Answer `json:"hostIPC"`
}

func beRefusedFor(field string) types.GomegaMatcher {
	return BeRefusedWith(http.StatusUnprocessableEntity, refusalOf(field))
}

func refusalOf(field string) string {
	return "spec." + field + ": Forbidden: when `hostUsers` is false"
}

var hostNamespacesRefused = claim.Describe(claim.Claim[hostNamespaces]{
	ID:        "userns/host-namespaces-refused",
	Statement: "The API server refuses hostNetwork, hostPID and hostIPC in a pod with its own user namespace.",
	Method: claim.Method{
		Trial:   "Three pods with hostUsers: false, each with one host namespace, are sent as dry runs.",
		Control: "The same three pods without hostUsers: false are accepted.",
	},
	Remedy: "Check that no admission step removes hostUsers, and that the UserNamespacesHostNetworkSupport gate is off.",
	Level:  claim.Required,
	Needs:  []need.Need{need.PrivilegedPods},
	Observe: func(ctx context.Context, l *lab.Lab) claim.Arms[hostNamespaces] {
		submitAll := func(options ...pod.Option) hostNamespaces {
			submit := func(share pod.Option) lab.Answer {
				_, answer := l.DryRun(ctx, l.PodSpec(append(options, share)...))
				return answer.Keeping(refusalOf("hostNetwork"), refusalOf("hostPID"), refusalOf("hostIPC"))
			}
			return hostNamespaces{
				Network: submit(func(p *corev1.Pod) { p.Spec.HostNetwork = true }),
				PID:     submit(func(p *corev1.Pod) { p.Spec.HostPID = true }),
				IPC:     submit(func(p *corev1.Pod) { p.Spec.HostIPC = true }),
			}
		}
		trial := lab.Trial(ctx, func() hostNamespaces { return submitAll(pod.OwnUsers) })
		return claim.Arms[hostNamespaces]{Trial: trial, Control: submitAll()}
	},
	Control: And(HaveField("Network", BeAccepted()), HaveField("PID", BeAccepted()), HaveField("IPC", BeAccepted())),
	Holds: And(
		HaveField("Network", beRefusedFor("hostNetwork")),
		HaveField("PID", beRefusedFor("hostPID")),
		HaveField("IPC", beRefusedFor("hostIPC")),
	),
})
