package admission

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/protocol/mutator"
)

func sentPod() *corev1.Pod {
	own := corev1.Container{Name: lab.ProbeContainer, Env: []corev1.EnvVar{ownVariable}}
	return &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{own}}}
}

func withSidecar(p *corev1.Pod, argument string) *corev1.Pod {
	sidecar := corev1.Container{Name: mutator.SidecarName, Args: []string{argument}}
	p.Spec.InitContainers = append(p.Spec.InitContainers, sidecar)
	return p
}

// injected does what the injectors of an APM agent and of a service mesh do.
func injected(p *corev1.Pod) *corev1.Pod {
	for _, containers := range [][]corev1.Container{p.Spec.InitContainers, p.Spec.Containers} {
		for i := range containers {
			containers[i].Env = append(containers[i].Env, corev1.EnvVar{Name: "APM_LICENCE", Value: "SECRET"})
			containers[i].VolumeMounts = []corev1.VolumeMount{{Name: "SECRET", MountPath: "/apm"}}
		}
	}
	p.Labels = map[string]string{"team": "SECRET"}
	p.Spec.Volumes = []corev1.Volume{{Name: "SECRET"}}
	p.Spec.InitContainers = append(p.Spec.InitContainers, corev1.Container{Name: "sidecar"})
	p.Spec.Containers = append([]corev1.Container{{Name: "SECRET"}}, p.Spec.Containers...)
	return p
}

func TestEvidenceHasNothingThatTheClusterInjects(t *testing.T) {
	answer := lab.Answer{Status: 201, Warnings: []string{"SECRET"}}
	NewWithT(t).Expect(summarise(injected(withSidecar(sentPod(), "a")), answer)).To(Equal(admitted{
		Answer: accepted, Sidecars: []string{mutator.SidecarName}, Env: []string{ownKept},
	}))
}

func TestInjectionIsNoDifferenceBetweenRoutes(t *testing.T) {
	g := NewWithT(t)
	own := func(p *corev1.Pod) *corev1.Pod { return withoutInjected(p, injected(sentPod()), sentPod()) }
	injectedLast := own(injected(withSidecar(sentPod(), "a")))
	g.Expect(differences(injectedLast, own(withSidecar(injected(sentPod()), "a")))).To(BeEmpty())
	g.Expect(differences(injectedLast, own(withSidecar(injected(sentPod()), "b")))).
		To(ConsistOf("Spec.InitContainers.Args"))
	labelled := injected(withSidecar(sentPod(), "a"))
	labelled.Labels["extra"] = "SECRET"
	g.Expect(differences(injectedLast, own(labelled))).To(ConsistOf(`Labels["extra"]`))
}

func TestAFieldThatTheClusterFillsInIsNotComparedInTheSidecar(t *testing.T) {
	plain := sentPod()
	plain.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{Prefix: "APM"}}
	NewWithT(t).Expect(filledInSidecar(sentPod(), plain)).To(ConsistOf("Spec.InitContainers.EnvFrom"))
}
