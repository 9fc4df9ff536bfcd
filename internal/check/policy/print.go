package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/text/progress"
	"github.com/haruspex/haruspex/reports"
)

// printSetUp says where the server has something other than what the files hold.
func (h *harness) printSetUp(out check.Printer) {
	converted := map[string][]string{}
	for _, p := range having(h.policies, func(p *policy) bool { return p.servedAs != "" }) {
		objects := []manifest.Object{p.Object}
		for _, b := range p.bindings {
			objects = append(objects, b.Object)
		}
		for _, object := range objects {
			if version := object.GroupVersionKind().Version; version != p.servedAs {
				change := fmt.Sprintf("%s %s is judged as %s, which this API server has", object.GetKind(), version, p.servedAs)
				converted[change] = append(converted[change], object.GetName())
			}
		}
	}
	for _, change := range slices.Sorted(maps.Keys(converted)) {
		out.Labelled(progress.Yellow, "note", change+": "+someOf(converted[change]))
	}

	var guessed []string
	readsNamespaces := h.anyPolicy((*policy).readsNamespaceLabels)
	for _, object := range h.stubs {
		if kind := object.GetKind(); kind == "Namespace" && readsNamespaces || strings.HasSuffix(kind, "Class") {
			guessed = append(guessed, object.Title())
		}
	}
	if len(guessed) > 0 {
		out.Labelled(progress.Yellow, "note", "no file defines these, so they have only a name: "+someOf(guessed))
	}
}

func (p *policy) readsNamespaceLabels() bool {
	byLabel := func(selector *metav1.LabelSelector) bool {
		if selector == nil {
			return false
		}
		keys := slices.Collect(maps.Keys(selector.MatchLabels))
		for _, requirement := range selector.MatchExpressions {
			keys = append(keys, requirement.Key)
		}
		return slices.ContainsFunc(keys, func(key string) bool { return key != corev1.LabelMetadataName })
	}
	inBinding := func(b binding) bool {
		return b.spec.MatchResources != nil && byLabel(b.spec.MatchResources.NamespaceSelector)
	}
	return p.acts() && (byLabel(p.spec.MatchConstraints.NamespaceSelector) || p.reads("namespaceObject") ||
		slices.ContainsFunc(p.bindings, inBinding))
}

// printFindings gives each object a line. The runner then explains the results that did not pass.
func printFindings(out check.Printer, found findings) {
	said := printedObjections{}
	for _, r := range found.creations {
		printRequest(out, r, said.add(r))
	}
	for _, r := range found.updates {
		if objections := said.add(r); !r.Unmatched && (!r.Admitted || len(r.Changes)+len(objections) > 0) {
			printRequest(out, r, objections)
		}
	}
	for _, d := range found.denials {
		if result := d.judge(); result.Outcome == reports.ObjectPassed {
			out.Labelled(progress.Green, "denied", d.title()+", as expected")
			printIndented(out, result.Message)
		}
	}
	out.Printf("")
}

func (s subject) title() string {
	title := s.result("", "").Subject()
	if s.File != "" {
		title += ", from " + s.Place()
	}
	return title
}

// printedObjections keeps a warning from being repeated for an object's pods and updates.
type printedObjections map[objection]bool

type objection struct {
	object, policy reports.Object
	field          string
}

// add returns the request's objections that are new.
func (said printedObjections) add(r request) (lines []string) {
	for _, one := range withEffect(r.Reactions, effect.isObjection) {
		if key := (objection{r.Object, one.Policy, one.Field}); !said[key] || one.Effect == denied {
			said[key], lines = true, append(lines, one.Policy.Name+" "+one.summary())
		}
	}
	return lines
}

func printRequest(out check.Printer, r request, objections []string) {
	matchedBy := "; matched by " + cmp.Or(someOf(slices.Concat(r.Mutators, r.Validators)), "no policy")
	switch {
	case r.Gap != nil:
		out.Labelled(progress.Yellow, "not judged", r.title())
		return
	case r.Unmatched:
		out.Labelled(progress.Gray, "not sent", r.title()+"; the API server lacks its kind, and no policy has a rule for it")
		return
	case reports.ObjectResults(r.results()).Has(reports.ObjectFailed):
		out.Labelled(progress.Red, "refused", r.title()+matchedBy)
		return
	case !r.Admitted:
		out.Labelled(progress.Yellow, "denied", r.title())
	case len(r.Changes) > 0:
		out.Labelled(progress.Green, "changed", r.title()+matchedBy)
	default:
		out.Labelled(progress.Gray, "unchanged", r.title()+matchedBy)
	}
	printIndented(out, diffOf(r.Changes)...)
	printIndented(out, objections...)
	for _, note := range r.Notes {
		printIndented(out, "note: "+note)
	}
}

func printIndented(out check.Printer, lines ...string) {
	for _, line := range lines {
		out.Printf("  %s", line)
	}
}
