package userns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/text/plaintext"
)

const parallelDryRuns = 8

// assessment is what was found about one workload. It holds none of the workload's values, so it can be evidence.
type assessment struct {
	Workload string `json:"workload"`
	Source   string `json:"source"`
	// Admitted is the API server's answer to hostUsers: false.
	Admitted bool `json:"admitted"`
	// NotJudged is set if the server also rejected the unchanged workload, or did not answer.
	NotJudged string    `json:"notJudged,omitempty"`
	Findings  []finding `json:"findings,omitempty"`
}

func (e *experiment) assessAll(ctx context.Context, cluster *check.Cluster) []assessment {
	assessments := make([]assessment, len(e.workloads))
	var group errgroup.Group
	group.SetLimit(parallelDryRuns)
	for i, w := range e.workloads {
		group.Go(func() error {
			assessments[i] = e.assess(ctx, cluster, w)
			return nil
		})
	}
	_ = group.Wait() // each failure is in its assessment
	return assessments
}

func (e *experiment) assess(ctx context.Context, cluster *check.Cluster, w workload) assessment {
	a := assessment{Workload: w.Title(), Source: w.Source}
	admitted, rejection := dryRun(ctx, cluster, w, new(false))
	switch {
	case rejection == nil && (admitted.HostUsers == nil || *admitted.HostUsers):
		a.Findings = []finding{{forbids, "spec.hostUsers", "admission removes it"}}
	case rejection == nil:
		a.Admitted = true
	case !isRejection(rejection):
		a.NotJudged = e.firstCause(rejection)
	default:
		var err error
		admitted, err = dryRun(ctx, cluster, w, nil)
		if err != nil {
			a.NotJudged = "it is refused without a user namespace too: " + e.firstCause(err)
		} else {
			a.Findings = e.causesOf(rejection)
		}
	}
	// What admission adds will run too, so inspect the admitted pod if there is one.
	a.Findings = append(a.Findings, e.inspect(w.GetNamespace(), cmp.Or(admitted, &w.pod.Spec))...)
	return a
}

func isRejection(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}

// dryRun returns the workload's pod as the server admits it with that value of hostUsers.
//
// The user's cluster gets a Pod in the workload's namespace, so that its admission rules apply. Haruspex's cluster
// lacks the pod's service account and classes, so it gets a PodTemplate, which is validated in the same way.
func dryRun(ctx context.Context, cluster *check.Cluster, w workload, hostUsers *bool) (*corev1.PodSpec, error) {
	metadata := metav1.ObjectMeta{
		GenerateName: "haruspex-",
		Labels:       w.pod.Labels,
		Annotations:  maps.Clone(w.pod.Annotations),
	}
	delete(metadata.Annotations, corev1.MirrorPodAnnotationKey)
	spec := w.pod.Spec
	spec.EphemeralContainers = nil
	spec.HostUsers = hostUsers
	core := cluster.Typed.CoreV1()
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	if cluster.UsersOwn {
		admitted, err := core.Pods(w.GetNamespace()).Create(ctx, &corev1.Pod{ObjectMeta: metadata, Spec: spec}, options)
		if err != nil {
			return nil, err
		}
		return &admitted.Spec, nil
	}
	template := &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{GenerateName: metadata.GenerateName},
		Template:   corev1.PodTemplateSpec{ObjectMeta: metadata, Spec: spec},
	}
	admitted, err := core.PodTemplates(metav1.NamespaceDefault).Create(ctx, template, options)
	if err != nil {
		return nil, err
	}
	return &admitted.Template.Spec, nil
}

// invalidValue matches where the API server quotes a field's value, which may hold a password.
var invalidValue = regexp.MustCompile(`(?s)^(Invalid|Unsupported|Duplicate) value: .*`)

func (e *experiment) causesOf(rejection error) (found []finding) {
	if status, ok := errors.AsType[*apierrors.StatusError](rejection); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if cause.Field != "" {
				why := invalidValue.ReplaceAllString(strings.TrimPrefix(cause.Message, "Forbidden: "), "$1 value")
				field := strings.TrimPrefix(cause.Field, "template.") // a webhook may put anything there too
				found = append(found, finding{forbids, e.filter.Message(field), e.filter.Message(why)})
			}
		}
	}
	if len(found) == 0 {
		why := plaintext.Line(e.filter.Error(rejection).Error())
		return []finding{{forbids, "admission", fmt.Sprintf("%.300s", why)}}
	}
	return found
}

func (e *experiment) firstCause(err error) string {
	first := e.causesOf(err)[0]
	return strings.TrimPrefix(first.Field+": ", "admission: ") + first.Why
}
