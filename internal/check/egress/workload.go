package egress

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	kjson "sigs.k8s.io/json"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// withKnownLabels are the kinds whose controllers add no label but those below.
var withKnownLabels = []string{
	"Pod", "PodTemplate", "ReplicationController", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job",
	"CronJob", "Sandbox", agentsandbox.TemplateKind,
}

func hasKnownLabels(object manifest.Object) bool {
	_, isWorkload := object.PodPath()
	return isWorkload && slices.Contains(withKnownLabels, object.GetKind())
}

// addedByController has the labels that a controller gives the workload's first pod, where they are predictable.
func addedByController(workload manifest.Object) labels.Set {
	switch name := workload.GetName(); workload.GetKind() {
	case "Job":
		return labels.Set{"job-name": name, "batch.kubernetes.io/job-name": name}
	case "StatefulSet":
		return labels.Set{"statefulset.kubernetes.io/pod-name": name + "-0", "apps.kubernetes.io/pod-index": "0"}
	default:
		return nil
	}
}

// unpredictable matches, for each kind, the keys of the other labels that its controller adds.
var unpredictable = map[string]*regexp.Regexp{
	"Deployment":  regexp.MustCompile(`^pod-template-hash$`),
	"StatefulSet": regexp.MustCompile(`^controller-revision-hash$`),
	"DaemonSet":   regexp.MustCompile(`^(controller-revision-hash|pod-template-generation)$`),
	"Job":         regexp.MustCompile(`(^|^batch.kubernetes.io/)(controller-uid|job-completion-index)$`),
	"CronJob": regexp.MustCompile(
		`(^|^batch.kubernetes.io/)(controller-uid|job-completion-index|job-name)$`,
	),
	"Sandbox":                 regexp.MustCompile(`agents.x-k8s.io/`),
	agentsandbox.TemplateKind: regexp.MustCompile(`agents.x-k8s.io/`),
}

// checkPredictable rejects a selector that depends on a label whose value only the kind's controller knows.
func checkPredictable(selector metav1.LabelSelector, kind string) error {
	keys := slices.Collect(maps.Keys(selector.MatchLabels))
	for _, expression := range selector.MatchExpressions {
		keys = append(keys, expression.Key)
	}
	for _, key := range keys {
		if pattern := unpredictable[kind]; pattern != nil && pattern.MatchString(key) {
			return fmt.Errorf("spec.podSelector: the label %s is set by the %s controller; give --as one of its real pods",
				key, kind)
		}
	}
	return nil
}

// setWorkload takes the workload's labels and, from a template, its network settings.
func (p *plan) setWorkload(workload manifest.Object) (err error) {
	template, _ := workload.PodPath()
	p.Labels, _, err = unstructured.NestedNullCoercingStringMap(workload.Object, append(template, "metadata", "labels")...)
	if err != nil {
		return err
	}
	p.Labels = labels.Merge(p.Labels, addedByController(workload))
	if _, err := labels.ValidatedSelectorFromSet(p.Labels); err != nil {
		return fmt.Errorf("its pods' labels: %w", err)
	}
	if onNode, _, _ := unstructured.NestedBool(workload.Object, append(template, "spec", "hostNetwork")...); onNode {
		return errors.New("it has hostNetwork: true, and NetworkPolicy does not apply to such a pod")
	}
	if workload.GetKind() != agentsandbox.TemplateKind {
		return nil
	}
	if workload.GroupVersionKind().GroupVersion() != agentsandbox.Extensions {
		return fmt.Errorf("its apiVersion must be %s", agentsandbox.Extensions)
	}
	p.Template, err = networkSettings(workload)
	return err
}

// networkSettings is strict, because a misspelt networkPolicy would silently mean the default policy.
func networkSettings(template manifest.Object) (*agentsandbox.TemplateSpec, error) {
	var whole struct {
		Spec struct {
			agentsandbox.TemplateSpec
			VolumeClaimTemplates       json.RawMessage `json:"volumeClaimTemplates"`
			VolumeClaimTemplatesPolicy json.RawMessage `json:"volumeClaimTemplatesPolicy"`
			EnvVarsInjectionPolicy     json.RawMessage `json:"envVarsInjectionPolicy"`
			FailedPodPolicy            json.RawMessage `json:"failedPodPolicy"`
			Service                    json.RawMessage `json:"service"`
			PodTemplate                json.RawMessage `json:"podTemplate"`
		} `json:"spec"`
	}
	encoded, err := json.Marshal(map[string]any{"spec": template.Object["spec"]})
	if err != nil {
		return nil, err
	}
	unknown, err := kjson.UnmarshalStrict(encoded, &whole)
	if err := cmp.Or(append(unknown, err)...); err != nil {
		return nil, err
	}
	spec := &whole.Spec.TemplateSpec
	if !slices.Contains([]string{"", "Managed", agentsandbox.Unmanaged}, spec.Management) {
		return nil, fmt.Errorf("spec.networkPolicyManagement: %q is neither Managed nor Unmanaged", spec.Management)
	}
	if spec.Network == nil {
		return spec, nil
	}
	spec.Network.Ingress = nil
	return spec, validateRules("spec.networkPolicy.egress", spec.Network.Egress)
}
