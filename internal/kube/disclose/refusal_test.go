package disclose

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAnInvalidObjectIsNotQuoted(t *testing.T) {
	spec := validation.NewPath("spec")
	err := apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", validation.ErrorList{
		validation.Forbidden(spec, "pod updates may not change fields\n+ \"value\": \"SECRET\""),
		validation.Invalid(spec.Child("env"), "SECRET", "it is too long"),
		validation.Duplicate(spec.Child("volumes"), "SECRET"),
	})
	NewWithT(t).Expect(WithoutValues(fmt.Errorf("updating: %w", err))).To(Equal("the Pod is invalid: " +
		"spec: Forbidden: pod updates may not change fields; spec.env: Invalid value; spec.volumes: Duplicate value"))
}

func TestADenialDoesNotQuoteAValue(t *testing.T) {
	err := apierrors.NewBadRequest(`admission webhook "apm.example.com" denied the request: invalid value s3cr3t-Q9x`)
	NewWithT(t).Expect(WithoutValues(err)).To(And(ContainSubstring("apm.example.com"), Not(ContainSubstring("s3cr3t"))))
}
