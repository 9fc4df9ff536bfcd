package manifest

import "strings"

// templates is where each kind of workload keeps its pod.
var templates = map[string]string{
	"Pod": "", "PodTemplate": "template", "CronJob": "spec jobTemplate spec template",
	"Deployment": "spec template", "StatefulSet": "spec template", "DaemonSet": "spec template",
	"ReplicaSet": "spec template", "ReplicationController": "spec template", "Job": "spec template",
	"Sandbox": "spec podTemplate", "SandboxTemplate": "spec podTemplate",
}

// PodPath returns the fields that lead to the metadata and the spec of a workload's pods.
func (o Object) PodPath() (fields []string, isWorkload bool) {
	path, isWorkload := templates[o.GetKind()]
	return strings.Fields(path), isWorkload
}
