package disclose

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/kube/celtext"
)

// learnMessages allows the words of a validating policy's messages, which anyone who is denied can read.
// It returns the policy without them, and without the annotations that may repeat them, so that none counts as a value.
func (f *Filter) learnMessages(policy *unstructured.Unstructured) *unstructured.Unstructured {
	policy = policy.DeepCopy()
	policy.SetAnnotations(nil)
	found, _, _ := unstructured.NestedFieldNoCopy(policy.Object, "spec", "validations")
	validations, _ := found.([]any)
	for _, validation := range validations {
		fields, _ := validation.(map[string]any)
		message, _ := fields["message"].(string)
		f.learnProse(message)
		delete(fields, "message")
		expression, _ := fields["messageExpression"].(string)
		for _, piece := range celtext.Split(expression) {
			f.learnProse(strings.Trim(piece.Literal, `"'`))
		}
	}
	return policy
}

func (f *Filter) learnProse(text string) {
	for _, term := range slices.Concat(termPattern.FindAllString(text, -1), wordPattern.FindAllString(text, -1)) {
		f.prose[term] = true
	}
}
