package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Pods is what an object says about the pods that it makes. The zero value means that it makes none.
// An object can have both Templates and a Missing: a check then judges those, and is still incomplete.
type Pods struct {
	Templates []PodTemplate
	// Missing says why there are, or may be, pods that Templates does not show. It holds none of the user's values.
	// It reads on from the object's title, as in "Prometheus shop/metrics makes pods, but ...".
	Missing string
	// Excused is set with Missing if the user named the kind. The check can then pass, and its report must say so.
	Excused bool
}

const unknownKind = "may make pods: Haruspex does not know its kind, and it has no pod template"

// MayExist reports whether the object makes pods, or may.
func (p *Pods) MayExist() bool { return len(p.Templates) > 0 || p.Missing != "" }

// AreInDoubt reports whether nothing but the object's unknown kind suggests that it makes pods.
func (p *Pods) AreInDoubt() bool { return p.Missing == unknownKind }

// PodTemplate is one kind of pod that an object makes. The template of a Pod is the pod itself.
type PodTemplate struct {
	corev1.PodTemplateSpec
	// SpecPath leads to the pod's spec, such as spec.template.spec.
	SpecPath FieldPath
}

// PodFinder tells which pods objects make.
type PodFinder struct {
	excusedKinds []string
	// workloads has the objects that others may refer to for their template.
	workloads map[workloadName]bool
}

type workloadName struct{ kind, namespace, name string }

// NewPodFinder returns a finder for the objects of one check. Give them their default namespace first.
// An excused kind is written as KIND or KIND.GROUP, in either case.
func NewPodFinder(objects []Object, excusedKinds []string) *PodFinder {
	f := &PodFinder{excusedKinds: excusedKinds, workloads: map[workloadName]bool{}}
	for _, object := range objects {
		if _, isWorkload := object.PodPath(); isWorkload {
			f.workloads[workloadName{object.GetKind(), object.GetNamespace(), object.GetName()}] = true
		}
	}
	return f
}

// Find returns the pods of any object, from a file or from a cluster.
func (f *PodFinder) Find(object Object) Pods {
	pods := f.find(object)
	pods.Excused = pods.Missing != "" && object.IsOfKind(f.excusedKinds)
	return pods
}

// IsOfKind says whether any of the names is the object's KIND or KIND.GROUP, in either case.
func (o Object) IsOfKind(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return strings.EqualFold(name, o.GetKind()) || strings.EqualFold(name, o.groupKind().String())
	})
}

func (f *PodFinder) find(object Object) Pods {
	if other, refers := object.templateHolder(); refers {
		if f.workloads[other] {
			return Pods{} // they are that object's pods
		}
		return Pods{Missing: fmt.Sprintf("makes pods from the template of %s %s, which is not in the input",
			other.kind, other.name)}
	}
	if path, isWorkload := object.PodPath(); isWorkload {
		return object.podsAt(path)
	}
	kind := object.groupKind()
	switch {
	case operators.has(kind):
		// What looks like a pod spec here only adds to the pod that the operator writes.
		return Pods{Missing: "makes pods, but its controller writes their template"}
	case builtIn().has(kind) || withoutPods.has(kind):
		return Pods{}
	}
	var pods Pods
	pods.search(object.Object, nil, nil)
	if !pods.MayExist() {
		pods.Missing = unknownKind
	}
	return pods
}

func (o Object) groupKind() schema.GroupKind { return o.GroupVersionKind().GroupKind() }

// PodPath returns the fields that lead to the metadata and the spec of a well-known workload's pods.
// PodFinder knows more kinds.
func (o Object) PodPath() (fields []string, isWorkload bool) {
	path, isWorkload := workloads[o.groupKind()]
	return slices.Clip(path), isWorkload
}

// templateHolder returns the object that this one names in place of having a template.
func (o Object) templateHolder() (other workloadName, refers bool) {
	field := func(path ...string) string {
		value, _, _ := unstructured.NestedString(o.Object, path...)
		return value
	}
	other.namespace = o.GetNamespace()
	switch o.groupKind() {
	case rollout:
		other.kind, other.name = field("spec", "workloadRef", "kind"), field("spec", "workloadRef", "name")
	case sandboxClaim, sandboxWarmPool:
		other.kind, other.name = "SandboxTemplate", field("spec", "sandboxTemplateRef", "name")
	}
	return other, other.name != ""
}

// podsAt is lenient, since the Reader has checked the fields of a file, and a cluster may be newer than Haruspex.
func (o Object) podsAt(path FieldPath) Pods {
	template := PodTemplate{SpecPath: path.child("spec")}
	value, _, _ := unstructured.NestedFieldNoCopy(o.Object, path...)
	fields, _ := value.(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &template.PodTemplateSpec); err != nil {
		return Pods{Missing: fmt.Sprintf("makes pods, but %s is not a pod spec", template.SpecPath)}
	}
	if !builtIn().has(o.groupKind()) {
		nameContainers(&template.Spec)
	}
	return Pods{Templates: []PodTemplate{template}}
}

// search adds every pod spec at or below value. parent is the object that has value as a field, if there is one.
func (p *Pods) search(value any, path FieldPath, parent map[string]any) {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			p.search(item, path.item(i), nil)
		}
	case map[string]any:
		if containers, _ := value["containers"].([]any); len(containers) > 0 && len(path) > 0 {
			p.add(value, path, parent)
			return
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if isStatus := len(path) == 0 && key == "status"; !isStatus {
				p.search(value[key], path.child(key), value)
			}
		}
	}
}

// add takes only a whole pod spec. Anything else is a part, to which a controller adds what cannot be seen here.
func (p *Pods) add(spec map[string]any, path FieldPath, parent map[string]any) {
	template := PodTemplate{SpecPath: path}
	if fault := decodeStrictly(spec, nil, func() any { return new(corev1.PodSpec) }); fault != nil {
		p.Missing = fmt.Sprintf("makes pods, but %s is not a plain pod spec: see its field %s", path, fault.path)
		return
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(spec, &template.Spec) // it has just been decoded
	if slices.ContainsFunc(template.Spec.Containers, func(c corev1.Container) bool { return c.Image == "" }) {
		p.Missing = fmt.Sprintf("makes pods, but %s is only part of their spec: a container has no image", path)
		return
	}
	if path[len(path)-1] == "spec" {
		template.Labels, _, _ = unstructured.NestedNullCoercingStringMap(parent, "metadata", "labels")
		template.Annotations, _, _ = unstructured.NestedNullCoercingStringMap(parent, "metadata", "annotations")
	}
	nameContainers(&template.Spec)
	p.Templates = append(p.Templates, template)
}

// nameContainers stands in for controllers that let a container go without a name, as Knative does.
func nameContainers(spec *corev1.PodSpec) {
	for i := range spec.Containers {
		if spec.Containers[i].Name == "" {
			spec.Containers[i].Name = fmt.Sprint("container-", i)
		}
	}
}
