package policy

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/haruspex/haruspex/internal/testbed/mutation"
)

// isRefusal separates a verdict on the object from a failure to get one.
func (s *server) isRefusal(err error) bool {
	switch {
	case apierrors.IsBadRequest(err), apierrors.IsInvalid(err), apierrors.IsRequestEntityTooLargeError(err),
		isByPolicy(err), isByPodSecurity(err):
		return true
	case s.UsersOwn: // there, a 403 may be a missing permission, and a 500 an outage
		return apierrors.IsForbidden(err) && strings.HasPrefix(err.Error(), "admission webhook ")
	default: // a 500 comes from a patch that gives a field the wrong name or type
		return apierrors.IsForbidden(err) || apierrors.IsInternalError(err)
	}
}

// policyCause is how the server words a policy's part in a refusal: the policy, the binding if any, and the message.
var policyCause = regexp.MustCompile(
	`(?s)^(?:policy|ValidatingAdmissionPolicy) ['"]([^'"]+)['"](?: with binding '([^']+)')? denied request: (.*)`)

func isByPolicy(err error) bool {
	return mutation.DeniedByPolicy(err) || slices.ContainsFunc(mutation.Causes(err), policyCause.MatchString)
}

// aboutObject is the start of a refusal, which only repeats the object's name.
var aboutObject = regexp.MustCompile(`^\S+ (?:"[^"]*" )?is (?:forbidden|invalid): `)

func withoutSubject(err error) string { return aboutObject.ReplaceAllString(err.Error(), "") }

func isByPodSecurity(err error) bool {
	return apierrors.IsForbidden(err) && strings.HasPrefix(withoutSubject(err), "violates "+podSecurity)
}

// refusedByPolicy reports whether an admission policy denied the call, or failed on it.
func (a answer) refusedByPolicy() bool { return a.refusal != nil && isByPolicy(a.refusal) }

// isInvalid reports whether the fault is in the object itself, and not in what admission allows.
func (a answer) isInvalid() bool {
	return a.refusal != nil && !a.refusedByPolicy() && a.refusal.ErrStatus.Code != http.StatusForbidden
}

// refusalIn returns what may be shown of a refusal, or "".
func (e *experiment) refusalIn(got answer) string {
	if got.refusal == nil {
		return ""
	}
	message := withoutSubject(got.refusal)
	if match := policyCause.FindStringSubmatch(message); match != nil && ownCopy.MatchString(match[1]) {
		message = match[3] // the name of a copy would mean nothing to the user
	}
	return e.filter.Message(firstLine(message))
}
