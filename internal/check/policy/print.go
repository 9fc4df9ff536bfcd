package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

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
		out.Labelled(progress.Yellow, "note", change+": "+check.SomeOf(converted[change]))
	}
}

// printUndefinedNamespaces gives the usual cause when a selector has matched nothing.
func (h *harness) printUndefinedNamespaces(out check.Printer, uses []policyUse) {
	selectsNone := func(use policyUse) bool { return use.InputsInRules > 0 && use.InputsMatched == 0 }
	var titles []string
	for _, namespace := range ofKind(h.stubs, "Namespace") {
		titles = append(titles, namespace.Title())
	}
	if len(titles) > 0 && slices.ContainsFunc(uses, selectsNone) && h.anyPolicy((*policy).readsNamespaceLabels) {
		out.Labelled(progress.Yellow, "note", "no file defines these, so they have only a name: "+check.SomeOf(titles))
	}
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
	matchedBy := "; matched by " + cmp.Or(check.SomeOf(slices.Concat(r.Mutators, r.Validators)), "no policy")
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
