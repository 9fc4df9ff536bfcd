package egress

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// family is a workload's topmost object, its pods, and the objects whose templates stand in if it has none.
type family struct {
	top             manifest.Object
	pods, templates []manifest.Object
}

// familiesOf groups the objects whose labels are known. It also returns the titles of all that control one.
func familiesOf(makers []manifest.Object) (families []*family, owners map[string]bool) {
	known := map[string]manifest.Object{}
	for _, object := range makers {
		if hasKnownLabels(object) {
			known[object.Title()] = object
		}
		if object.GetKind() == agentsandbox.TemplateKind {
			known[object.GetNamespace()+"/"+templateLabels(object.GetName())[templateHashLabel]] = object
		}
	}
	owners, byTop := map[string]bool{}, map[string]*family{}
	for _, object := range makers {
		if !hasKnownLabels(object) {
			continue
		}
		if owner, isOwned := controllerOf(object); isOwned {
			owners[owner.Title()] = true
		}
		top := topOf(object, known)
		f := byTop[top.Title()]
		if f == nil {
			f = &family{top: top}
			byTop[top.Title()], families = f, append(families, f)
		}
		if _, isTopKnown := known[top.Title()]; object.GetKind() == "Pod" {
			f.pods = append(f.pods, object)
		} else if object.Title() == top.Title() || !isTopKnown {
			f.templates = append(f.templates, object)
		}
	}
	return families, owners
}

// controllerOf returns an object with only the controller's kind and name.
func controllerOf(object manifest.Object) (owner manifest.Object, isOwned bool) {
	reference := metav1.GetControllerOfNoCopy(object)
	if reference == nil {
		return owner, false
	}
	return renamed(object, reference.Kind, reference.Name), true
}

func renamed(object manifest.Object, kind, name string) manifest.Object {
	other := manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: object.Source}
	other.File, other.Line = object.File, object.Line
	other.SetKind(kind)
	other.SetNamespace(object.GetNamespace())
	other.SetName(name)
	return other
}

// topOf returns what an object's pods are shown under. That has a name which stays the same from day to day.
func topOf(object manifest.Object, known map[string]manifest.Object) manifest.Object {
	if template, found := known[object.GetNamespace()+"/"+object.GetLabels()[templateHashLabel]]; found {
		return template
	}
	const longestLine = 10
	top := object
	for range longestLine {
		owner, isOwned := controllerOf(top)
		if !isOwned {
			return top
		}
		// The ReplicaSet of a Deployment's pod need not be in the input.
		deployment, isHashed := strings.CutSuffix(owner.GetName(), "-"+top.GetLabels()["pod-template-hash"])
		if _, isKnown := known[owner.Title()]; !isKnown && isHashed && owner.GetKind() == "ReplicaSet" {
			owner = renamed(top, "Deployment", deployment)
		}
		switch next, isKnown := known[owner.Title()]; {
		case owner.GetKind() == "Pod": // its labels say nothing of the pods that it starts
			return top
		case owner.GetKind() == "Node": // a static pod is named after its node
			return renamed(top, top.GetKind(), strings.TrimSuffix(top.GetName(), "-"+owner.GetName()))
		case isKnown:
			top = next
		case owner.GetKind() != agentsandbox.TemplateKind && hasGeneratedName(top.GetKind()):
			return owner
		default:
			return top
		}
	}
	return object // they control each other
}

func hasGeneratedName(kind string) bool {
	return slices.Contains([]string{"Pod", "ReplicaSet", "ReplicationController", "Job"}, kind)
}
