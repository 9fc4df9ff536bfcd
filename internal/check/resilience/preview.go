package resilience

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/text/progress"
)

// preview is what --dry-run prints.
type preview struct {
	*experiment
	lines [][2]string
}

func (p *preview) add(label, format string, args ...any) {
	p.lines = append(p.lines, [2]string{label, fmt.Sprintf(format, args...)})
}

// PrintPreview implements check.Preview.
func (p *preview) PrintPreview(out check.Printer) {
	for _, line := range p.lines {
		out.Labelled(progress.Gray, line[0], line[1])
	}
	out.Printf("This was a dry run. Nothing was changed.")
}

func (e *experiment) preview(ctx context.Context, cluster *check.Cluster) (*preview, error) {
	p := &preview{experiment: e}
	p.add("load", "%d requests a second to port %d of %s", e.Load.PerSecond, e.ServicePort, e.service().Name)
	for _, one := range e.Faults {
		p.add("fault", "%s", one)
	}
	if e.AbortPercent != nil {
		p.add("abort", "once more than %g%% of %s of requests has failed", *e.AbortPercent, abortWindow)
	}
	for _, o := range e.objects {
		p.add("deploy", "%s, on a cluster of Haruspex's", o.Title())
	}
	if len(e.objects) > 0 {
		return p, nil
	}
	return p, check.Unavailable(p.addRunning(ctx, cluster))
}

func (p *preview) addRunning(ctx context.Context, cluster *check.Cluster) error {
	if p.OnUsersCluster {
		p.add("create", "pods of the run's own in the namespace %s, one at a time", p.Namespace)
	}
	var own snapshot
	for _, w := range p.workloads() {
		now, err := takeSnapshot(ctx, newOwners(cluster.Typed), w)
		if err != nil {
			return err
		}
		if w == p.Workload {
			own = now
		}
		p.add("workload", "%s, with %d replicas, and the pods that replace these:", w, now.state.Spec.Replicas)
		for _, one := range now.pods {
			p.add("pod", "%s/%s on %s", one.Namespace, one.Name, one.Spec.NodeName)
		}
	}
	if !slices.ContainsFunc(p.Faults, step.touchesNode) {
		return nil
	}
	nodes, err := cluster.Typed.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	required := nodeaffinity.GetRequiredNodeAffinity(&corev1.Pod{Spec: own.state.Spec.Template.Spec})
	for _, node := range nodes.Items {
		if slices.Contains(own.nodes(), node.Name) {
			p.add("node", "%s, which has a pod now", node.Name)
		} else if slices.ContainsFunc(p.Faults[1:], step.touchesNode) && fits(required, node) {
			p.add("node", "%s, if an earlier fault moves a pod there", node.Name)
		}
	}
	return nil
}

func (s step) touchesNode() bool { return s.Fault == drain || slices.Contains(nativeFaults, s.Fault) }
