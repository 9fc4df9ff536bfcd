package guard

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	psa "k8s.io/pod-security-admission/api"
	psapolicy "k8s.io/pod-security-admission/policy"
	sigsjson "sigs.k8s.io/json"
	sigsyaml "sigs.k8s.io/yaml"
)

// unmarshal minds the case of field names, as the API server does.
var unmarshal = sigsjson.UnmarshalCaseSensitivePreserveInts

type scoped struct {
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector"`
}

// object is what the rules look at in a request's body.
type object struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		MatchResources scoped `json:"matchResources"`
	} `json:"spec"`
	Webhooks []scoped `json:"webhooks"`

	whole json.RawMessage
}

func decode(body []byte) (o object, err error) {
	if o.whole = body; !json.Valid(body) {
		if o.whole, err = sigsyaml.YAMLToJSON(body); err != nil {
			return o, errors.New("its body is neither JSON nor YAML")
		}
	}
	_ = unmarshal(o.whole, &o) // a patch has another shape
	return o, nil
}

// namespaceSelectors are those that decide where an admission object acts. A policy acts only through a binding.
func (o object) namespaceSelectors(resource string) (selectors []*metav1.LabelSelector) {
	if strings.HasSuffix(resource, "bindings") {
		return []*metav1.LabelSelector{o.Spec.MatchResources.NamespaceSelector}
	}
	for _, webhook := range o.Webhooks {
		selectors = append(selectors, webhook.NamespaceSelector)
	}
	return selectors
}

// privilege looks at every pod in the object, however deep its kind keeps them.
func (o object) privilege() string { return privilegeIn(o.whole, nil) }

// podFields show that a value is a pod's spec, or the part of one that a patch has.
var podFields = []string{
	"containers", "initContainers", "ephemeralContainers", "volumes", "securityContext",
	"hostPID", "hostIPC", "hostNetwork",
}

// patchesPod reports whether the object is a JSON patch with a path into a pod's spec. Its result cannot be known.
func (o object) patchesPod() bool {
	var operations []struct {
		Path string `json:"path"`
	}
	_ = unmarshal(o.whole, &operations) // anything else is no JSON patch
	for _, operation := range operations {
		for step := range strings.SplitSeq(operation.Path, "/") {
			if slices.Contains(podFields, step) {
				return true
			}
		}
	}
	return false
}

// privilegeIn takes the metadata that is beside the value, since an annotation can lift AppArmor.
func privilegeIn(value, metadata json.RawMessage) string {
	var fields map[string]json.RawMessage
	var children []json.RawMessage
	if unmarshal(value, &fields) != nil {
		_ = unmarshal(value, &children) // anything else has no pod in it
	}
	if slices.ContainsFunc(podFields, func(name string) bool { return fields[name] != nil }) {
		var spec corev1.PodSpec
		_ = unmarshal(value, &spec) // the API server refuses what does not fit
		var meta metav1.ObjectMeta
		_ = unmarshal(metadata, &meta) // there may be none
		if reason := Privilege(&meta, &spec); reason != "" {
			return reason
		}
	}
	for _, child := range slices.AppendSeq(children, maps.Values(fields)) {
		if reason := privilegeIn(child, fields["metadata"]); reason != "" {
			return reason
		}
	}
	return ""
}

var evaluator = sync.OnceValue(func() psapolicy.Evaluator {
	made, err := psapolicy.NewEvaluator(psapolicy.DefaultChecks(), nil)
	if err != nil {
		panic(err) // the checks are the library's own
	}
	return made
})

// Privilege says what a pod has beyond the baseline Pod Security level, or is "".
func Privilege(meta *metav1.ObjectMeta, spec *corev1.PodSpec) string {
	baseline := psa.LevelVersion{Level: psa.LevelBaseline, Version: psa.LatestVersion()}
	results := evaluator().EvaluatePod(baseline, meta, spec)
	verdict := psapolicy.AggregateCheckResults(results)
	return verdict.ForbiddenReason()
}
