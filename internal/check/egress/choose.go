package egress

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// choice is the workload that the probe stands for, and the other objects that make pods.
type choice struct {
	workload manifest.Object
	// unjudged are those that the user may have meant as well.
	unjudged []unjudged
	// others has the titles of those that --as rules out.
	others []string
}

// unjudged is an object that makes pods, or may, whose labels only its controller knows.
type unjudged struct {
	reports.Object
	// Kind is as --excuse-kind takes it.
	Kind    string `json:"kind"`
	Excused bool   `json:"excused,omitempty"`
}

func (u unjudged) result() reports.ObjectResult {
	result := reports.ObjectResult{Object: u.Object, Outcome: reports.ObjectIncomplete}
	result.Message = "it may make pods, and only its controller knows their labels; "
	if u.Excused {
		result.Outcome = reports.ObjectExcused
		result.Message += "excused by --excuse-kind " + u.Kind
	} else {
		result.Message += "name one workload with --as KIND/NAME, or give --excuse-kind " + u.Kind
	}
	return result
}

// findWorkload treats --as as a path if there is such a file, and otherwise as NAME or KIND/NAME among the objects.
// It returns the objects with those of that file, whose policies apply as well.
func (c *Check) findWorkload(in *check.Input, objects []manifest.Object) (choice, []manifest.Object, error) {
	if _, err := os.Stat(c.As); err != nil && c.As != manifest.Stdin {
		chosen, err := c.choose(objects, "-f", c.As)
		return chosen, objects, err
	}
	more, err := in.Read([]string{c.As})
	if err != nil {
		return choice{}, nil, err
	}
	chosen, err := c.choose(more, c.As, "")
	for _, object := range podMakers(objects) {
		if !slices.ContainsFunc(more, func(o manifest.Object) bool { return o.Title() == object.Title() }) {
			chosen.others = append(chosen.others, object.Title())
		}
	}
	return chosen, append(objects, more...), err
}

// choose takes the only workload that has the name, or the only one of all if name is empty.
func (c *Check) choose(objects []manifest.Object, place, name string) (choice, error) {
	var chosen choice
	var known, unknown []manifest.Object
	for _, object := range podMakers(objects) {
		switch {
		case name != "" && name != object.GetName() && !strings.EqualFold(name, kindAndName(object)):
			chosen.others = append(chosen.others, object.Title())
		case hasKnownLabels(object):
			known = append(known, object)
		default:
			unknown = append(unknown, object)
		}
	}
	switch {
	case len(known) > 1:
		var names []string
		for _, object := range known {
			names = append(names, kindAndName(object))
		}
		return chosen, fmt.Errorf("%s has %d workloads (%.200s); give them to -f, and name one with --as KIND/NAME",
			place, len(known), strings.Join(names, ", "))
	case len(known) == 0 && len(unknown) > 0:
		return chosen, unknown[0].Errorf("only its controller knows the labels of its pods; give --as one of its real pods")
	case len(known) == 0 && name != "":
		return chosen, fmt.Errorf("--as is %q, which is neither a file nor a workload in -f", name)
	case len(known) == 0:
		return chosen, fmt.Errorf("%s has no pod, workload or SandboxTemplate; name one with --as", place)
	}
	chosen.workload = known[0]
	for _, object := range unknown {
		chosen.unjudged = append(chosen.unjudged, unjudged{
			Object: check.ObjectOf(object), Kind: object.GroupVersionKind().GroupKind().String(),
			Excused: object.IsOfKind(c.ExcusedKinds),
		})
	}
	return chosen, nil
}

func kindAndName(object manifest.Object) string { return object.GetKind() + "/" + object.GetName() }

// podMakers returns the objects that make pods, or may.
func podMakers(objects []manifest.Object) (makers []manifest.Object) {
	finder := manifest.NewPodFinder(objects, nil)
	for _, object := range objects {
		if pods := finder.Find(object); pods.MayExist() {
			makers = append(makers, object)
		}
	}
	return makers
}
