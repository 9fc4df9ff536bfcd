package userns

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// status is the worst of a workload's findings.
type status string

const (
	fits       status = "fits"
	review     status = "review"
	excused    status = "excused"
	incomplete status = "incomplete"
	blocked    status = "blocked"
)

func (a assessment) status() status {
	switch {
	case a.has(forbids, breaks):
		return blocked
	case a.has(unknown, unjudged, unanswered):
		return incomplete
	case slices.ContainsFunc(a.Findings, func(f finding) bool { return f.ExcusedBy != "" }):
		return excused
	case a.has(weakens):
		return review
	default:
		return fits
	}
}

func (s status) color() progress.Color {
	switch s {
	case fits:
		return progress.Green
	case blocked:
		return progress.Red
	default:
		return progress.Yellow
	}
}

const notJudged = "not judged"

func (f finding) label() string {
	switch {
	case f.ExcusedBy != "":
		return string(excused)
	case f.Effect == unjudged || f.Effect == unanswered:
		return notJudged
	default:
		return string(f.Effect)
	}
}

func printDetail(out check.Printer, label, text string) {
	out.Printf("  %-10s %s", label, plaintext.Line(text))
}

func printAssessment(out check.Printer, a assessment) {
	out.Labelled(a.status().color(), string(a.status()), plaintext.Line(a.Name))
	for _, f := range a.Findings {
		printDetail(out, f.label(), f.String())
	}
}

// printPatch says how to turn user namespaces on, unless that is known to fail or not known to work.
func printPatch(out check.Printer, a assessment, w *workload) {
	if !a.Admitted || a.status() == blocked || a.status() == incomplete {
		return
	}
	if !slices.ContainsFunc(w.pods, func(p podOf) bool { return sharesHostUsers(&p.template.Spec) }) {
		printDetail(out, "patch", "none: it has hostUsers: false")
		return
	}
	printDetail(out, "patch", w.patch())
}

func printStarts(out check.Printer, s startPair) {
	title := s.Name
	if s.Place != "" {
		title += ", " + s.Place
	}
	switch {
	case s.differ():
		out.Labelled(progress.Red, "differs", plaintext.Line(title+" is ready only without a user namespace: "+s.With.Why))
	case !s.Without.Ready:
		out.Labelled(progress.Yellow, "not compared", plaintext.Line(title+": "+s.whyNotCompared()))
	case len(s.LeftOut) > 0:
		out.Labelled(progress.Yellow, "changed", plaintext.Line(title+" is ready both ways, but not as it was written"))
		for _, f := range s.LeftOut {
			printDetail(out, f.label(), f.String())
		}
	default:
		out.Labelled(progress.Green, "ready", plaintext.Line(title+", both ways"))
	}
}

// patch is the command that turns user namespaces on for a workload.
func (w *workload) patch() string {
	if slices.ContainsFunc(w.pods, func(p podOf) bool { return p.specPath == nil }) {
		return "none: its controller writes its pods, so look for hostUsers in its own settings"
	}
	patchType, body := w.patchBody()
	if owner := metav1.GetControllerOfNoCopy(w); owner != nil {
		return fmt.Sprintf("apply %s where it is defined, since %s %s controls it", body, owner.Kind, owner.Name)
	}
	if kind := w.GetKind(); kind == podKind || kind == "Job" || w.GetName() == "" {
		return "merge " + body + " into its manifest, and recreate it"
	}
	return command.Quote("kubectl", "--namespace="+w.GetNamespace(), "patch",
		strings.ToLower(w.GroupVersionKind().GroupKind().String())+"/"+w.GetName(), "--type="+patchType, "--patch", body)
}

func (w *workload) patchBody() (patchType, body string) {
	if path := w.pods[0].specPath; len(w.pods) == 1 && !path.CrossesList() {
		body = `{"hostUsers":false}`
		for _, field := range slices.Backward(path) {
			body = fmt.Sprintf(`{%s:%s}`, jsonString(field), body)
		}
		return "merge", body
	}
	var operations []string
	for _, p := range w.pods {
		pointer := jsonString(p.specPath.Pointer() + "/hostUsers")
		operations = append(operations, fmt.Sprintf(`{"op":"add","path":%s,"value":false}`, pointer))
	}
	return "json", "[" + strings.Join(operations, ",") + "]"
}

func jsonString(text string) []byte {
	encoded, _ := json.Marshal(text) // every string can be encoded
	return encoded
}
