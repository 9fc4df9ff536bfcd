package userns

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/text/plaintext"
)

// answer is what the API server said of a pod with hostUsers: false. It admitted the pod if there is no finding.
type answer struct {
	// spec is the pod after admission, if it was admitted with or without a user namespace.
	spec     *corev1.PodSpec
	findings []finding
}

func (e *experiment) ask(ctx context.Context, cluster *check.Cluster, p podOf) answer {
	spec, rejection := dryRun(ctx, cluster, p, new(false))
	switch {
	case rejection == nil && sharesHostUsers(spec):
		removed := finding{Effect: forbids, Cause: causeAdmission, Field: "spec.hostUsers", Why: "admission removes it"}
		return answer{spec, []finding{removed}}
	case rejection == nil:
		return answer{spec: spec}
	case !isRejection(rejection):
		return noAnswer(p, "its dry run failed: "+e.firstCause(rejection))
	}
	spec, err := dryRun(ctx, cluster, p, nil)
	if err != nil {
		return noAnswer(p, "it is refused without a user namespace too: "+e.firstCause(err))
	}
	return answer{spec, e.causesOf(rejection)}
}

func noAnswer(p podOf, why string) answer {
	return answer{findings: append(inspectConflicts(&p.template.Spec),
		finding{Effect: unanswered, Cause: causeDryRun, Why: why})}
}

func sharesHostUsers(spec *corev1.PodSpec) bool { return spec.HostUsers == nil || *spec.HostUsers }

func isRejection(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err)
}

// dryRun returns the pod as the server admits it with that value of hostUsers.
//
// The user's cluster gets a Pod in the workload's namespace, so that its admission rules apply. Haruspex's cluster
// lacks the pod's service account and classes, so it gets a PodTemplate, which is validated in the same way.
func dryRun(ctx context.Context, cluster *check.Cluster, p podOf, hostUsers *bool) (*corev1.PodSpec, error) {
	metadata := metav1.ObjectMeta{
		GenerateName: "haruspex-",
		Labels:       p.template.Labels,
		Annotations:  maps.Clone(p.template.Annotations),
	}
	delete(metadata.Annotations, corev1.MirrorPodAnnotationKey)
	spec := p.template.Spec
	spec.EphemeralContainers = nil
	spec.HostUsers = hostUsers
	client := cluster.Typed.CoreV1()
	options := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
	if cluster.UsersOwn {
		admitted, err := client.Pods(p.namespace).Create(ctx, &corev1.Pod{ObjectMeta: metadata, Spec: spec}, options)
		if err != nil {
			return nil, err
		}
		return &admitted.Spec, nil
	}
	template := &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{GenerateName: metadata.GenerateName},
		Template:   corev1.PodTemplateSpec{ObjectMeta: metadata, Spec: spec},
	}
	admitted, err := client.PodTemplates(metav1.NamespaceDefault).Create(ctx, template, options)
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
				field := asInManifests.Replace(strings.TrimPrefix(cause.Field, "template."))
				found = append(found, finding{
					Effect: forbids, Cause: causeOfField(field), Why: e.whyRefused(cause.Message),
					Field: e.filter.Message(field), // a webhook may put anything there too
				})
			}
		}
	}
	if len(found) == 0 {
		why := plaintext.Line(e.filter.Error(rejection).Error())
		return []finding{{Effect: forbids, Cause: causeAdmission, Field: "admission", Why: fmt.Sprintf("%.300s", why)}}
	}
	return found
}

// asInManifests respells the fields that the API server names wrongly.
var asInManifests = strings.NewReplacer("spec.HostPID", "spec.hostPID", "spec.HostIPC", "spec.hostIPC")

// whyRefused makes a sentence of what the API server says about a field.
func (e *experiment) whyRefused(message string) string {
	detail, isForbidden := strings.CutPrefix(message, "Forbidden: ")
	detail = e.filter.Message(invalidValue.ReplaceAllString(detail, "$1 value"))
	switch {
	case isForbidden && strings.HasPrefix(detail, "when "):
		return "it is forbidden " + detail
	case isForbidden:
		return "it is forbidden: " + detail
	default:
		return "the API server refuses it: " + detail
	}
}

func causeOfField(field string) cause {
	switch {
	case field == "spec.hostNetwork", field == "spec.hostPID", field == "spec.hostIPC":
		return causeHostNamespace
	case strings.HasSuffix(field, ".volumeDevices"):
		return causeBlockDevice
	default:
		return causeAdmission
	}
}

func (e *experiment) firstCause(err error) string {
	first := e.causesOf(err)[0]
	return strings.TrimPrefix(first.Field+": ", "admission: ") + first.Why
}
