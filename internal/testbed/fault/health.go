package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ktypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/session"
)

// health is what worked before the first fault, and so must work after each. No real cluster is healthy throughout.
type health struct {
	client  kubernetes.Interface
	session session.Session
	// node is the claim's.
	node string

	isEssential func(corev1.Pod) bool
	// offered has the resources of each node that was ready.
	offered map[string]corev1.ResourceList
	// steady has the number of such pods that each owner had.
	steady map[ktypes.UID]int
	// leaders are the leases that were being renewed.
	leaders []string
}

// awaitHealth waits for what the run cannot do without, and notes what else works then.
func awaitHealth(ctx context.Context, l *lab.Lab) *health {
	var h *health
	eventually(ctx, recoversWithin, "the cluster was not healthy before any fault",
		func(ctx context.Context) (string, error) {
			h = &health{client: l.Client, session: session.From(ctx), node: l.Node.Name}
			if err := h.note(ctx); err != nil {
				return "", err
			}
			return "", h.check(ctx, time.Time{})
		})
	return h
}

// awaitRecovery waits for a cluster that can run the next claim.
func (h *health) awaitRecovery(ctx context.Context) {
	since := time.Now()
	eventually(ctx, recoversWithin, "the cluster was not as healthy after the faults as before them",
		func(ctx context.Context) (string, error) { return "", h.check(ctx, since) })
}

func (h *health) note(ctx context.Context) error {
	h.offered, h.steady = map[string]corev1.ResourceList{}, map[ktypes.UID]int{}
	nodes, err := h.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if isWell(node) {
			h.offered[node.Name] = node.Status.Allocatable
		}
	}
	if h.isEssential, err = findEssential(ctx, h.client, h.session); err != nil {
		return err
	}
	pods, err := h.workloads(ctx)
	if err != nil {
		return err
	}
	for _, p := range pods {
		if isSteady(p) {
			h.steady[p.OwnerReferences[0].UID]++
		}
	}
	return h.noteLeaders(ctx)
}

// noteLeaders allows for a managed control plane, which may keep its leases elsewhere.
func (h *health) noteLeaders(ctx context.Context) error {
	const abandonedAfter = 10 * time.Minute
	for _, name := range []string{"kube-controller-manager", "kube-scheduler"} {
		renewed, err := h.renewed(ctx, name)
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		if time.Since(renewed) < abandonedAfter {
			h.leaders = append(h.leaders, name)
		}
	}
	return nil
}

func (h *health) renewed(ctx context.Context, leader string) (time.Time, error) {
	lease, err := h.client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, leader, metav1.GetOptions{})
	if err != nil || lease.Spec.RenewTime == nil {
		return time.Time{}, err
	}
	return lease.Spec.RenewTime.Time, nil
}

// check says what does not work as it did. A status can be older than a fault, so the leaders must have acted since.
func (h *health) check(ctx context.Context, since time.Time) error {
	if err := h.get(ctx, "/readyz"); err != nil {
		return fmt.Errorf("the API server is not ready: %.200w", err)
	}
	if err := h.checkNodes(ctx); err != nil {
		return err
	}
	if err := h.checkPods(ctx); err != nil {
		return err
	}
	for _, name := range h.leaders {
		if renewed, err := h.renewed(ctx, name); err != nil {
			return err
		} else if renewed.Before(since) {
			return fmt.Errorf("%s has not renewed its lease", name)
		}
	}
	return nil
}

func (h *health) get(ctx context.Context, path ...string) error {
	return h.client.Discovery().RESTClient().Get().AbsPath(path...).Do(ctx).Error()
}

func (h *health) checkNodes(ctx context.Context) error {
	nodes, err := h.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		essential := h.session.Existing == nil || node.Name == h.node
		offered, wasWell := h.offered[node.Name]
		if (essential || wasWell) && !isWell(node) {
			return fmt.Errorf("the node %s is not ready", node.Name)
		}
		for name, before := range offered { // a device plugin is Ready well before its devices are back
			if now := node.Status.Allocatable[name]; now.IsZero() && !before.IsZero() {
				return fmt.Errorf("the node %s does not offer %s again", node.Name, name)
			}
		}
		if !essential {
			continue
		}
		if err := h.checkKubelet(ctx, node.Name); err != nil {
			return fmt.Errorf("the kubelet of %s: %w", node.Name, err)
		}
	}
	return nil
}

// checkKubelet wants it to know its pods. After a restart it is healthy before it does, and refuses an exec.
func (h *health) checkKubelet(ctx context.Context, node string) error {
	err := h.get(ctx, "/api/v1/nodes", node, "proxy/healthz")
	if err != nil || h.session.Existing != nil { // no fault restarts the kubelet of a user's cluster
		return err
	}
	running, err := h.client.CoreV1().Pods("").List(ctx,
		metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + node})
	if err != nil {
		return err
	}
	var known corev1.PodList
	request := h.client.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", node, "proxy/pods")
	if err := request.Do(ctx).Into(&known); err != nil {
		return err
	}
	for _, p := range running.Items {
		same := func(k corev1.Pod) bool { return k.Namespace == p.Namespace && k.Name == p.Name }
		if p.DeletionTimestamp == nil && !slices.ContainsFunc(known.Items, same) {
			return fmt.Errorf("it does not know the pod %s yet", p.Name)
		}
	}
	return nil
}

// isWell does not mind a cordon, which no fault brings about.
func isWell(node corev1.Node) bool {
	return placement.IsReady(&node) && !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
		return strings.HasPrefix(t.Key, "node.kubernetes.io/") && t.Key != corev1.TaintNodeUnschedulable
	})
}

// checkPods minds a pod that is not ready only if its owner has fewer ready ones than it had.
// So a workload may be scaled, rolled out or deleted meanwhile.
func (h *health) checkPods(ctx context.Context) error {
	pods, err := h.workloads(ctx)
	if err != nil {
		return err
	}
	ready := map[ktypes.UID]int{}
	for _, p := range pods {
		if isReady(p) {
			ready[p.OwnerReferences[0].UID]++
		}
	}
	for _, p := range pods {
		owner := p.OwnerReferences[0].UID
		if !isReady(p) && (h.isEssential(p) || ready[owner] < h.steady[owner]) {
			return fmt.Errorf("the pod %s/%s is not ready", p.Namespace, p.Name)
		}
	}
	return nil
}

// workloads are the cluster's own pods: those that something controls, outside the namespaces of runs.
func (h *health) workloads(ctx context.Context) ([]corev1.Pod, error) {
	pods, err := h.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{
		LabelSelector: "!" + lab.RunLabel,
		FieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool {
		ofARun := strings.HasPrefix(p.Namespace, session.NamespacePrefix)
		return ofARun || len(p.OwnerReferences) == 0 || p.DeletionTimestamp != nil
	}), nil
}

// findEssential returns a test for the pods that Haruspex put there, which must be ready whatever their past.
func findEssential(ctx context.Context, client kubernetes.Interface, s session.Session) (func(corev1.Pod) bool, error) {
	if s.Existing != nil || s.Kind.Disposable {
		return func(corev1.Pod) bool { return s.Existing == nil }, nil
	}
	namespaces, err := client.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	ofAnAddOn := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == "haruspex" && entry.Operation == metav1.ManagedFieldsOperationApply
	}
	own := []string{metav1.NamespaceSystem}
	for _, namespace := range namespaces.Items {
		if slices.ContainsFunc(namespace.ManagedFields, ofAnAddOn) {
			own = append(own, namespace.Name)
		}
	}
	return func(p corev1.Pod) bool { return slices.Contains(own, p.Namespace) }, nil
}

func isReady(p corev1.Pod) bool { return podstate.IsReady(&p) }

// isSteady is false for a pod in a crash loop, even in the moments when it is ready.
func isSteady(p corev1.Pod) bool {
	const shortRun, backOffEnds = 2 * time.Minute, 10 * time.Minute
	loops := func(s corev1.ContainerStatus) bool {
		last := s.LastTerminationState.Terminated
		return s.RestartCount > 1 && last != nil &&
			last.FinishedAt.Sub(last.StartedAt.Time) < shortRun && time.Since(last.FinishedAt.Time) < backOffEnds
	}
	return isReady(p) && !slices.ContainsFunc(p.Status.ContainerStatuses, loops)
}
