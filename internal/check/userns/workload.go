package userns

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/internal/manifest"
)

// workload is an object that makes pods, with everything that it controls.
type workload struct {
	manifest.Object
	pods []podOf
	// missing is set if it has, or may have, pods that could not be found.
	missing *finding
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
	statefulSet string
	replicas    int
}

// maker is an object, and what it says about its pods.
type maker struct {
	manifest.Object
	manifest.Pods
	// covers is set if it is known to make no other pods than those of its template.
	covers bool
}

// family has the makers that have a UID.
type family map[ktypes.UID]*maker

// findWorkloads returns each workload once, however many of the objects it controls. live is set if the objects are
// all that a cluster has.
func findWorkloads(objects []manifest.Object, excusedKinds []string, live bool) ([]*workload, error) {
	finder := manifest.NewPodFinder(objects, excusedKinds)
	var makers []*maker
	owners := family{}
	for _, object := range objects {
		_, isWellKnown := object.PodPath()
		m := &maker{Object: object, Pods: finder.Find(object)}
		m.covers = isWellKnown && m.Missing == ""
		if m.covers || m.Missing != "" || len(m.Templates) > 0 {
			makers = append(makers, m)
			if object.GetUID() != "" {
				owners[object.GetUID()] = m
			}
		}
	}
	owners.addUnreadOwners(makers)

	var workloads []*workload
	byTop := map[*maker]*workload{}
	for _, m := range makers {
		top, isCovered := owners.top(m)
		if isCovered {
			continue
		}
		if byTop[top] == nil {
			byTop[top] = &workload{Object: top.Object}
			workloads = append(workloads, byTop[top])
		}
		if err := byTop[top].add(m, m == top); err != nil {
			return nil, m.Errorf("%w", err)
		}
	}
	for top, w := range byTop {
		w.noteMissing(top, live)
	}
	return slices.DeleteFunc(workloads, func(w *workload) bool { return len(w.pods) == 0 && w.missing == nil }), nil
}

// addUnreadOwners lets pods be shown under the name of their controller, when that is not among the objects.
func (f family) addUnreadOwners(makers []*maker) {
	for _, m := range makers {
		owner := metav1.GetControllerOfNoCopy(m)
		if m.GetKind() != "Pod" || owner == nil || owner.UID == "" || owner.Kind == "Node" || f[owner.UID] != nil {
			continue
		}
		object := m.Object
		object.Unstructured = &unstructured.Unstructured{}
		object.SetAPIVersion(owner.APIVersion)
		object.SetKind(owner.Kind)
		object.SetNamespace(m.GetNamespace())
		object.SetName(owner.Name)
		f[owner.UID] = &maker{Object: object}
	}
}

// top returns the last of a maker's chain of controllers, and whether one of them covers its pods.
func (f family) top(m *maker) (top *maker, isCovered bool) {
	const longestChain = 20
	top = m
	for range longestChain {
		owner := metav1.GetControllerOfNoCopy(top)
		if owner == nil || f[owner.UID] == nil {
			return top, isCovered
		}
		top = f[owner.UID]
		isCovered = isCovered || top.covers
	}
	return m, false // objects that control each other cover nothing
}

func (w *workload) add(m *maker, isOwn bool) error {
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
		case m.GetKind() != "Pod": // a pod's name changes, so the findings of all of them are merged
			p.place = m.GetKind() + " " + m.GetName()
		}
		if err := p.addClaimTemplates(m.Object); err != nil {
			return err
		}
		w.pods = append(w.pods, p)
	}
	return nil
}

// noteMissing lets the objects that a workload controls stand for the template that it lacks.
func (w *workload) noteMissing(top *maker, live bool) {
	hasOthers := slices.ContainsFunc(w.pods, func(p podOf) bool { return p.specPath == nil })
	// In a cluster, an object of an unknown kind that has no template and controls no pod is taken to make none.
	isIdle := live && strings.HasPrefix(top.Missing, "may make pods")
	if top.Missing == "" || hasOthers || isIdle {
		return
	}
	w.missing = &finding{Effect: unjudged, Cause: causeNoTemplate, Why: "it " + top.Missing}
	flag := "--excuse-kind " + w.GroupVersionKind().GroupKind().String()
	if top.Excused {
		w.missing.ExcusedBy = flag
	} else {
		w.missing.Excusable = flag
	}
}

// addClaimTemplates gives the pod a volume for each of the volumeClaimTemplates of a StatefulSet or a kind like it.
func (p *podOf) addClaimTemplates(object manifest.Object) error {
	if object.GetKind() == "StatefulSet" {
		replicas, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
		p.statefulSet, p.replicas = object.GetName(), int(replicas)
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
