package userns

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// refusal is a kind that could not be listed. why reads on to the name of its resource.
type refusal struct {
	kind listedKind
	why  string
}

// unread names what could not be read, in the form of a workload that was not judged.
func (inv *inventory) unread(excusedKinds []string, excuses excuses) (all []assessment) {
	for _, namespace := range slices.Sorted(maps.Keys(inv.refused)) {
		a := assessment{Object: reports.Object{Name: "Namespace " + namespace}, Namespace: namespace}
		if namespace == metav1.NamespaceAll {
			a.Name = "all namespaces"
		}
		open, excused := map[string][]listedKind{}, map[string][]listedKind{}
		for _, r := range inv.refused[namespace] {
			if r.kind.emptyObject().IsOfKind(excusedKinds) {
				add(excused, r.why, r.kind)
			} else {
				add(open, r.why, r.kind)
			}
		}
		for _, why := range slices.Sorted(maps.Keys(open)) {
			a.Findings = append(a.Findings, notRead(why, open[why]))
		}
		for _, why := range slices.Sorted(maps.Keys(excused)) {
			f := notRead(why, excused[why])
			f.ExcusedBy, f.Excusable = f.Excusable, ""
			a.Findings = append(a.Findings, f)
		}
		all = append(all, a)
	}
	for _, group := range inv.silentGroups {
		f := finding{
			Effect: unjudged, Cause: causeNotRead, Why: "it does not answer, so its kinds are not known",
			names: []name{{apiGroupName, group}},
		}
		all = append(all, assessment{Object: reports.Object{Name: "API " + group}, Findings: excuses.apply([]finding{f})})
	}
	return all
}

func notRead(why string, unlisted []listedKind) finding {
	var resources []string
	var kinds []schema.GroupKind
	for _, kind := range unlisted {
		resources = append(resources, kind.resource.GroupResource().String())
		kinds = append(kinds, kind.groupKind())
	}
	return finding{
		Effect: unjudged, Cause: causeNotRead, Why: why + " " + strings.Join(resources, ", "),
		Excusable: excuseKinds(kinds...),
	}
}

// passedOver is unread for files.
func passedOver(files []manifest.PassedOver) (all []assessment) {
	for _, file := range files {
		f := finding{
			Effect: unjudged, Cause: causeNotRead, Excusable: command.Quote("--exclude", file.Path),
			Why: "it seems to hold a workload, and was passed over: " + file.Reason,
		}
		object := reports.Object{Name: "Path " + file.Path, File: file.Path}
		all = append(all, assessment{Object: object, Findings: []finding{f}})
	}
	return all
}
