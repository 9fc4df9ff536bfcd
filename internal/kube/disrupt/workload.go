// Package disrupt has the changes that `check resilience` makes to a workload and its nodes, each with its undo.
package disrupt

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
)

// The kinds of workload.
const (
	Deployment  = "Deployment"
	StatefulSet = "StatefulSet"
)

// Workload names a Deployment or a StatefulSet.
type Workload struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// ParseWorkload takes KIND/NAME, which is in the given namespace, or KIND/NAMESPACE/NAME.
func ParseWorkload(text, namespace string) (Workload, error) {
	kind, name, _ := strings.Cut(text, "/")
	w := Workload{Namespace: namespace, Name: name}
	if own, name, qualified := strings.Cut(name, "/"); qualified {
		w.Namespace, w.Name = own, name
	}
	switch strings.TrimSuffix(strings.ToLower(kind), ".apps") {
	case "deployment", "deployments", "deploy":
		w.Kind = Deployment
	case "statefulset", "statefulsets", "sts":
		w.Kind = StatefulSet
	}
	if w.Kind == "" || len(validation.IsDNS1123Label(w.Namespace)) > 0 || len(validation.IsDNS1123Subdomain(w.Name)) > 0 {
		return w, fmt.Errorf("%.100q is not deployment/[NAMESPACE/]NAME or statefulset/[NAMESPACE/]NAME", text)
	}
	return w, nil
}

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// Resource is such as "deployments".
func (w Workload) Resource() string { return strings.ToLower(w.Kind) + "s" }

var podSuffixes = map[string]*regexp.Regexp{
	Deployment: regexp.MustCompile(`^\w+-\w{5}$`), StatefulSet: regexp.MustCompile(`^\d+$`),
}

// CouldName reports whether one of the workload's pods could have that name.
func (w Workload) CouldName(pod string) bool {
	const longestWhole = 46 // a generated name is cut off beyond that
	if w.Kind == Deployment && len(w.Name) > longestWhole {
		return strings.HasPrefix(pod, w.Name[:longestWhole])
	}
	suffix, found := strings.CutPrefix(pod, w.Name+"-")
	return found && podSuffixes[w.Kind].MatchString(suffix)
}

// State has the fields of both kinds.
type State struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Replicas int32                  `json:"replicas"`
		Selector *metav1.LabelSelector  `json:"selector"`
		Template corev1.PodTemplateSpec `json:"template"`

		MinReadySeconds int32                     `json:"minReadySeconds"`
		Paused          bool                      `json:"paused"`
		Strategy        appsv1.DeploymentStrategy `json:"strategy"`

		UpdateStrategy appsv1.StatefulSetUpdateStrategy                       `json:"updateStrategy"`
		Retention      appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64 `json:"observedGeneration"`
		Replicas           int32 `json:"replicas"`
		UpdatedReplicas    int32 `json:"updatedReplicas"`
	} `json:"status"`
}

// Read returns the workload as it is now.
func (w Workload) Read(ctx context.Context, client kubernetes.Interface) (state State, err error) {
	encoded, err := client.AppsV1().RESTClient().Get().SetHeader("Accept", runtime.ContentTypeJSON).
		Namespace(w.Namespace).Resource(w.Resource()).Name(w.Name).DoRaw(ctx)
	if err != nil {
		return state, err
	}
	err = json.Unmarshal(encoded, &state)
	return state, err
}

func (w Workload) patch(ctx context.Context, client kubernetes.Interface, patch string, subresource ...string) error {
	return client.AppsV1().RESTClient().Patch(types.MergePatchType).Param("fieldManager", fieldManager).
		Namespace(w.Namespace).Resource(w.Resource()).Name(w.Name).SubResource(subresource...).
		Body([]byte(patch)).Do(ctx).Error()
}

// IsRollingOut reports whether some pods are yet to get the latest template.
func (s State) IsRollingOut() bool {
	return s.Status.ObservedGeneration < s.Generation || s.Status.UpdatedReplicas < max(s.Spec.Replicas, s.Status.Replicas)
}

// RestartsByItself reports whether a change of the template replaces every pod.
func (s State) RestartsByItself() bool {
	update := s.Spec.UpdateStrategy
	if rolling := update.RollingUpdate; rolling != nil && rolling.Partition != nil && *rolling.Partition > 0 {
		return false
	}
	return !s.Spec.Paused && update.Type != appsv1.OnDeleteStatefulSetStrategyType
}

// LosesDataWhenScaled reports whether a scale-down deletes volumes.
func (s State) LosesDataWhenScaled() bool {
	return s.Spec.Retention.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}
