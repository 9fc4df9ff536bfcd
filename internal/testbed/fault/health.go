package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/internal/kube/placement"
	"github.com/haruspex/haruspex/internal/kube/podstate"
	"github.com/haruspex/haruspex/internal/session"
)

// awaitHealth waits for a cluster that can run the next claim.
// A status can be older than a fault, so the leaders must have acted since.
func (s *Series) awaitHealth(ctx context.Context, since time.Time, when string) {
	l := s.lab
	eventually(ctx, recoversWithin, "the cluster was not healthy "+when, func(ctx context.Context) (string, error) {
		for _, check := range []func(context.Context, *lab.Lab) error{s.nodesAnswer, podsAreReady} {
			if err := check(ctx, l); err != nil {
				return "", err
			}
		}
		return "", leadersAct(ctx, l, since)
	})
}

func (s *Series) nodesAnswer(ctx context.Context, l *lab.Lab) error {
	get := func(path ...string) error {
		return l.Client.Discovery().RESTClient().Get().AbsPath(path...).Do(ctx).Error()
	}
	if err := get("/readyz"); err != nil {
		return fmt.Errorf("the API server is not ready: %.200w", err)
	}
	nodes, err := l.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	for _, node := range nodes.Items {
		isCondition := func(t corev1.Taint) bool { return strings.HasPrefix(t.Key, "node.kubernetes.io/") }
		if !placement.IsReady(&node) || slices.ContainsFunc(node.Spec.Taints, isCondition) {
			return fmt.Errorf("the node %s is not ready", node.Name)
		}
		if err := s.offersAsBefore(node); err != nil {
			return err
		}
		if err := get("/api/v1/nodes", node.Name, "proxy/healthz"); err != nil {
			return fmt.Errorf("the kubelet of %s: %w", node.Name, err)
		}
	}
	return err
}

// offersAsBefore notes what a node offers when it is first seen.
// A device plugin is Ready well before its devices are back.
func (s *Series) offersAsBefore(node corev1.Node) error {
	if s.offered[node.Name] == nil {
		s.offered[node.Name] = node.Status.Allocatable
	}
	for name, before := range s.offered[node.Name] {
		if now := node.Status.Allocatable[name]; now.IsZero() && !before.IsZero() {
			return fmt.Errorf("the node %s does not offer %s again", node.Name, name)
		}
	}
	return nil
}

func isReady(p corev1.Pod) bool { return podstate.IsReady(&p) }

// podsAreReady looks at the cluster's own pods: those that something controls, outside the namespaces of runs.
func podsAreReady(ctx context.Context, l *lab.Lab) error {
	listOptions := metav1.ListOptions{
		LabelSelector: "!" + lab.RunLabel,
		FieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
	}
	pods, err := l.Client.CoreV1().Pods("").List(ctx, listOptions)
	for _, p := range pods.Items {
		if len(p.OwnerReferences) > 0 && p.DeletionTimestamp == nil &&
			!strings.HasPrefix(p.Namespace, session.NamespacePrefix) && !isReady(p) {
			return fmt.Errorf("the pod %s/%s is not ready", p.Namespace, p.Name)
		}
	}
	return err
}

func leadersAct(ctx context.Context, l *lab.Lab, since time.Time) error {
	for _, name := range []string{"kube-controller-manager", "kube-scheduler"} {
		lease, err := l.Client.CoordinationV1().Leases(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if lease.Spec.RenewTime == nil || lease.Spec.RenewTime.Time.Before(since) {
			return fmt.Errorf("%s has not renewed its lease", name)
		}
	}
	return nil
}
