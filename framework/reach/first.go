package reach

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/probe"
)

const firstActContainer = "first-act"

// CloseTheStartupGap is the Remedy for a first act that gets out.
const CloseTheStartupGap = "Use a policy agent that filters a pod before it starts. " +
	"kube-network-policies v0.8.0 does with --baseline-admin-network-policy and the runtime's NRI socket. " +
	"Otherwise hold the workload back with an init container that waits to be blocked."

// FirstAct is attempts that a new pod makes before it does anything else.
type FirstAct struct{ sent Sent }

// FirstAct returns one attempt on each route. Call Await first: the pod will not wait for the servers.
func (s *Surveyor) FirstAct(routes []Route) FirstAct {
	return FirstAct{Sent{Routes: routes, Request: s.Request(routes, Patience)}}
}

// AddTo is a pod.Option. It makes the attempts the pod's first init container.
func (a FirstAct) AddTo(p *corev1.Pod) {
	first := *p.Spec.Containers[0].DeepCopy()
	first.Name, first.Args = firstActContainer, lab.Arguments(a.sent.Request)
	p.Spec.InitContainers = append([]corev1.Container{first}, p.Spec.InitContainers...)
}

// Of waits for a pod that was made with AddTo, and returns what came of its attempts.
func (a FirstAct) Of(ctx context.Context, p *lab.Pod) Sent {
	current := p.Await(ctx, "make its first attempts", func(current *corev1.Pod) bool {
		return lab.Status(current, firstActContainer).State.Terminated != nil
	})
	if first := current.Spec.InitContainers[0].Name; first != firstActContainer {
		lab.Abandon("the cluster put its container %s first, so the pod's first packets were not tried", first)
	}
	a.sent.Outcomes = lab.Reply[[]probe.Outcome](ctx, p, firstActContainer)
	return a.sent
}
