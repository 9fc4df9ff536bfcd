// Package disclose decides what of a user's objects a check may print or sign. It works from allowlists: a value is
// shown only if its field is known to be harmless, and a word of a server's message only if it is known from elsewhere.
package disclose

import (
	"encoding/base64"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/internal/manifest"
)

// Filter knows the names in one check's objects. It is safe for concurrent use.
type Filter struct {
	// own are texts of the check's own, which its controls look for. They are always shown.
	own []string
	// names are the words of all that may be shown of the objects.
	names map[string]bool
	// prose has the words of policies' own messages. One that is also a value stays hidden.
	prose map[string]bool
	// values are the rest. Those with several words are in phrases too.
	values  map[string]bool
	phrases texts
	// secrets are the values of Secrets, which stay hidden even when a policy copies them into a harmless field.
	secrets texts

	mu           sync.Mutex
	placeholders map[string]string
}

// NewFilter reads the objects. own are texts that are not the user's, and are shown wherever they stand alone.
func NewFilter(objects []manifest.Object, own ...string) *Filter {
	f := &Filter{
		own: own, names: map[string]bool{}, values: map[string]bool{}, phrases: texts{}, secrets: texts{},
		prose: map[string]bool{}, placeholders: map[string]string{},
	}
	for _, object := range objects {
		if object.GetKind() == "Secret" {
			f.learnSecret(object.Unstructured)
		}
	}
	for _, name := range own {
		f.learnName(name)
	}
	learner := walker{filter: f, onShown: f.learnName, onHidden: f.learnValue}
	for _, object := range objects {
		content := object.Unstructured
		if object.GetKind() == "ValidatingAdmissionPolicy" {
			content = f.learnMessages(content)
		}
		learner.object(content)
	}
	return f
}

func (f *Filter) learnSecret(secret *unstructured.Unstructured) {
	for _, field := range []string{"data", "stringData"} {
		entries, _ := secret.Object[field].(map[string]any)
		for _, entry := range entries {
			value, _ := entry.(string) // a key may have no value
			decoded, _ := base64.StdEncoding.DecodeString(value)
			other := string(decoded)
			if field == "stringData" {
				other = base64.StdEncoding.EncodeToString([]byte(value))
			}
			f.secrets.add(strings.TrimSpace(value))
			f.secrets.add(strings.TrimSpace(other))
		}
	}
}

func (f *Filter) learnName(name string) {
	for _, word := range wordPattern.FindAllString(name, -1) {
		f.names[word] = true
	}
}

func (f *Filter) learnValue(field, value string) string {
	if field == "expression" || field == "messageExpression" || field == "valueExpression" {
		for _, name := range namesInCEL(value) {
			f.learnName(name)
		}
	}
	value = strings.TrimSpace(value)
	if !f.values[value] && strings.ContainsAny(value, " \t\n") {
		f.phrases.add(value)
	}
	f.values[value] = true
	return ""
}

// Value returns what is shown in place of a value, such as "(hidden 3)". Two values get the same text exactly when
// they are equal. The number only counts values, so no guess can be checked against it.
func (f *Filter) Value(value string) string {
	if isTrivial(value) {
		return value
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.placeholders[value] == "" {
		f.placeholders[value] = fmt.Sprintf("(hidden %d)", len(f.placeholders)+1)
	}
	return f.placeholders[value]
}

func isTrivial(value string) bool { return value == "" || value == "true" || value == "false" }

// Object returns a copy with a placeholder for every value that is not known to be harmless.
// The copies of two objects of one kind differ exactly where the objects do.
func (f *Filter) Object(object *unstructured.Unstructured) map[string]any {
	hide := func(_, value string) string { return f.Value(value) }
	return walker{filter: f, onShown: func(string) {}, onHidden: hide}.object(object)
}
