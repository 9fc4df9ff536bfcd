package egress

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	kjson "sigs.k8s.io/json"

	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
)

// templateHashLabel is how agent-sandbox's policy for a template selects its sandboxes.
const templateHashLabel = "agents.x-k8s.io/sandbox-template-ref-hash"

func hashOf(name string) uint32 {
	hash := fnv.New32a()
	hash.Write([]byte(name))
	return hash.Sum32()
}

func templateLabels(name string) labels.Set {
	return labels.Set{templateHashLabel: fmt.Sprintf("%08x", hashOf(name))}
}

// defaultNetwork is what the controller gives a template that has no networkPolicy.
// A run that relies on it compares it with what the real controller makes.
var defaultNetwork = agentsandbox.Network{
	Ingress: []networkingv1.NetworkPolicyIngressRule{{From: []networkingv1.NetworkPolicyPeer{{
		NamespaceSelector: metav1.SetAsLabelSelector(labels.Set{corev1.LabelMetadataName: "agent-sandbox-system"}),
		PodSelector:       metav1.SetAsLabelSelector(labels.Set{"app": "sandbox-router"}),
	}}}},
	Egress: []networkingv1.NetworkPolicyEgressRule{{To: []networkingv1.NetworkPolicyPeer{
		{IPBlock: &networkingv1.IPBlock{
			CIDR: "0.0.0.0/0", Except: []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16"},
		}},
		{IPBlock: &networkingv1.IPBlock{CIDR: "::/0", Except: []string{"fc00::/7", "fe80::/10"}}},
	}}},
}

// addTemplatePolicy adds the policy that the controller would make, unless the input has that already.
func (w *world) addTemplatePolicy(template manifest.Object, k *workload) error {
	if version := template.GroupVersionKind().Version; version != "v1alpha1" && version != "v1beta1" {
		return fmt.Errorf("its apiVersion must be %s, or v1alpha1 of that group", agentsandbox.Extensions)
	}
	settings, err := networkSettings(template)
	if err != nil {
		return err
	}
	k.isUnmanaged = settings.Management == agentsandbox.Unmanaged
	if k.isUnmanaged && settings.Network != nil {
		w.notes = append(w.notes, k.Name+" has networkPolicyManagement: Unmanaged, so its networkPolicy has no effect")
	}
	made := fmt.Sprintf("NetworkPolicy %s/%s-network-policy", k.namespace, k.name)
	if template.Source != fromCluster { // the controller would update or delete what it made of an earlier version
		w.policies = slices.DeleteFunc(w.policies, func(p *policy) bool { return p.Name == made && p.controller == k.Name })
	}
	if k.isUnmanaged || slices.ContainsFunc(w.policies, func(p *policy) bool { return p.Name == made }) {
		return nil
	}
	network := cmp.Or(settings.Network, &defaultNetwork)
	p, err := newNetworkPolicy(template, []string{"spec", "networkPolicy"}, networkingv1.NetworkPolicySpec{
		PodSelector: *metav1.SetAsLabelSelector(templateLabels(k.name)),
		PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress, networkingv1.PolicyTypeEgress},
		Ingress:     network.Ingress,
		Egress:      network.Egress,
	})
	if err != nil {
		return err
	}
	if settings.Network == nil {
		p.Name, p.isDefault, w.usesDefaultPolicy = "the default policy of "+p.Name, true, true
		dnsPolicy, _, _ := unstructured.NestedString(template.Object, "spec", "podTemplate", "spec", "dnsPolicy")
		k.hasOwnResolver = k.hasOwnResolver || dnsPolicy == "" // the controller then names public resolvers
	}
	w.policies = append(w.policies, p)
	return nil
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
	if err := unmarshalStrictly(encoded, &whole); err != nil {
		return nil, err
	}
	spec := &whole.Spec.TemplateSpec
	if !slices.Contains([]string{"", "Managed", agentsandbox.Unmanaged}, spec.Management) {
		return nil, fmt.Errorf("spec.networkPolicyManagement: %.40q is neither Managed nor Unmanaged", spec.Management)
	}
	return spec, nil
}

func unmarshalStrictly[T any](encoded []byte, into *T) error {
	unknown, err := kjson.UnmarshalStrict(encoded, into)
	if len(unknown) > 0 {
		return unknown[0]
	}
	return err
}
