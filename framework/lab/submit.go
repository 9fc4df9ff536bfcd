package lab

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/testbed/mutation"
)

// Answer is the API server's judgement of an object. Keeping makes it fit to be evidence.
type Answer struct {
	Status int `json:"status"`
	// Message says why the object was refused, and Fields which of its fields were.
	Message  string   `json:"message,omitempty"`
	Fields   []string `json:"fields,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// Accepted reports whether the object was created or changed, or would have been in a dry run.
func (a Answer) Accepted() bool { return a.Status == http.StatusCreated || a.Status == http.StatusOK }

// Keeping returns the answer as evidence. Of its message and warnings, only these phrases and the refuser's name stay.
func (a Answer) Keeping(phrases ...string) Answer {
	kept := Answer{Status: a.Status, Fields: a.Fields}
	parts := phrasesIn(a.Message, phrases)
	if name := disclose.Refuser(a.Message); name != "" {
		parts = append([]string{name}, parts...)
	}
	kept.Message = strings.Join(parts, " ... ")
	for _, warning := range a.Warnings {
		kept.Warnings = append(kept.Warnings, phrasesIn(warning, phrases)...)
	}
	return kept
}

func phrasesIn(text string, phrases []string) []string {
	return slices.DeleteFunc(slices.Clone(phrases), func(phrase string) bool {
		return !strings.Contains(strings.ToLower(text), strings.ToLower(phrase))
	})
}

// Submit sends a request with a JSON body that may be refused, and decodes an accepted object into result.
//
// 400, 422, a policy's denial and the statuses in alsoJudged are judgements of the
// object. Any other failure, such as a 403 from authorization, says nothing about
// the object and abandons the observation.
func Submit[T any](ctx context.Context, request *rest.Request, result *T, alsoJudged ...int) Answer {
	var answer Answer
	response := request.SetHeader("Accept", "application/json").SetHeader("Content-Type", "application/json").
		WarningHandler(rest.NoWarnings{}).Do(ctx).StatusCode(&answer.Status)
	for _, warning := range response.Warnings() {
		answer.Warnings = append(answer.Warnings, warning.Text)
	}
	err := response.Error()
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	judged := slices.Contains(append(alsoJudged, http.StatusBadRequest, http.StatusUnprocessableEntity), answer.Status)
	if !refused || !judged && !mutation.DeniedByPolicy(err) {
		Check(err, "sending "+request.URL().Path)
		body, _ := response.Raw()
		Check(json.Unmarshal(body, result), "decoding the answer to "+request.URL().Path)
		return answer
	}
	answer.Message = refusal.ErrStatus.Message
	if details := refusal.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			if cause.Field != "" {
				answer.Fields = append(answer.Fields, cause.Field)
			}
		}
	}
	return answer
}

// JSON encodes an object for a request's body.
func JSON[T any](object T) []byte {
	encoded, err := json.Marshal(object)
	Check(err, "encoding an object")
	return encoded
}

// SubmitPod sends a pod exactly as it is written, so it may have fields that do not exist.
// A pod that is really created goes with its namespace.
func (l *Lab) SubmitPod(
	ctx context.Context, namespace string, body []byte, options metav1.CreateOptions, alsoJudged ...int,
) (*corev1.Pod, Answer) {
	admitted := &corev1.Pod{}
	request := l.Client.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").
		VersionedParams(&options, scheme.ParameterCodec).Body(body)
	return admitted, Submit(ctx, request, admitted, alsoJudged...)
}

// DryRun returns the pod as it would be stored, after admission. A refused pod comes back empty.
// alsoJudged is as for Submit: give 403 if Pod Security or a webhook is meant to refuse the pod.
func (l *Lab) DryRun(ctx context.Context, spec *corev1.Pod, alsoJudged ...int) (*corev1.Pod, Answer) {
	return l.SubmitPod(ctx, spec.Namespace, JSON(spec),
		metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldValidation: metav1.FieldValidationStrict},
		alsoJudged...)
}
