package userns

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ktypes "k8s.io/apimachinery/pkg/types"

	"github.com/haruspex/haruspex/internal/manifest"
)

// maker is an object, and what it says about its pods.
type maker struct {
	manifest.Object
	manifest.Pods
	// covers is set for a well-known kind whose template was found. What it makes from that need not be judged again.
	covers bool
	// hasPodsBelow is set if it controls an object that has a template.
	hasPodsBelow bool
}

// makes is the kind that each controller makes from its template. An object can control others too, as Spark's
// driver pod does its executors, and its template says nothing of those.
var makes = map[string]string{
	"Service": "Configuration", "Configuration": "Revision", "Revision": "Deployment", // Knative
	"Deployment": "ReplicaSet", "Rollout": "ReplicaSet", "DeploymentConfig": "ReplicationController",
	"CronJob": "Job", "ScaledJob": "Job",
	"ReplicaSet": podKind, "ReplicationController": podKind, "StatefulSet": podKind, "DaemonSet": podKind,
	"Job": podKind, "Sandbox": podKind,
}

const podKind = "Pod"

// family has the makers that have a UID.
type family map[ktypes.UID]*maker

func familyOf(makers []*maker) family {
	f := family{}
	for _, m := range makers {
		if m.GetUID() != "" {
			f[m.GetUID()] = m
		}
	}
	for _, m := range makers {
		f.addUnreadOwner(m)
	}
	return f
}

// addUnreadOwner lets a pod be shown under the name of its controller, when that is not among the objects.
func (f family) addUnreadOwner(m *maker) {
	owner := metav1.GetControllerOfNoCopy(m)
	if m.GetKind() != podKind || owner == nil || owner.UID == "" || f[owner.UID] != nil {
		return
	}
	if owner.Kind == "Node" || owner.Kind == podKind {
		return
	}
	object := m.Object
	object.Unstructured = &unstructured.Unstructured{}
	object.SetAPIVersion(owner.APIVersion)
	object.SetKind(owner.Kind)
	object.SetNamespace(m.GetNamespace())
	object.SetName(owner.Name)
	f[owner.UID] = &maker{Object: object}
}

// lineOf returns a maker and the controllers that it is shown under, with the topmost last.
// It returns nothing for one that was made from the template of a controller, which is judged in its place.
func (f family) lineOf(m *maker) []*maker {
	const longestLine = 20
	line, isFromTemplate := []*maker{m}, true
	for range longestLine {
		last := line[len(line)-1]
		reference := metav1.GetControllerOfNoCopy(last)
		if reference == nil || f[reference.UID] == nil {
			return line
		}
		owner := f[reference.UID]
		isFromTemplate = isFromTemplate && makes[owner.GetKind()] == last.GetKind()
		if owner.covers && isFromTemplate {
			return nil
		}
		if owner.covers {
			return line
		}
		line = append(line, owner)
	}
	return line[:1] // they control each other
}
