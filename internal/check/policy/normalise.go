package policy

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// withoutServerFields returns a copy with nothing that an API server wrote when it stored the object.
func withoutServerFields(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object
}

// asNew returns a copy that can be created, even if it was exported from a cluster.
func asNew(object *unstructured.Unstructured) *unstructured.Unstructured {
	fresh := withoutServerFields(object)
	if spec, _ := fresh.Object["spec"].(map[string]any); object.GetUID() != "" {
		removeDerivedFields(fresh, spec, func(string) bool { return true })
	}
	return fresh
}

// removeDerivedFields removes what the server derived, and would refuse to be given.
func removeDerivedFields(object *unstructured.Unstructured, spec map[string]any, chosen func(address string) bool) {
	switch object.GroupVersionKind().GroupKind().String() {
	case "Pod":
		removeMergedSelectors(spec)
	case "Service":
		removeAllocations(spec, chosen)
	case "Job.batch":
		removeJobIdentity(object, spec)
	}
}

// normalise removes what differs between two dry runs of one object, or depends on the
// order in which admission added things. name is what the object was called in its file.
func normalise(sent, admitted *unstructured.Unstructured, name string) (*unstructured.Unstructured, error) {
	encoded, err := withoutServerFields(admitted).MarshalJSON()
	if err != nil {
		return nil, err
	}
	// A made-up name may have been copied anywhere.
	if admitted.GetName() != name && (name == "" || admitted.GetName() == sent.GetName()) {
		encoded = bytes.ReplaceAll(encoded, []byte(admitted.GetName()), []byte(cmp.Or(name, sent.GetGenerateName()+"xxxxx")))
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(encoded); err != nil {
		return nil, err
	}
	if name == "" {
		object.SetName("")
	}
	spec, _ := object.Object["spec"].(map[string]any)
	if object.GetKind() == "Pod" {
		orderPodAdditions(spec)
	}
	// A dry run gives a Service the first address of its range, which no policy could.
	removeDerivedFields(object, spec, func(address string) bool {
		return strings.HasSuffix(address, ".0") || strings.HasSuffix(address, "::")
	})
	return object, nil
}

// removeWhere drops elements from a list, and the list if none is left.
func removeWhere(parent map[string]any, list string, unwanted func(element map[string]any) bool) {
	elements, _ := parent[list].([]any)
	parent[list] = slices.DeleteFunc(elements, func(element any) bool {
		fields, _ := element.(map[string]any)
		return unwanted(fields)
	})
	if len(parent[list].([]any)) == 0 {
		delete(parent, list)
	}
}

func objectsIn(parent map[string]any, list string) []map[string]any {
	elements, _ := parent[list].([]any)
	var objects []map[string]any
	for _, element := range elements {
		if fields, ok := element.(map[string]any); ok {
			objects = append(objects, fields)
		}
	}
	return objects
}

var tokenVolume = regexp.MustCompile(`^kube-api-access-[a-z0-9]{5}$`)

// orderPodAdditions deals with what built-in admission gives every pod. The token volume gets
// a fixed name and place, since whether a container has it matters. The two tolerations go.
func orderPodAdditions(spec map[string]any) {
	tokenFirst := func(parent map[string]any, list string) {
		for i, element := range objectsIn(parent, list) {
			if tokenVolume.MatchString(fmt.Sprint(element["name"])) {
				element["name"] = "kube-api-access-xxxxx"
				parent[list] = slices.Insert(slices.Delete(parent[list].([]any), i, i+1), 0, any(element))
			}
		}
	}
	tokenFirst(spec, "volumes")
	for _, container := range slices.Concat(objectsIn(spec, "initContainers"), objectsIn(spec, "containers")) {
		tokenFirst(container, "volumeMounts")
	}
	removeWhere(spec, "tolerations", func(toleration map[string]any) bool {
		const defaultSeconds = int64(300)
		key := toleration["key"]
		return (key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable) &&
			toleration["tolerationSeconds"] == defaultSeconds
	})
}

// removeMergedSelectors removes the expressions that the server makes of matchLabelKeys, wherever they are in a pod.
func removeMergedSelectors(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			removeMergedSelectors(element)
		}
	case map[string]any:
		match, _ := value["matchLabelKeys"].([]any)
		mismatch, _ := value["mismatchLabelKeys"].([]any)
		if selector, ok := value["labelSelector"].(map[string]any); ok {
			removeWhere(selector, "matchExpressions", func(e map[string]any) bool {
				return slices.Contains(slices.Concat(match, mismatch), e["key"])
			})
		}
		for _, field := range value {
			removeMergedSelectors(field)
		}
	}
}

// removeAllocations removes a Service's address if the server chose it, and the made-up ports of a dry run.
func removeAllocations(spec map[string]any, chosen func(address string) bool) {
	const lastNodePort = 32767
	if address, _ := spec["clusterIP"].(string); address != corev1.ClusterIPNone && chosen(address) {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	for _, holder := range append(objectsIn(spec, "ports"), spec) {
		for _, field := range []string{"nodePort", "healthCheckNodePort"} {
			if port, _ := holder[field].(int64); port > lastNodePort {
				delete(holder, field)
			}
		}
	}
}

// removeJobIdentity removes the selector and labels that the server makes from a Job's uid.
func removeJobIdentity(job *unstructured.Unstructured, spec map[string]any) {
	if spec["manualSelector"] == true {
		return
	}
	delete(spec, "selector")
	for _, label := range []string{batchv1.ControllerUidLabel, "controller-uid", batchv1.JobNameLabel, "job-name"} {
		unstructured.RemoveNestedField(job.Object, "metadata", "labels", label)
		unstructured.RemoveNestedField(spec, "template", "metadata", "labels", label)
	}
}
