package checkpolicy

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/framework/internal/exit"
	"github.com/haruspex/haruspex/framework/internal/manifest"
	"github.com/haruspex/haruspex/framework/internal/objectdiff"
)

// minSecretLength keeps a value such as "1" from blotting out every digit.
const minSecretLength = 4

// veilKey lasts for one process, so equal values can be seen to be equal and none can be guessed.
var veilKey = rand.Text()

func veil(value string) string {
	digest := hmac.New(sha256.New, []byte(veilKey))
	fmt.Fprint(digest, value)
	return fmt.Sprintf("(hidden %.8x)", digest.Sum(nil))
}

// secrets are the values in the user's Secrets. A policy can copy them anywhere, and a refusal can quote them.
type secrets struct{ replacer *strings.Replacer }

func secretsIn(objects []manifest.Object) secrets {
	var values []string
	for _, secret := range ofKind(objects, "Secret") {
		encoded, _, _ := unstructured.NestedStringMap(secret.Object, "data")
		for _, value := range encoded {
			decoded, _ := base64.StdEncoding.DecodeString(value)
			values = append(values, value, string(decoded))
		}
		plain, _, _ := unstructured.NestedStringMap(secret.Object, "stringData")
		for _, value := range plain {
			values = append(values, value, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	var pairs []string
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) >= minSecretLength {
			pairs = append(pairs, value, veil(value))
		}
	}
	return secrets{strings.NewReplacer(pairs...)}
}

func (s secrets) hide(text string) string { return s.replacer.Replace(text) }

// hideIn keeps the error's exit status.
func (s secrets) hideIn(err error) error {
	failure, _ := errors.AsType[*exit.Error](exit.With(exit.Incomplete, err))
	return &exit.Error{Status: failure.Status, Cause: errors.New(s.hide(err.Error()))}
}

// differences compares two objects, with no value of a Secret in the result.
func (s secrets) differences(before, after *unstructured.Unstructured) []objectdiff.Change {
	return objectdiff.Compare(s.conceal(before), s.conceal(after))
}

func (s secrets) conceal(object *unstructured.Unstructured) map[string]any {
	fields := object.DeepCopy().Object
	if object.GetKind() == "Secret" {
		// These may be values that no file had. Annotations hold them too, as kubectl's last applied configuration does.
		for _, path := range [][]string{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
			values, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
			rewriteStrings(values, veil)
		}
	}
	rewriteStrings(fields, s.hide)
	return fields
}

func rewriteStrings(value any, rewrite func(string) string) any {
	switch value := value.(type) {
	case string:
		return rewrite(value)
	case []any:
		for i := range value {
			value[i] = rewriteStrings(value[i], rewrite)
		}
	case map[string]any:
		for key := range value {
			value[key] = rewriteStrings(value[key], rewrite)
		}
	}
	return value
}
