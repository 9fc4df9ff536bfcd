package existing

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/session"
)

// TryAdmission finds, by dry runs, the plainest pod that the cluster takes, and notes that in s.Existing.
func TryAdmission(ctx context.Context, client kubernetes.Interface, s session.Session) error {
	t, found := &trials{client: client, session: s}, &s.Existing.Admission
	admitted, refusal := t.try(ctx)
	if refusal != "" {
		if refusal = t.concede(ctx, refusal); refusal != "" {
			return errors.New("the cluster refuses even a restricted pod with limits: " + refusal)
		}
		admitted, _ = t.try(ctx)
	}
	if len(probeIn(admitted).Resources.Limits) > 0 {
		found.AddsLimits = "the cluster gives every pod limits"
	}
	if found.RefusesRoot == "" {
		t.keepRoot(ctx, admitted)
	}
	if s.Existing.Intrusive && found.RefusesRoot == "" {
		_, found.RefusesPrivilege = t.try(ctx, pod.Privileged, func(p *corev1.Pod) { p.Spec.HostPID = true })
	}
	return t.err
}

// trials are dry runs of the probe's pod, as the session would send it.
type trials struct {
	client  kubernetes.Interface
	session session.Session
	// err is the first failure that was no refusal. Nothing is sent after it.
	err error
}

// try returns the pod as it was admitted, or else an empty one.
func (t *trials) try(ctx context.Context, options ...pod.Option) (admitted *corev1.Pod, refusal string) {
	if t.err != nil {
		return &corev1.Pod{}, ""
	}
	admitted, err := dryRun(ctx, t.client, t.session.ProbePod(t.session.AgentNamespace(), options...))
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		return &corev1.Pod{}, disclose.NewFilter(nil).Message(err.Error()) // it may quote what was injected
	}
	if t.err = err; err != nil {
		return &corev1.Pod{}, ""
	}
	return admitted, ""
}

// concede returns a refusal if no concession helps. One refusal names only its first cause.
// So each concession is made together with the other, and then taken back if it was needless.
func (t *trials) concede(ctx context.Context, refusal string) string {
	found := &t.session.Existing.Admission
	*found = session.Admission{RefusesRoot: refusal, WantsLimits: refusal}
	if _, refusal = t.try(ctx); refusal != "" {
		found.AssignsIDs = true // it may be our user id that is refused
		if admitted, _ := t.try(ctx); userOf(admitted).id == 0 {
			return refusal
		}
	}
	for _, concession := range []*string{&found.RefusesRoot, &found.WantsLimits} {
		*concession = ""
		_, *concession = t.try(ctx)
	}
	return ""
}

// keepRoot deals with a cluster that admits a plain pod, and changes it so that it is not root.
func (t *trials) keepRoot(ctx context.Context, plain *corev1.Pod) {
	found, given := &t.session.Existing.Admission, userOf(plain)
	if given.id == 0 {
		if given.nonRoot {
			found.RefusesRoot = "the cluster sets runAsNonRoot in every pod"
		}
		return
	}
	found.AssignsIDs = true
	t.session.NeedsRoot = true
	admitted, refusal := t.try(ctx)
	t.session.NeedsRoot = false
	if refusal != "" {
		found.RefusesRoot = "the cluster assigns user ids, and refuses root: " + refusal
	} else if userOf(admitted) != (user{}) {
		found.RefusesRoot = "the cluster assigns user ids, even to a pod that asks for root"
	}
}

// user is who the probe runs as. The zero value is root, as in its image.
type user struct {
	id      int64
	nonRoot bool
}

func userOf(p *corev1.Pod) user {
	own := cmp.Or(probeIn(p).SecurityContext, &corev1.SecurityContext{})
	shared := cmp.Or(p.Spec.SecurityContext, &corev1.PodSecurityContext{})
	return user{
		id:      *cmp.Or(own.RunAsUser, shared.RunAsUser, new(int64)),
		nonRoot: *cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot, new(bool)),
	}
}

// probeIn goes by name, since an injected container may come first.
func probeIn(p *corev1.Pod) corev1.Container {
	for _, c := range p.Spec.Containers {
		if c.Name == session.ProbeContainer {
			return c
		}
	}
	return corev1.Container{}
}
