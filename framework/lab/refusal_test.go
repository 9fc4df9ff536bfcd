package lab

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAnAnswerKeepsOnlyWhatIsAskedFor(t *testing.T) {
	answer := Answer{
		Status: 403, Message: "policy 'theirs' denied request: No Such Key: x; licence=SECRET",
		Warnings: []string{"injected SECRET", `unknown field "spec.x", SECRET`},
	}
	NewWithT(t).Expect(answer.Keeping("no such key", "unknown field", "absent")).To(Equal(Answer{
		Status: 403, Message: "policy 'theirs' ... no such key", Warnings: []string{"unknown field"},
	}))
}

func TestAnInvalidObjectIsNotQuoted(t *testing.T) {
	spec := field.NewPath("spec")
	err := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", field.ErrorList{
		field.Forbidden(spec, "pod updates may not change fields\n+ \"value\": \"SECRET\""),
		field.Invalid(spec.Child("env"), "SECRET", "it is too long"),
		field.Duplicate(spec.Child("volumes"), "SECRET"),
	})
	NewWithT(t).Expect(withoutValues(fmt.Errorf("updating: %w", err))).To(Equal("the Pod is invalid: " +
		"spec: Forbidden: pod updates may not change fields; spec.env: Invalid value; spec.volumes: Duplicate value"))
}

func TestADenialDoesNotQuoteAValue(t *testing.T) {
	err := apierrors.NewBadRequest(`admission webhook "apm.example.com" denied the request: invalid value s3cr3t-Q9x`)
	NewWithT(t).Expect(withoutValues(err)).To(And(ContainSubstring("apm.example.com"), Not(ContainSubstring("s3cr3t"))))
}
