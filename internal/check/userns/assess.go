package userns

import (
	"cmp"
	"context"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/reports"
)

const parallelDryRuns = 8

// assessment is what was found about one workload. It holds none of the workload's values, so it can be evidence.
type assessment struct {
	reports.Object
	Namespace string `json:"namespace,omitempty"`
	// Admitted is set if the API server admitted each of its pods with hostUsers: false.
	Admitted bool      `json:"admitted"`
	Findings []finding `json:"findings,omitempty"`
}

func (a assessment) has(wanted ...effect) bool {
	return slices.ContainsFunc(a.Findings, func(f finding) bool {
		return f.ExcusedBy == "" && slices.Contains(wanted, f.Effect)
	})
}

// assessAll returns an assessment for each workload, in their order.
func (e *experiment) assessAll(ctx context.Context, cluster *check.Cluster) []assessment {
	answers := make([][]answer, len(e.workloads))
	var group errgroup.Group
	group.SetLimit(parallelDryRuns)
	for i, w := range e.workloads {
		answers[i] = make([]answer, len(w.pods))
		for j, p := range w.pods {
			group.Go(func() error {
				answers[i][j] = e.ask(ctx, cluster, p)
				return nil
			})
		}
	}
	_ = group.Wait() // each failure is in its answer
	assessments := make([]assessment, len(e.workloads))
	for i, w := range e.workloads {
		assessments[i] = e.assess(w, answers[i])
	}
	return assessments
}

func (e *experiment) assess(w *workload, answers []answer) assessment {
	a := assessment{Object: check.ObjectOf(w.Object), Namespace: w.GetNamespace(), Admitted: len(w.pods) > 0}
	a.Findings = slices.Clone(w.missing)
	for i, p := range w.pods {
		a.Admitted = a.Admitted && len(answers[i].findings) == 0
		if admitted := answers[i].spec; admitted != nil {
			p.template.Spec = *admitted // what admission adds will run too
		}
		for _, f := range slices.Concat(answers[i].findings, e.inspect(p)) {
			if f.Effect == unanswered {
				f.names = []name{{dryRunName, path.Join(w.GetNamespace(), cmp.Or(w.GetName(), w.GetGenerateName()))}}
			}
			a.Findings = append(a.Findings, f.in(p.place))
		}
	}
	a.Findings = withoutRepeats(e.excuses.apply(a.Findings))
	return a
}

// withoutRepeats is for a volume with several mounts, and a workload with several pods.
func withoutRepeats(findings []finding) []finding {
	seen := map[string]bool{}
	return slices.DeleteFunc(findings, func(f finding) bool {
		isRepeat := seen[f.String()]
		seen[f.String()] = true
		return isRepeat
	})
}
