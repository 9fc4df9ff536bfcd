package resilience

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
)

// loadRunning finds the Service and its workload in a cluster. It only reads.
func (e *experiment) loadRunning(ctx context.Context, cluster *check.Cluster) error {
	if e.OnUsersCluster = cluster.UsersOwn; e.OnUsersCluster {
		if err := e.keepToWorkloads(); err != nil {
			return err
		}
	}
	core := cluster.Typed.CoreV1()
	service, err := core.Services(e.Namespace).Get(ctx, e.ServiceName, metav1.GetOptions{})
	if err != nil {
		return missing(e.service().Name, err)
	}
	if err := e.readService(service); err != nil {
		return err
	}
	e.aimAt(service)
	selector := labels.SelectorFromSet(service.Spec.Selector)
	pods, err := core.Pods(e.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return check.Unavailable(err)
	}
	behind, err := workloadsOf(ctx, newOwners(cluster.Typed), pods.Items)
	if err != nil {
		return check.Unavailable(err)
	}
	if err := e.chooseWorkload(behind); err != nil {
		return err
	}
	for _, w := range e.workloads() {
		if _, err := w.Read(ctx, cluster.Typed); err != nil {
			return missing(w.String(), err)
		}
	}
	return nil
}

func missing(title string, err error) error {
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("the cluster has no %s", title)
	}
	return check.Unavailable(fmt.Errorf("reading %s: %w", title, err))
}

// keepToWorkloads applies the rules for the user's own cluster.
func (s *scenario) keepToWorkloads() (err error) {
	for _, one := range s.Faults {
		if slices.Contains(nativeFaults, one.Fault) {
			return fmt.Errorf("--under: %s acts inside a node, so it is only for a cluster that Haruspex created", one)
		}
	}
	if s.AbortPercent == nil {
		s.AbortPercent = new(float64)
		*s.AbortPercent, err = parsePercent("--abort-errors", defaultAbort)
	}
	return err
}

func workloadsOf(ctx context.Context, known owners, pods []corev1.Pod) (all []disrupt.Workload, _ error) {
	for _, p := range pods {
		w, err := known.of(ctx, p)
		if err != nil {
			return nil, err
		}
		if w.Kind != "" && !slices.Contains(all, w) {
			all = append(all, w)
		}
	}
	return all, nil
}

// Rights returns the namespace of the Service, and what the check needs there and elsewhere on the user's cluster,
// besides a pod of its own. It contacts no cluster.
func (c *Check) Rights() (namespace string, workloads []disrupt.Workload, rights []need.Right, _ error) {
	s, err := c.scenario()
	if err != nil {
		return "", nil, nil, err
	}
	err = s.keepToWorkloads()
	return s.Namespace, s.workloads(), s.rights(), err
}

func (s scenario) rights() []need.Right {
	service := need.To("get", "services")
	service.Name = s.ServiceName
	rights := []need.Right{service, need.To("get", "replicasets.apps"), need.To("list", "poddisruptionbudgets.policy")}
	rights = append(rights, rightsTo("get", "", s.Workload)...)
	for _, one := range s.Faults {
		switch w := one.Dependency; one.Fault {
		case eviction:
			rights = append(rights, need.To("create", "pods/eviction"))
		case drain:
			rights = append(rights, need.To("create", "pods/eviction"), need.To("get list patch", "nodes").In(need.Everywhere))
		case rollout:
			rights = append(rights, rightsTo("patch", "", s.Workload)...)
		case scaleDown:
			rights = append(rights, rightsTo("patch", "/scale", s.Workload)...)
		case dependency:
			rights = append(rights, need.To("list", "pods").In(w.Namespace), need.To("get", "replicasets.apps").In(w.Namespace))
			rights = slices.Concat(rights, rightsTo("get", "", w), rightsTo("patch", "/scale", w))
		}
	}
	return rights
}

// rightsTo covers every workload of the namespace while this one is not known.
func rightsTo(verb, subresource string, w disrupt.Workload) (rights []need.Right) {
	candidates := []disrupt.Workload{w}
	if w.Kind == "" {
		candidates = []disrupt.Workload{{Kind: disrupt.Deployment}, {Kind: disrupt.StatefulSet}}
	}
	for _, one := range candidates {
		right := need.To(verb, one.Resource()+".apps"+subresource).In(one.Namespace)
		right.Name = one.Name
		rights = append(rights, right)
	}
	return rights
}
