package session

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/timescale"
)

// ProbeContainer is the name of a pod's first container.
const ProbeContainer = "probe"

// PodName returns a new name for a pod, or for an object that a controller names a pod after. The AWS VPC CNI applies
// the same policies to all pods whose names differ only after the last hyphen, so the id comes before that.
func PodName(prefix string) string { return prefix + "-" + NewID() + "-0" }

// ProbePod returns a pod in which the probe idles, with the options applied, and then fitted to the cluster.
func (s Session) ProbePod(namespace string, options ...pod.Option) *corev1.Pod {
	name := PodName("probe")
	p := &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: namespace, Labels: map[string]string{RunLabel: s.RunID}},
		Spec: corev1.PodSpec{
			RestartPolicy:                 corev1.RestartPolicyNever,
			AutomountServiceAccountToken:  new(false),
			EnableServiceLinks:            new(false),
			TerminationGracePeriodSeconds: new(int64(1)),
			Containers: []corev1.Container{{
				Name:            ProbeContainer,
				Image:           s.Supplies.ProbeImage,
				ImagePullPolicy: corev1.PullNever,
				Args:            []string{probe.Idle, name},
				Env:             []corev1.EnvVar{{Name: probe.MarkerVariable, Value: name}},
				SecurityContext: &corev1.SecurityContext{},
			}},
		},
	}
	if timescale.Factor() > 1 {
		pod.Env(timescale.Variable, fmt.Sprint(timescale.Factor()))(p)
	}
	for _, option := range options {
		option(p)
	}
	if s.Existing != nil {
		p.Spec.Tolerations = nil // there, only the user says which taints to ignore
		s.fit(p)
	}
	p.Spec.Tolerations = append(p.Spec.Tolerations, s.Nodes.Placement.Tolerations...)
	return p
}

// fit fills in what a cluster of the user's demands and the options have left open.
func (s Session) fit(p *corev1.Pod) {
	f := s.Existing
	if f.PullSecret.Name != "" {
		p.Spec.ImagePullSecrets = []corev1.LocalObjectReference{{Name: f.PullSecret.Name}}
	}
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			c := &containers[i]
			if f.Pulls || !strings.HasPrefix(c.Image, "localhost/") {
				c.ImagePullPolicy = corev1.PullIfNotPresent
			}
			if f.Admission.RefusesRoot != "" {
				restrict(p, c, f.Admission.AssignsIDs)
			} else if f.Admission.AssignsIDs && (s.NeedsRoot || isPrivileged(c)) {
				askForRoot(p, c)
			}
			if f.Admission.WantsLimits != "" {
				limit(&c.Resources)
			}
		}
	}
}

func restrict(p *corev1.Pod, c *corev1.Container, assignsIDs bool) {
	if asked := c.SecurityContext; asked != nil && *asked != (corev1.SecurityContext{}) {
		return
	}
	restricted := &corev1.Pod{
		Spec: corev1.PodSpec{Containers: []corev1.Container{{SecurityContext: &corev1.SecurityContext{}}}},
	}
	pod.Restricted(restricted)
	c.SecurityContext = restricted.Spec.Containers[0].SecurityContext
	ownUsers := p.Spec.HostUsers != nil && !*p.Spec.HostUsers // an assigned id would be above that pod's range
	if assignsIDs && !ownUsers {
		c.SecurityContext.RunAsUser, c.SecurityContext.RunAsGroup = nil, nil
	}
}

func isPrivileged(c *corev1.Container) bool {
	return c.SecurityContext != nil && c.SecurityContext.Privileged != nil && *c.SecurityContext.Privileged
}

// askForRoot is not for every pod: a controller may lack the user's right to run one as root.
func askForRoot(p *corev1.Pod, c *corev1.Container) {
	if shared := p.Spec.SecurityContext; shared != nil && shared.RunAsUser != nil {
		return
	}
	if c.SecurityContext == nil {
		c.SecurityContext = &corev1.SecurityContext{}
	}
	if own := c.SecurityContext; own.RunAsUser == nil {
		own.RunAsUser, own.RunAsGroup, own.RunAsNonRoot = new(int64(0)), new(int64(0)), new(false)
	}
}

func limit(r *corev1.ResourceRequirements) {
	fill := func(given corev1.ResourceList, cpu, memory string) corev1.ResourceList {
		filled := corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse(cpu),
			corev1.ResourceMemory: resource.MustParse(memory),
		}
		maps.Copy(filled, given)
		return filled
	}
	r.Requests, r.Limits = fill(r.Requests, "10m", "16Mi"), fill(r.Limits, "500m", "128Mi")
}
