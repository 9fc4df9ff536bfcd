package checkegress

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	kjson "sigs.k8s.io/json"

	"github.com/haruspex/haruspex/framework/agentsandbox"
	"github.com/haruspex/haruspex/framework/internal/manifest"
)

// podMetadata is where each kind of workload keeps its pods' metadata.
var podMetadata = map[string]string{
	"Pod": "metadata", "PodTemplate": "template.metadata", "CronJob": "spec.jobTemplate.spec.template.metadata",
	"Deployment": "spec.template.metadata", "StatefulSet": "spec.template.metadata", "DaemonSet": "spec.template.metadata",
	"ReplicaSet": "spec.template.metadata", "ReplicationController": "spec.template.metadata", "Job": "spec.template.metadata",
	"Sandbox": "spec.podTemplate.metadata", agentsandbox.TemplateKind: "spec.podTemplate.metadata",
}

// findWorkload takes --as for a path if there is such a file, and otherwise for NAME or KIND/NAME among the objects.
func findWorkload(reader *manifest.Reader, objects []manifest.Object, as string) (manifest.Object, error) {
	place, wanted := "-f", func(o manifest.Object) bool {
		return as == "" || as == o.GetName() || strings.EqualFold(as, o.GetKind()+"/"+o.GetName())
	}
	if _, err := os.Stat(as); err == nil || as == manifest.Stdin {
		if objects, err = reader.Read([]string{as}); err != nil {
			return manifest.Object{}, err
		}
		place, as = as, ""
	}
	var found []manifest.Object
	var titles []string
	for _, object := range objects {
		if podMetadata[object.GetKind()] != "" && wanted(object) {
			found, titles = append(found, object), append(titles, object.GetKind()+"/"+object.GetName())
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return manifest.Object{}, fmt.Errorf("%s has %d workloads (%.200s); give them to -f, and name one with --as KIND/NAME", place, len(found), strings.Join(titles, ", "))
	case as != "":
		return manifest.Object{}, fmt.Errorf("--as is %q, which is neither a file nor a workload in -f", as)
	default:
		return manifest.Object{}, fmt.Errorf("%s has no pod, workload or SandboxTemplate; name one with --as", place)
	}
}

// adopt takes the workload's labels and, from a template, its network settings.
func (p *plan) adopt(workload manifest.Object) (err error) {
	metadata := strings.Split(podMetadata[workload.GetKind()], ".")
	if p.Labels, _, err = unstructured.NestedNullCoercingStringMap(workload.Object, append(metadata, "labels")...); err != nil {
		return err
	}
	if _, err := labels.ValidatedSelectorFromSet(p.Labels); err != nil {
		return fmt.Errorf("its pods' labels: %w", err)
	}
	if onNode, _, _ := unstructured.NestedBool(workload.Object, append(metadata[:len(metadata)-1], "spec", "hostNetwork")...); onNode {
		return errors.New("it has hostNetwork: true, and NetworkPolicy does not apply to such a pod")
	}
	if workload.GetKind() != agentsandbox.TemplateKind {
		return nil
	}
	if workload.GroupVersionKind().GroupVersion() != agentsandbox.Extensions {
		return fmt.Errorf("its apiVersion must be %s", agentsandbox.Extensions)
	}
	p.Template, err = networkOf(workload)
	return err
}

// networkOf is strict, because a misspelt networkPolicy would be taken for the default one.
func networkOf(template manifest.Object) (*agentsandbox.TemplateSpec, error) {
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
