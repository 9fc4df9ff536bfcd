package policy

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
)

const (
	deniedPrefix            = "haruspex.dev/denied"
	deniedByAnnotation      = deniedPrefix + "-by"
	deniedMessageAnnotation = deniedPrefix + "-message"
	deniedOnAnnotation      = deniedPrefix + "-on"
	// podSecurity stands where a policy's name would. No policy can have it, as it has capitals.
	podSecurity = "PodSecurity"
)

// input is an object that must be admitted.
type input struct {
	manifest.Object
	expected *manifest.Object
	// contained have the fields that its result must have, and containedInPods those for the pods that it makes.
	contained, containedInPods []manifest.Object
	// frozen is set if the user expects its label change to be denied.
	frozen bool
}

// denial is an object that must be denied.
type denial struct {
	manifest.Object
	by, message string
	verb        admissionv1.OperationType
	// before is the input that an UPDATE starts from. If it is nil, the update is a label change.
	before *input
}

func (e *experiment) addDenials(objects []manifest.Object) error {
	for _, object := range objects {
		said := takeAnnotations(object)
		d := &denial{
			Object:  object,
			by:      cmp.Or(said[deniedByAnnotation], e.flags.DeniedBy),
			message: cmp.Or(said[deniedMessageAnnotation], e.flags.DeniedMessage),
			verb:    cmp.Or(admissionv1.OperationType(said[deniedOnAnnotation]), admissionv1.Create),
		}
		known := []string{deniedByAnnotation, deniedMessageAnnotation, deniedOnAnnotation}
		for _, key := range slices.Sorted(maps.Keys(said)) {
			if !slices.Contains(known, key) || said[key] == "" {
				return object.Errorf("the annotation %s is empty, or is none of %s", key, strings.Join(known, ", "))
			}
		}
		if d.verb != admissionv1.Create && d.verb != admissionv1.Update && d.verb != admissionv1.Delete {
			return object.Errorf("%s must be CREATE, UPDATE or DELETE", deniedOnAnnotation)
		}
		isNamed := func(p *policy) bool { return !p.mutates() && p.GetName() == d.by }
		if d.by != "" && d.by != podSecurity && !e.anyPolicy(isNamed) {
			return object.Errorf("must be denied by %.253q, but -f has no %s of that name", d.by, validatingKind)
		}
		e.denials = append(e.denials, d)
	}
	return nil
}

// takeAnnotations removes those that describe a denial, so that no policy sees them.
func takeAnnotations(object manifest.Object) map[string]string {
	taken, kept := map[string]string{}, object.GetAnnotations()
	for key, value := range kept {
		if strings.HasPrefix(key, deniedPrefix) {
			taken[key] = value
			delete(kept, key)
		}
	}
	if len(taken) > 0 {
		if len(kept) == 0 {
			kept = nil
		}
		object.SetAnnotations(kept)
	}
	return taken
}

// addInputs allows for one folder that is given to several flags. installed are the objects of -f.
func (e *experiment) addInputs(objects, installed []manifest.Object) error {
	isInstalled, denials := map[identity]bool{}, map[identity][]*denial{}
	for _, object := range installed {
		isInstalled[e.identityOf(object)] = true
	}
	for _, d := range e.denials {
		denials[e.identityOf(d.Object)] = append(denials[e.identityOf(d.Object)], d)
	}
	var notSent []string
	sendsDefinitions := e.anyPolicy(func(p *policy) bool { return p.mayMatchResource(definitions) })
	for _, object := range objects {
		if isPolicy(object) || isBinding(object) { // the server applies no policy to these
			object.SetNamespace("")
			if !isInstalled[e.identityOf(object)] {
				e.omissions = append(e.omissions, omission{object, "it is among the inputs, and not in -f"})
			}
			continue
		}
		if object.GetKind() == definitionKind {
			if id := e.identityOf(object); !isInstalled[id] {
				isInstalled[id], e.prerequisites = true, append(e.prerequisites, object)
			}
			if !sendsDefinitions {
				notSent = append(notSent, object.GetName())
				continue
			}
		}
		if err := e.addInput(object, denials[e.identityOf(object)]); err != nil {
			return err
		}
	}
	if len(notSent) > 0 {
		e.notes = append(e.notes,
			"not sent as inputs, since no policy has a rule for a "+definitionKind+": "+check.SomeOf(notSent))
	}
	if len(e.inputs)+len(e.denials) == 0 {
		return errors.New("--input holds only policies, bindings and CustomResourceDefinitions")
	}
	return nil
}

// addInput takes the denials that have the object's kind, namespace and name.
func (e *experiment) addInput(object manifest.Object, namesakes []*denial) error {
	in := &input{Object: object}
	annotated := len(takeAnnotations(object)) > 0
	twin := slices.IndexFunc(namesakes, func(d *denial) bool { return sameContent(d.Object, object) })
	switch {
	case twin < 0 && annotated:
		return object.Errorf("has an annotation %s-*, and is not in --expect-denied", deniedPrefix)
	case twin >= 0 && (annotated || namesakes[twin].verb == admissionv1.Create):
		return nil // it is that denial
	}
	for _, d := range namesakes {
		if d.verb == admissionv1.Update && sameContent(d.Object, object) {
			in.frozen = true
		} else if d.verb == admissionv1.Update && d.before == nil {
			d.before = in
		}
	}
	e.inputs = append(e.inputs, in)
	return nil
}

func (e *experiment) inputsByIdentity() map[identity][]*input {
	inputs := map[identity][]*input{}
	for _, in := range e.inputs {
		inputs[e.identityOf(in.Object)] = append(inputs[e.identityOf(in.Object)], in)
	}
	return inputs
}

var errNoSuchInput = errors.New("is expected, but no input has that kind, namespace and name")

// addExpected gives each expected object to the first input of its kind, namespace and name that has none.
func (e *experiment) addExpected(objects []manifest.Object) error {
	inputs := e.inputsByIdentity()
	for _, object := range objects {
		namesakes := inputs[e.identityOf(object)]
		i := slices.IndexFunc(namesakes, func(in *input) bool { return in.expected == nil })
		if i >= 0 {
			namesakes[i].expected = &object
		} else if object.GetKind() != definitionKind {
			return object.Errorf("%w", errNoSuchInput)
		}
	}
	return nil
}

// addContained gives each object to every input of its kind, namespace and name.
// A Pod that is no input stands for the pods of the workloads that have its name.
func (e *experiment) addContained(objects []manifest.Object) error {
	inputs, workloads := e.inputsByIdentity(), map[identity][]*input{}
	finder := manifest.NewPodFinder(nil, nil)
	for _, in := range e.inputs {
		if len(finder.Find(in.Object).Templates) > 0 {
			asPod := e.identityOf(in.Object)
			asPod.GroupKind = podKind
			workloads[asPod] = append(workloads[asPod], in)
		}
	}
	for _, object := range objects {
		if len(statedFields(object.Unstructured)) == 0 {
			return object.Errorf("has no field to look for")
		}
		id := e.identityOf(object)
		for _, in := range inputs[id] {
			if in.GetAPIVersion() != object.GetAPIVersion() {
				return object.Errorf("its input has the apiVersion %s", in.GetAPIVersion())
			}
			in.contained = append(in.contained, object)
		}
		if len(inputs[id]) > 0 {
			continue
		}
		if len(workloads[id]) == 0 {
			return object.Errorf("%w", errNoSuchInput)
		}
		for _, in := range workloads[id] {
			in.containedInPods = append(in.containedInPods, object)
		}
	}
	return nil
}

// statedFields are those of an object that do more than name it.
func statedFields(object *unstructured.Unstructured) map[string]any {
	fields := object.DeepCopy().Object
	metadata, _ := fields["metadata"].(map[string]any)
	for _, key := range []string{"name", "generateName", "namespace"} {
		delete(metadata, key)
	}
	if len(metadata) == 0 {
		delete(fields, "metadata")
	}
	delete(fields, "apiVersion")
	delete(fields, "kind")
	return fields
}
