package egress

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

// isCalled reports whether text is the workload's KIND/NAME, KIND/NAMESPACE/NAME or title.
func isCalled(text, kind, namespace, name string) bool {
	asked, rest, _ := strings.Cut(strings.Replace(text, " ", "/", 1), "/")
	return strings.EqualFold(asked, kind) && (rest == name || rest == namespace+"/"+name)
}

func (s source) chooses(object manifest.Object) bool {
	switch {
	case len(s.namespaces) > 0 && !slices.Contains(s.namespaces, object.GetNamespace()):
		return false
	case s.asObjects != nil:
		return slices.ContainsFunc(s.asObjects, func(o manifest.Object) bool { return o.Title() == object.Title() })
	default:
		name := object.GetName()
		return s.as == "" || s.as == name || isCalled(s.as, object.GetKind(), object.GetNamespace(), name)
	}
}

// chooseSubjects marks the workloads that the check is about, and records those of them that it cannot judge.
func (w *world) chooseSubjects(s source) error {
	var others []string
	var chosenUnjudged []manifest.Object
	for _, object := range w.unjudged {
		if s.chooses(object) {
			chosenUnjudged = append(chosenUnjudged, object)
			w.gaps = append(w.gaps, w.unjudgedGap(object))
		} else {
			others = append(others, object.Title())
		}
	}
	var chosen []string
	for _, k := range w.workloads {
		k.isSubject = slices.ContainsFunc(k.members, s.chooses)
		if !k.isSubject {
			others = append(others, k.Name)
			continue
		}
		chosen = append(chosen, k.namespace)
		if k.hostNetwork {
			w.gaps = append(w.gaps, w.hostNetworkGap(k))
		}
	}
	if s.as != "" && len(others) > 0 {
		w.notes = append(w.notes, "the flows from these are not tried, since --as names another workload: "+
			check.SomeOf(others))
	}
	return s.requireSubjects(chosen, chosenUnjudged)
}

func (w *world) unjudgedGap(object manifest.Object) gap {
	return w.excuses.gapOfKind(object, workloadType, "it may make pods, and only its controller knows their labels")
}

// addGapsOfGroup adds those of the workloads in a namespace, or in all. With --as, only a name makes them gaps.
func (w *world) addGapsOfGroup(namespace string) {
	add := func(g gap, of string) {
		if (namespace == "" || namespace == of) && !slices.Contains(w.gaps, g) {
			w.gaps = append(w.gaps, g)
		}
	}
	for _, object := range w.unjudged {
		add(w.unjudgedGap(object), object.GetNamespace())
	}
	for _, k := range w.workloads {
		if k.hostNetwork {
			add(w.hostNetworkGap(k), k.namespace)
		}
	}
}

func (w *world) hostNetworkGap(k *workload) gap {
	return w.excuses.gap(k.Object, excuseFor(hostNetworkType, k.namespace, k.name),
		"it has hostNetwork: true, so its flows are its node's, and are not in the matrix")
}

// requireSubjects is given the namespace of each.
func (s source) requireSubjects(namespaces []string, unjudged []manifest.Object) error {
	for _, namespace := range s.namespaces { // a misspelt namespace looks like an empty one
		if s.as == "" && !slices.Contains(namespaces, namespace) {
			return fmt.Errorf("--from-namespace %s: it has no workload", namespace)
		}
	}
	switch {
	case len(namespaces) > 0:
		return nil
	case len(unjudged) > 0:
		return unjudged[0].Errorf("only its controller knows the labels of its pods; add one of its real pods")
	case s.asObjects != nil:
		return errors.New("the file of --as has no pod, workload or SandboxTemplate in the namespaces that are checked")
	case s.as != "":
		return fmt.Errorf("--as is %.100q, which is neither a file nor a workload in the input", s.as)
	default:
		return errors.New("the input has no pod, workload or SandboxTemplate; add yours with -f or --as")
	}
}
