package fault

import (
	"context"
	"errors"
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
	"github.com/haruspex/haruspex/internal/session"
)

func nothingToUndo(context.Context) error { return nil }

func (n native) killPod(ctx context.Context, p *corev1.Pod) strike {
	n.unlessDuds(ctx, p.Spec.NodeName, "killing the pod", func() error {
		return n.client.CoreV1().Pods(p.Namespace).Delete(ctx, p.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
		})
	})
	return strike{target: titleOf(p), undo: nothingToUndo, landed: hasGone(n.client, p), healed: isReplaced(n.client, p)}
}

func hasGone(client kubernetes.Interface, p *corev1.Pod) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		current, err := client.CoreV1().Pods(p.Namespace).Get(ctx, p.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && current.UID != p.UID {
			return "the pod has gone", nil
		}
		if err != nil {
			return "", err
		}
		return "", errors.New("the pod is still there")
	}
}

func isReplaced(client kubernetes.Interface, p *corev1.Pod) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		owner := metav1.GetControllerOf(p)
		if owner == nil || owner.Kind != "ReplicaSet" {
			return "no ReplicaSet replaces it", nil
		}
		set, err := client.AppsV1().ReplicaSets(p.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		if set.Status.ReadyReplicas < *set.Spec.Replicas {
			return "", errors.New("its ReplicaSet is short of ready pods")
		}
		return fmt.Sprintf("its ReplicaSet has all %d pods ready", *set.Spec.Replicas), nil
	}
}

func (n native) restartNode(ctx context.Context, node string) strike {
	c, err := n.cluster()
	lab.Check(err, "finding the cluster")
	before, err := c.Booted(ctx, node)
	lab.Check(err, "inspecting the node")
	ailing := n.ailingPods(ctx, node)
	struck := time.Now().Truncate(time.Second)
	n.unlessDuds(ctx, node, "restarting the node", func() error { return c.Restart(ctx, node) })
	return strike{
		target: node, undo: nothingToUndo,
		landed: func(ctx context.Context) (string, error) {
			after, err := c.Booted(ctx, node)
			if err != nil {
				return "", err
			}
			if after == before {
				return "", errors.New("the node has not booted again")
			}
			return "the node booted at " + after, nil
		},
		healed: func(ctx context.Context) (string, error) { return n.podsAreBack(ctx, node, struck, ailing) },
	}
}

// ailingPods are the user's pods that did not work anyway, and those whose recovery `check resilience` judges.
func (n native) ailingPods(ctx context.Context, node string) (ailing []ktypes.UID) {
	pods, err := n.client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=" + node})
	lab.Check(err, "listing the node's pods")
	isEssential, err := findEssential(ctx, n.client, session.From(ctx))
	lab.Check(err, "finding the add-ons")
	for _, p := range pods.Items {
		ofTheRun := p.Labels[lab.RunLabel] != ""
		isJudged := ofTheRun && len(p.OwnerReferences) > 0 && !strings.HasPrefix(p.Namespace, session.NamespacePrefix)
		if ailsAnyway := !ofTheRun && !isSteady(p) && !isEssential(p); ailsAnyway || isJudged {
			ailing = append(ailing, p.UID)
		}
	}
	return ailing
}

// podsAreBack goes by when containers started, since a pod's Ready may be from before the restart.
func (n native) podsAreBack(ctx context.Context, node string, since time.Time, ailing []ktypes.UID) (string, error) {
	listOptions := metav1.ListOptions{FieldSelector: "status.phase=Running,spec.nodeName=" + node}
	pods, err := n.client.CoreV1().Pods("").List(ctx, listOptions)
	pods.Items = slices.DeleteFunc(pods.Items, func(p corev1.Pod) bool { return slices.Contains(ailing, p.UID) })
	for _, p := range pods.Items {
		if !isReady(p) || slices.ContainsFunc(p.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.State.Running == nil || s.State.Running.StartedAt.Time.Before(since)
		}) {
			return "", stillDownError{fmt.Errorf("the %s has not started again", titleOf(&p))}
		}
	}
	return fmt.Sprintf("its %d pods have started again", len(pods.Items)), err
}
