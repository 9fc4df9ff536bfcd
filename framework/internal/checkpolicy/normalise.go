package checkpolicy

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// withoutHistory returns a copy with nothing that an API server wrote when it stored the object.
func withoutHistory(object *unstructured.Unstructured) *unstructured.Unstructured {
	object = object.DeepCopy()
	delete(object.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", field)
	}
	return object
}

// withoutChance removes what differs between two dry runs of one object, or with the
// order in which admission added things. name is what the object was called in its file.
func withoutChance(sent, admitted *unstructured.Unstructured, name string) (*unstructured.Unstructured, error) {
	encoded, err := withoutHistory(admitted).MarshalJSON()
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
	sentSpec, _ := sent.Object["spec"].(map[string]any)
	switch object.GroupVersionKind().GroupKind().String() {
	case "Pod":
		removePodAdditions(spec)
	case "Service":
		removeAllocations(spec, sentSpec)
	case "Job.batch":
		removeJobIdentity(object, spec)
	}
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

// removePodAdditions takes out the token volume and the two tolerations that built-in admission gives every pod.
func removePodAdditions(spec map[string]any) {
	isToken := func(element map[string]any) bool { return tokenVolume.MatchString(fmt.Sprint(element["name"])) }
	removeWhere(spec, "volumes", isToken)
	for _, container := range slices.Concat(objectsIn(spec, "initContainers"), objectsIn(spec, "containers")) {
		removeWhere(container, "volumeMounts", isToken)
	}
	removeWhere(spec, "tolerations", func(toleration map[string]any) bool {
		const defaultSeconds = int64(300)
		key := toleration["key"]
		return (key == corev1.TaintNodeNotReady || key == corev1.TaintNodeUnreachable) && toleration["tolerationSeconds"] == defaultSeconds
	})
}

// removeAllocations takes out the addresses and ports that the server chose.
func removeAllocations(spec, sent map[string]any) {
	if sent["clusterIP"] == nil && spec["clusterIP"] != corev1.ClusterIPNone {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	if sent["healthCheckNodePort"] == nil {
		delete(spec, "healthCheckNodePort")
	}
	for _, port := range objectsIn(spec, "ports") {
		if !slices.ContainsFunc(objectsIn(sent, "ports"), func(asked map[string]any) bool { return asked["nodePort"] == port["nodePort"] }) {
			delete(port, "nodePort")
		}
	}
}

// removeJobIdentity takes out the selector and labels that the server makes from a Job's uid.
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
