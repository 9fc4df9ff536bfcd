package lab

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/internal/kube/disclose"
)

// An API server quotes the object that it refuses, and by then other admission steps have filled that in.

// refuser matches the words with which an API server names the policy or webhook that refused an object.
var refuser = regexp.MustCompile(`(?i)policy '[a-z0-9.-]+'|admission webhook "[a-z0-9.-]+"`)

// Keeping returns the answer as evidence. Of its message and warnings, only these phrases and the refuser's name stay.
func (a Answer) Keeping(phrases ...string) Answer {
	kept := Answer{Status: a.Status, Fields: a.Fields}
	parts := phrasesIn(a.Message, phrases)
	if name := refuser.FindString(a.Message); name != "" {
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

// withoutValues describes an error. For an invalid object it names each field and its fault, and not its value.
func withoutValues(err error) string {
	if refuser.MatchString(err.Error()) { // its author may have it quote anything
		return disclose.NewFilter(nil).Error(err).Error()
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
