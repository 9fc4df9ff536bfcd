package disclose

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var refuser = regexp.MustCompile(`(?i)policy '[a-z0-9.-]+'|admission webhook "[a-z0-9.-]+"`)

// Refuser returns the words with which an API server names the policy or webhook that refused an object, or "".
func Refuser(message string) string { return refuser.FindString(message) }

// WithoutValues describes an error. For an invalid object it names each field and its fault, and not its value:
// an API server quotes the object that it refuses, and by then other admission steps have filled that in.
func WithoutValues(err error) string {
	if refuser.MatchString(err.Error()) { // its author may have it quote anything
		return NewFilter(nil).Error(err).Error()
	}
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	if !refused || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return err.Error()
	}
	var faults []string
	for _, cause := range refusal.ErrStatus.Details.Causes {
		if cause.Field == "" {
			continue
		}
		fault, _, _ := strings.Cut(cause.Message, "\n") // a diff of the object may follow
		if cause.Type != metav1.CauseTypeForbidden && cause.Type != metav1.CauseTypeFieldValueRequired {
			fault, _, _ = strings.Cut(fault, ":")
		}
		faults = append(faults, cause.Field+": "+fault)
	}
	if len(faults) == 0 {
		return err.Error()
	}
	return fmt.Sprintf("the %s is invalid: %s", refusal.ErrStatus.Details.Kind, strings.Join(faults, "; "))
}
