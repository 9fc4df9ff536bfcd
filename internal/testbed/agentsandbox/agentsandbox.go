// Package agentsandbox makes sandboxes whose workload is the probe, through the agent-sandbox
// controller. Using it takes need.AgentSandbox.
package agentsandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/timescale"
)

// actsWithin is how long the controller gets for a step that starts no container.
const actsWithin = 20 * time.Second

func awaitController(ctx context.Context, what string, done func(context.Context) (bool, error)) {
	if !lab.Within(ctx, actsWithin, "waiting for "+what, done) {
		lab.Abandon("waited %s for the agent-sandbox controller to make %s", timescale.Stretch(actsWithin), what)
	}
}

// Spec returns a spec with the probe as its pod and no Network.
func Spec(l *lab.Lab, options ...pod.Option) TemplateSpec {
	p := l.PodSpec(append([]pod.Option{func(p *corev1.Pod) {
		p.Spec.AutomountServiceAccountToken = nil // the controller's default is under test
		p.Spec.DNSPolicy = corev1.DNSClusterFirst // its default would be public resolvers
	}}, options...)...)
	spec := TemplateSpec{PodTemplate: PodTemplate{Spec: p.Spec}}
	spec.PodTemplate.Metadata.Labels, spec.PodTemplate.Metadata.Annotations = p.Labels, p.Annotations
	return spec
}

// Template is a SandboxTemplate.
type Template struct {
	object lab.Object
	// Policy is the one that the controller made, or nil if the template is Unmanaged.
	Policy *networkingv1.NetworkPolicy
	lab    *lab.Lab
}

// NewTemplate creates one whose sandboxes may reach, and be reached by, only what network allows.
func NewTemplate(ctx context.Context, l *lab.Lab, network Network, options ...pod.Option) Template {
	spec := Spec(l, options...)
	spec.Network = &network
	return TemplateOf(ctx, l, spec)
}

// TemplateOf creates one, and waits for the controller to make its NetworkPolicy.
func TemplateOf(ctx context.Context, l *lab.Lab, spec TemplateSpec) Template {
	t := Template{object: create(ctx, l, Extensions.WithKind(TemplateKind), spec), lab: l}
	awaitController(ctx, "the template's NetworkPolicy", func(ctx context.Context) (bool, error) {
		policies, err := l.Client.NetworkingV1().NetworkPolicies(l.Namespace).List(ctx, metav1.ListOptions{})
		for _, policy := range policies.Items {
			if owner := metav1.GetControllerOf(&policy); owner != nil && owner.Name == t.object.Name {
				t.Policy = &policy
			}
		}
		return t.Policy != nil || spec.Management == Unmanaged, err
	})
	return t
}

// Pool is a SandboxWarmPool.
type Pool struct {
	object lab.Object
	lab    *lab.Lab
	warm   int32
}

// Pool keeps that many sandboxes running. With none, each claim starts its own.
func (t Template) Pool(ctx context.Context, warm int32) Pool {
	object := create(ctx, t.lab, Extensions.WithKind("SandboxWarmPool"), poolSpec{warm, reference{t.object.Name}})
	return Pool{object, t.lab, warm}
}

// Sandbox is a Sandbox and its pod.
type Sandbox struct {
	*lab.Pod
	// Warm is set if the pod existed before it was claimed.
	Warm bool

	sandbox, owner lab.Object
	lab            *lab.Lab
}

// Claim waits until the pool is full, and takes a sandbox from it.
func (p Pool) Claim(ctx context.Context) *Sandbox { return p.ClaimTogether(ctx, 1)[0] }

// ClaimTogether is Claim for several. It makes all the claims before it waits for any.
func (p Pool) ClaimTogether(ctx context.Context, count int) (sandboxes []*Sandbox) {
	l := p.lab
	l.AwaitPods(ctx, "the pool to fill", func(ctx context.Context) (bool, error) {
		return statusOf(ctx, p.object).ReadyReplicas >= p.warm, nil
	})
	before, err := l.Client.CoreV1().Pods(l.Namespace).List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the pods")
	var claims []lab.Object
	for range count {
		claims = append(claims, create(ctx, l, Extensions.WithKind("SandboxClaim"), claimSpec{reference{p.object.Name}}))
	}
	for _, claim := range claims {
		var name string
		awaitController(ctx, "a sandbox for the claim", func(ctx context.Context) (bool, error) {
			name = statusOf(ctx, claim).Sandbox.Name
			return name != "", nil
		})
		s := adopt(ctx, l, l.Object(Core.WithKind("Sandbox"), l.Namespace, name), claim)
		s.Warm = slices.ContainsFunc(before.Items, func(p corev1.Pod) bool { return p.Name == s.Name })
		sandboxes = append(sandboxes, s)
	}
	return sandboxes
}

// Bare creates a Sandbox with no template.
func Bare(ctx context.Context, l *lab.Lab, options ...pod.Option) *Sandbox {
	sandbox := create(ctx, l, Core.WithKind("Sandbox"), Spec(l, options...))
	return adopt(ctx, l, sandbox, sandbox)
}

func adopt(ctx context.Context, l *lab.Lab, sandbox, owner lab.Object) *Sandbox {
	s := &Sandbox{sandbox: sandbox, owner: owner, lab: l}
	awaitController(ctx, "the sandbox's pod", func(ctx context.Context) (bool, error) {
		selector := statusOf(ctx, sandbox).Selector
		if selector == "" {
			return false, nil
		}
		pods, err := l.Client.CoreV1().Pods(l.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
		if err == nil && len(pods.Items) == 1 {
			s.Pod = l.Adopt(&pods.Items[0])
		}
		return s.Pod != nil, err
	})
	return s
}

// Marker is the last argument of the sandbox's process. All sandboxes of one template share it.
func (s *Sandbox) Marker(ctx context.Context) string {
	args := lab.Container(s.Running(ctx), lab.ProbeContainer).Args
	return args[len(args)-1]
}

// CountPods counts the pods of every Sandbox that belongs to this one's claim.
func (s *Sandbox) CountPods(ctx context.Context) (count int) {
	sandboxes, err := s.lab.Framework.DynamicClient.Resource(Core.WithResource("sandboxes")).Namespace(s.Namespace).
		List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the Sandboxes")
	pods, err := s.lab.Client.CoreV1().Pods(s.Namespace).List(ctx, metav1.ListOptions{})
	lab.Check(err, "listing the pods")
	for _, sandbox := range sandboxes.Items {
		if owner := metav1.GetControllerOf(&sandbox); owner == nil || owner.Name != s.owner.Name {
			continue
		}
		for _, p := range pods.Items {
			if metav1.IsControlledBy(&p, &sandbox) {
				count++
			}
		}
	}
	return count
}

// Release deletes the claim, or the bare Sandbox.
func (s *Sandbox) Release(ctx context.Context) { s.owner.Delete(ctx) }

// ShutDownAt sets the Sandbox's shutdownTime, which is in whole seconds.
func (s *Sandbox) ShutDownAt(ctx context.Context, when time.Time) {
	s.sandbox.Merge(ctx, fmt.Appendf(nil, `{"spec": {"shutdownTime": %s}}`, lab.JSON(metav1.NewTime(when))))
}

// Reason is that of the Sandbox's Ready condition.
func (s *Sandbox) Reason(ctx context.Context) string {
	if ready := meta.FindStatusCondition(statusOf(ctx, s.sandbox).Conditions, "Ready"); ready != nil {
		return ready.Reason
	}
	return ""
}
