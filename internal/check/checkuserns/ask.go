package checkuserns

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/text/plaintext"
	"github.com/haruspex/haruspex/internal/timescale"
)

const askedAtOnce = 8

// survey is what was found of one workload. It is fit to be evidence.
type survey struct {
	Workload string `json:"workload"`
	Source   string `json:"source"`
	// Admitted is the API server's answer to hostUsers: false.
	// NotJudged is set if it refused the workload as it is too, or did not answer.
	Admitted  bool      `json:"admitted"`
	NotJudged string    `json:"notJudged,omitempty"`
	Findings  []finding `json:"findings,omitempty"`
}

// asker sends dry runs. A foreign cluster gets pods in their own namespaces, so that its admission has its say.
// One of ours lacks their accounts and classes, and gets them as templates, which are validated alike.
type asker struct {
	*Check
	client  kubernetes.Interface
	foreign bool
}

func (a asker) surveyAll(ctx context.Context, workloads []workload) []survey {
	surveys := make([]survey, len(workloads))
	var group errgroup.Group
	group.SetLimit(askedAtOnce)
	for i, w := range workloads {
		group.Go(func() error {
			surveys[i] = a.survey(ctx, w)
			return nil
		})
	}
	_ = group.Wait()
	return surveys
}

func (a asker) survey(ctx context.Context, w workload) survey {
	s := survey{Workload: w.Title(), Source: w.Source}
	admitted, refusal := a.send(ctx, w, false)
	switch {
	case refusal == nil && (admitted.HostUsers == nil || *admitted.HostUsers):
		s.Findings = []finding{{forbids, "spec.hostUsers", "admission takes it out again"}}
	case refusal == nil:
		s.Admitted = true
	case !isJudgement(refusal):
		s.NotJudged = a.briefly(refusal)
	default:
		var otherwise error
		if admitted, otherwise = a.send(ctx, w, true); otherwise != nil {
			s.NotJudged = "it is refused without a user namespace too: " + a.briefly(otherwise)
		} else {
			s.Findings = a.causesOf(refusal)
		}
	}
	// What admission adds will run too.
	s.Findings = append(s.Findings, a.inspect(w.GetNamespace(), cmp.Or(admitted, &w.pod.Spec))...)
	return s
}

func isJudgement(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}

func (a asker) send(ctx context.Context, w workload, hostUsers bool) (*corev1.PodSpec, error) {
	ctx, cancel := context.WithTimeout(ctx, timescale.Stretch(requestWithin))
	defer cancel()
	meta := metav1.ObjectMeta{GenerateName: "haruspex-", Labels: w.pod.Labels, Annotations: maps.Clone(w.pod.Annotations)}
	delete(meta.Annotations, corev1.MirrorPodAnnotationKey)
	spec, options := w.pod.Spec, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	if spec.EphemeralContainers, spec.HostUsers = nil, nil; !hostUsers {
		spec.HostUsers = new(false)
	}
	if a.foreign {
		admitted, err := a.client.CoreV1().Pods(w.GetNamespace()).Create(ctx,
			&corev1.Pod{ObjectMeta: meta, Spec: spec}, options)
		if err != nil {
			return nil, err
		}
		return &admitted.Spec, nil
	}
	admitted, err := a.client.CoreV1().PodTemplates(metav1.NamespaceDefault).Create(ctx,
		&corev1.PodTemplate{
			ObjectMeta: metav1.ObjectMeta{GenerateName: meta.GenerateName},
			Template:   corev1.PodTemplateSpec{ObjectMeta: meta, Spec: spec},
		}, options)
	if err != nil {
		return nil, err
	}
	return &admitted.Template.Spec, nil
}

// invalidValue is where the API server quotes a field, which may hold a password.
var invalidValue = regexp.MustCompile(`(?s)^(Invalid|Unsupported|Duplicate) value: .*`)

func (c *Check) causesOf(refusal error) (found []finding) {
	if status, ok := errors.AsType[*apierrors.StatusError](refusal); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			if cause.Field != "" {
				why := invalidValue.ReplaceAllString(strings.TrimPrefix(cause.Message, "Forbidden: "), "$1 value")
				field := strings.TrimPrefix(cause.Field, "template.") // a webhook may put anything there too
				found = append(found, finding{forbids, c.filter.Message(field), c.filter.Message(why)})
			}
		}
	}
	if len(found) == 0 {
		why := plaintext.Line(c.filter.Error(refusal).Error())
		return []finding{{forbids, "admission", fmt.Sprintf("%.300s", why)}}
	}
	return found
}

func (c *Check) briefly(err error) string {
	first := c.causesOf(err)[0]
	return strings.TrimPrefix(first.Field+": ", "admission: ") + first.Why
}

// patch is the command that turns user namespaces on for a workload.
func (w workload) patch() string {
	path, _ := podPath(w.Object)
	body := json.RawMessage(`{"spec":{"hostUsers":false}}`)
	for _, field := range slices.Backward(path) {
		body = fmt.Appendf(nil, `{%q:%s}`, field, body)
	}
	if kind := w.GetKind(); kind == "Pod" || kind == "Job" || w.GetName() == "" {
		return "merge " + string(body) + " into its manifest, and create it anew"
	}
	return command.Quote("kubectl", "--namespace="+w.GetNamespace(), "patch",
		strings.ToLower(w.GroupVersionKind().GroupKind().String())+"/"+w.GetName(), "--type=merge", "--patch", string(body))
}
