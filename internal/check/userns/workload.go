package userns

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/internal/manifest"
)

// workload is an object that makes pods, with everything that it controls.
type workload struct {
	manifest.Object
	pods []podOf
	// missing says why it has, or may have, pods that could not be found.
	missing []finding
}

// podOf is one kind of pod that a workload makes.
type podOf struct {
	namespace string
	template  corev1.PodTemplateSpec
	// specPath leads to the pod's spec in the workload. It is nil if the pod is from an object that the workload controls.
	specPath manifest.FieldPath
	// place tells it from the workload's other pods.
	place string
	// statefulSet is the name that its claims have in theirs.
	statefulSet            string
	firstOrdinal, replicas int64
}

// findWorkloads returns each workload once, however many of the objects it controls. live is set if the objects are
// all that a cluster has.
func findWorkloads(objects []manifest.Object, excusedKinds []string, live bool) ([]*workload, error) {
	makers := findMakers(objects)
	owners := familyOf(makers)
	tops := map[*maker]*maker{}
	for _, m := range makers {
		line := owners.lineOf(m)
		if line == nil {
			continue
		}
		tops[m] = line[len(line)-1]
		for _, owner := range line[1:] {
			owner.hasPodsBelow = owner.hasPodsBelow || len(m.Templates) > 0
		}
	}

	var workloads []*workload
	byTop := map[*maker]*workload{}
	for _, m := range makers {
		top := tops[m]
		if top == nil {
			continue
		}
		if byTop[top] == nil {
			byTop[top] = &workload{Object: top.Object}
			workloads = append(workloads, byTop[top])
		}
		w := byTop[top]
		err := w.addPods(m, m == top)
		switch {
		case err != nil && !live:
			return nil, m.Errorf("%w", err)
		case err != nil: // one odd object must not end the audit of a cluster
			w.addMissing(m, m == top, "makes pods, but "+err.Error(), excusedKinds)
		case m.hasUnseenPods(live):
			w.addMissing(m, m == top, m.Missing, excusedKinds)
		}
	}
	return slices.DeleteFunc(workloads, func(w *workload) bool { return len(w.pods)+len(w.missing) == 0 }), nil
}

func findMakers(objects []manifest.Object) (makers []*maker) {
	finder := manifest.NewPodFinder(objects, nil)
	for _, object := range objects {
		_, isWellKnown := object.PodPath()
		m := &maker{Object: object, Pods: finder.Find(object)}
		m.covers = isWellKnown && m.Missing == ""
		if m.covers || m.MayExist() {
			makers = append(makers, m)
		}
	}
	return makers
}

// hasUnseenPods lets the objects that a maker controls stand for the template that it lacks.
func (m *maker) hasUnseenPods(live bool) bool {
	// In a cluster, an object of an unknown kind that has no template and controls no pod is taken to make none.
	isIdle := live && m.AreInDoubt()
	return m.Missing != "" && !m.hasPodsBelow && !isIdle
}

func (w *workload) addPods(m *maker, isOwn bool) error {
	for _, template := range m.Templates {
		if len(template.Spec.Containers) == 0 {
			return fmt.Errorf("%s has no container", template.SpecPath)
		}
		p := podOf{namespace: m.GetNamespace(), template: template.PodTemplateSpec}
		switch {
		case isOwn && len(m.Templates) > 1:
			p.specPath, p.place = template.SpecPath, template.SpecPath.String()
		case isOwn:
			p.specPath = template.SpecPath
		case m.GetKind() != podKind: // a pod's name changes, so the findings of all of them are merged
			p.place = m.GetKind() + " " + m.GetName()
		}
		if m.GroupVersionKind().Group == "serving.knative.dev" {
			giveProbesAPort(&p.template.Spec)
		}
		if err := p.addClaimTemplates(m.Object); err != nil {
			return errors.New("spec.volumeClaimTemplates is not a list of PersistentVolumeClaims")
		}
		w.pods = append(w.pods, p)
	}
	return nil
}

func (w *workload) addMissing(m *maker, isOwn bool, why string, excusedKinds []string) {
	f := finding{Effect: unjudged, Cause: causeNoTemplate, Why: "it " + why}
	if !isOwn {
		f.Field = m.GetKind() + " " + m.GetName()
	}
	if kind := m.GroupVersionKind().GroupKind(); m.IsOfKind(excusedKinds) {
		f.ExcusedBy = excuseKinds(kind)
	} else {
		f.Excusable = excuseKinds(kind)
	}
	w.missing = append(w.missing, f)
}

// giveProbesAPort stands in for Knative, which aims a probe with no port at the container's own.
func giveProbesAPort(spec *corev1.PodSpec) {
	for _, c := range spec.Containers {
		own := intstr.FromInt32(8080)
		if len(c.Ports) > 0 && c.Ports[0].ContainerPort != 0 {
			own = intstr.FromInt32(c.Ports[0].ContainerPort)
		}
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
			switch {
			case probe == nil:
			case probe.HTTPGet != nil:
				probe.HTTPGet.Port = cmp.Or(probe.HTTPGet.Port, own)
			case probe.TCPSocket != nil:
				probe.TCPSocket.Port = cmp.Or(probe.TCPSocket.Port, own)
			}
		}
	}
}

// addClaimTemplates gives the pod a volume for each of the volumeClaimTemplates of a StatefulSet or a kind like it.
func (p *podOf) addClaimTemplates(object manifest.Object) error {
	if object.GetKind() == "StatefulSet" {
		p.statefulSet = object.GetName()
		p.replicas, _, _ = unstructured.NestedInt64(object.Object, "spec", "replicas")
		p.firstOrdinal, _, _ = unstructured.NestedInt64(object.Object, "spec", "ordinals", "start")
	}
	claims, _, _ := unstructured.NestedSlice(object.Object, "spec", "volumeClaimTemplates")
	for _, item := range claims {
		fields, _ := item.(map[string]any)
		claim, err := convert[corev1.PersistentVolumeClaim](fields)
		if err != nil {
			return err
		}
		template := &corev1.PersistentVolumeClaimTemplate{Spec: claim.Spec}
		template.Annotations = claim.Annotations
		replaced := func(v corev1.Volume) bool { return v.Name == claim.Name }
		p.template.Spec.Volumes = append(slices.DeleteFunc(p.template.Spec.Volumes, replaced), corev1.Volume{
			Name:         claim.Name,
			VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{VolumeClaimTemplate: template}},
		})
	}
	return nil
}

func convert[T any](fields map[string]any) (typed T, err error) {
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed)
	return typed, err
}
