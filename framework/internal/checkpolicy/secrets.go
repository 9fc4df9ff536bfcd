package checkpolicy

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/framework/internal/objectdiff"
)

// concealKey lasts for one process, so equal values can be seen to be equal and none can be guessed.
var concealKey = rand.Text()

// differences compares two objects, with no value of a Secret in the result.
func differences(before, after *unstructured.Unstructured) []objectdiff.Change {
	return objectdiff.Compare(conceal(before), conceal(after))
}

func conceal(object *unstructured.Unstructured) map[string]any {
	if object.GetKind() != "Secret" {
		return object.Object
	}
	fields := object.DeepCopy().Object
	// Annotations hold values too, as kubectl's last applied configuration does.
	for _, path := range [][]string{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
		found, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
		values, _ := found.(map[string]any)
		for key, value := range values {
			digest := hmac.New(sha256.New, []byte(concealKey))
			fmt.Fprint(digest, value)
			values[key] = fmt.Sprintf("(hidden %.8x)", digest.Sum(nil))
		}
	}
	return fields
}
