package userns

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/text/progress"
)

func printAssessment(out check.Printer, a assessment, w workload) {
	color, label := progress.Green, "fits"
	switch {
	case a.has(forbids) || a.has(breaks):
		color, label = progress.Red, "blocked"
	case a.NotJudged != "":
		color, label = progress.Yellow, "not judged"
	case len(a.Findings) > 0:
		color, label = progress.Yellow, "review"
	}
	out.Labelled(color, label, plaintext.Line(a.Workload))
	field := func(name, text string) { out.Printf("  %-10s %s", name, plaintext.Line(text)) }
	if a.NotJudged != "" {
		field("because", a.NotJudged)
	}
	for _, f := range a.Findings {
		field(string(f.Effect), f.Field+": "+f.Why)
	}
	if own := w.pod.Spec.HostUsers; own != nil && !*own {
		field("patch", "none: it has hostUsers: false")
	} else if a.Admitted && !a.has(breaks) {
		field("patch", w.patch())
	}
}

func printStarts(out check.Printer, s startPair) {
	switch {
	case s.differ():
		out.Labelled(progress.Red, "differs",
			plaintext.Line(s.Workload+" is ready only without a user namespace: "+s.With.Why))
	case !s.Without.Ready:
		out.Labelled(progress.Yellow, "not compared", plaintext.Line(s.Workload+": "+s.Without.Why))
	default:
		out.Labelled(progress.Green, "ready", plaintext.Line(s.Workload+", both ways"))
	}
}

// patch is the command that turns user namespaces on for a workload.
func (w workload) patch() string {
	path, _ := podPath(w.Object)
	body := json.RawMessage(`{"spec":{"hostUsers":false}}`)
	for _, field := range slices.Backward(path) {
		body = fmt.Appendf(nil, `{%q:%s}`, field, body)
	}
	if kind := w.GetKind(); kind == "Pod" || kind == "Job" || w.GetName() == "" {
		return "merge " + string(body) + " into its manifest, and recreate it"
	}
	return command.Quote("kubectl", "--namespace="+w.GetNamespace(), "patch",
		strings.ToLower(w.GroupVersionKind().GroupKind().String())+"/"+w.GetName(), "--type=merge", "--patch", string(body))
}
