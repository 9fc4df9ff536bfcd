package dump

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Trail notes what one claim has made on one cluster. A nil Trail notes nothing.
type Trail struct {
	mu         sync.Mutex
	node       string
	namespaces []string
	// containers are those that the claim itself put in its pods.
	containers map[containerID]bool
	changed    map[string]bool
}

type containerID struct{ namespace, pod, name string }

// NewTrail returns an empty one.
func NewTrail() *Trail { return &Trail{containers: map[containerID]bool{}, changed: map[string]bool{}} }

// Begin notes where the claim runs.
func (t *Trail) Begin(node, namespace string) {
	if t == nil {
		return
	}
	t.AddNamespace(namespace)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.node = node
}

// Node is "" before Begin.
func (t *Trail) Node() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.node
}

// AddNamespace notes one that the claim uses.
func (t *Trail) AddNamespace(name string) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.Contains(t.namespaces, name) {
		t.namespaces = append(t.namespaces, name)
	}
}

// AddPod notes a pod as the claim sent it, and as admission left it.
func (t *Trail) AddPod(sent, stored *corev1.Pod) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range containersOf(sent) {
		t.containers[containerID{stored.Namespace, stored.Name, c.Name}] = true
	}
	for _, field := range changedFields(sent, stored) {
		t.changed[field] = true
	}
}

// Namespaces returns them in the order in which they were noted.
func (t *Trail) Namespaces() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.namespaces)
}

// Changed names the fields that admission has changed in any of the pods. It never has their values.
func (t *Trail) Changed() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(maps.Keys(t.changed))
}

func (t *Trail) has(p *corev1.Pod, container string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.containers[containerID{p.Namespace, p.Name, container}]
}

func containersOf(p *corev1.Pod) []corev1.Container {
	return slices.Concat(p.Spec.InitContainers, p.Spec.Containers)
}

// changedFields looks only at what decides how a pod is isolated, and what it runs.
func changedFields(sent, stored *corev1.Pod) (fields []string) {
	note := func(field string, same bool) {
		if !same {
			fields = append(fields, field)
		}
	}
	a, b, equal := sent.Spec, stored.Spec, equality.Semantic.DeepEqual
	note("hostUsers", equal(a.HostUsers, b.HostUsers))
	note("hostNetwork", a.HostNetwork == b.HostNetwork)
	note("hostPID", a.HostPID == b.HostPID)
	note("hostIPC", a.HostIPC == b.HostIPC)
	note("runtimeClassName", equal(a.RuntimeClassName, b.RuntimeClassName))
	note("automountServiceAccountToken", equal(a.AutomountServiceAccountToken, b.AutomountServiceAccountToken))
	unset := &corev1.PodSecurityContext{} // which is what the API server makes of none
	note("securityContext", equal(cmp.Or(a.SecurityContext, unset), cmp.Or(b.SecurityContext, unset)))
	for _, own := range containersOf(sent) {
		for _, admitted := range containersOf(stored) {
			if admitted.Name == own.Name {
				note("image", own.Image == admitted.Image)
				note("securityContext", equal(own.SecurityContext, admitted.SecurityContext))
			}
		}
	}
	return fields
}
