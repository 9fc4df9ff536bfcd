package agentsandbox

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kruntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/session"
)

// These types have the few fields that claims use. The project's own module would bring a newer Kubernetes with it.

// The API's groups and versions.
var (
	Core       = schema.GroupVersion{Group: "agents.x-k8s.io", Version: "v1beta1"}
	Extensions = schema.GroupVersion{Group: "extensions.agents.x-k8s.io", Version: "v1beta1"}
)

// TemplateKind is the kind that has a pod and its network policy.
const TemplateKind = "SandboxTemplate"

// Unmanaged is the Management of a template that gets no policy.
const Unmanaged = "Unmanaged"

// Network is a template's policy. What it does not allow is denied, in both directions.
type Network struct {
	Ingress []networkingv1.NetworkPolicyIngressRule `json:"ingress,omitempty"`
	Egress  []networkingv1.NetworkPolicyEgressRule  `json:"egress,omitempty"`
}

// PodTemplate is a sandbox's pod.
type PodTemplate struct {
	Metadata struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec corev1.PodSpec `json:"spec"`
}

// TemplateSpec is the spec of a template or, with no Network, of a Sandbox.
type TemplateSpec struct {
	PodTemplate PodTemplate `json:"podTemplate"`
	Network     *Network    `json:"networkPolicy,omitempty"`
	Management  string      `json:"networkPolicyManagement,omitempty"`
}

type reference struct {
	Name string `json:"name"`
}

type poolSpec struct {
	Replicas int32     `json:"replicas"`
	Template reference `json:"sandboxTemplateRef"`
}

type claimSpec struct {
	Pool reference `json:"warmPoolRef"`
}

// status has fields of a pool's, a claim's and a Sandbox's.
type status struct {
	ReadyReplicas int32              `json:"readyReplicas"`
	Sandbox       reference          `json:"sandbox"`
	Selector      string             `json:"selector"`
	Conditions    []metav1.Condition `json:"conditions"`
}

func create[S any](ctx context.Context, l *lab.Lab, kind schema.GroupVersionKind, spec S) lab.Object {
	fields, err := kruntime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	lab.Check(err, "encoding a "+kind.Kind)
	whole := &unstructured.Unstructured{Object: map[string]any{"spec": fields}}
	whole.SetGroupVersionKind(kind)
	whole.SetName(session.PodName(strings.ToLower(kind.Kind)))
	return l.CreateObject(ctx, whole)
}

var statusOf = lab.StatusOf[status]
