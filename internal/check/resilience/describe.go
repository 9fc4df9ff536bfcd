package resilience

import (
	"context"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/internal/protocol/steady"
)

// This file picks out what the causes need to know of the user's objects. Nothing else of them is evidence.

// servingContainer is the one that declares the Service's target port, or else the first.
func (p plan) servingContainer(spec corev1.PodSpec) corev1.Container {
	for _, c := range spec.Containers {
		if p.portOf(c) != 0 {
			return c
		}
	}
	return spec.Containers[0]
}

func (p plan) portOf(c corev1.Container) int32 {
	for _, port := range c.Ports {
		if p.TargetPort.String() == strconv.Itoa(int(port.ContainerPort)) || p.TargetPort.String() == port.Name {
			return port.ContainerPort
		}
	}
	return 0
}

func (g *game) describe(now snapshot) *workload {
	spec := now.state.Spec.Template.Spec
	c := g.servingContainer(spec)
	w := &workload{
		Object: g.workloadObject(), Ref: g.Workload, Selector: now.state.Spec.Selector,
		Container: c.Name, Port: g.TargetPort, HasReadinessProbe: c.ReadinessProbe != nil,
		GraceSeconds: corev1.DefaultTerminationGracePeriodSeconds, TiedBy: tiesOf(spec),
		StopsAllAtOnce:   stopsAllAtOnce(now.state.Spec.Strategy, now.wanted()),
		SpreadsOverNodes: slices.ContainsFunc(spec.TopologySpreadConstraints, forcesApart),
	}
	if g.Load.Protocol == steady.HTTP {
		w.Path, w.TLS, w.Host = g.Load.Path, g.Load.TLS, g.NamedHost
	}
	w.Autoscaler = g.Autoscalers[g.Workload.String()]
	isClaimed := func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }
	wasSwapped := func(one gap) bool { return one.Object == w.Object && one.Flag == flagOf(excuseStorage) }
	w.HasStorage = slices.ContainsFunc(spec.Volumes, isClaimed) || slices.ContainsFunc(g.Gaps, wasSwapped)
	if grace := spec.TerminationGracePeriodSeconds; grace != nil {
		w.GraceSeconds = *grace
	}
	if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
		w.HasPreStop = true
		if sleep := c.Lifecycle.PreStop.Sleep; sleep != nil {
			w.SleepSeconds = sleep.Seconds
		}
	}
	return w
}

func forcesApart(c corev1.TopologySpreadConstraint) bool {
	return c.TopologyKey == corev1.LabelHostname && c.WhenUnsatisfiable == corev1.DoNotSchedule && c.MaxSkew == 1
}

func stopsAllAtOnce(strategy appsv1.DeploymentStrategy, replicas int) bool {
	if strategy.RollingUpdate == nil {
		return strategy.Type == appsv1.RecreateDeploymentStrategyType
	}
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxUnavailable, replicas, false)
	return unavailable >= replicas
}

// The fields that can keep all of a workload's pods on one node.
const (
	byNodeName     = "nodeName"
	byNodeSelector = "nodeSelector"
	byNodeAffinity = "nodeAffinity"
	byPodAffinity  = "podAffinity"
)

func tiesOf(spec corev1.PodSpec) (ties []string) {
	if spec.NodeName != "" {
		ties = append(ties, byNodeName)
	}
	if spec.NodeSelector[corev1.LabelHostname] != "" {
		ties = append(ties, byNodeSelector)
	}
	if spec.Affinity == nil {
		return ties
	}
	nodes := spec.Affinity.NodeAffinity
	if nodes != nil && namesOneNode(nodes.RequiredDuringSchedulingIgnoredDuringExecution) {
		ties = append(ties, byNodeAffinity)
	}
	if pods := spec.Affinity.PodAffinity; pods != nil && drawsToOneNode(pods) {
		ties = append(ties, byPodAffinity)
	}
	return ties
}

func namesOneNode(selector *corev1.NodeSelector) bool {
	if selector == nil || len(selector.NodeSelectorTerms) != 1 {
		return false
	}
	term := selector.NodeSelectorTerms[0]
	return slices.ContainsFunc(slices.Concat(term.MatchExpressions, term.MatchFields),
		func(r corev1.NodeSelectorRequirement) bool {
			isName := r.Key == corev1.LabelHostname || r.Key == metav1.ObjectNameField
			return isName && r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1
		})
}

func drawsToOneNode(affinity *corev1.PodAffinity) bool {
	terms := slices.Clone(affinity.RequiredDuringSchedulingIgnoredDuringExecution)
	for _, preferred := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		terms = append(terms, preferred.PodAffinityTerm)
	}
	return slices.ContainsFunc(terms, func(t corev1.PodAffinityTerm) bool { return t.TopologyKey == corev1.LabelHostname })
}

// readBudgets returns those that select the workload's pods.
func (g *game) readBudgets(ctx context.Context, now snapshot) (budgets []budget, _ error) {
	all, err := g.lab.Client.PolicyV1().PodDisruptionBudgets(g.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, one := range all.Items {
		selector, err := metav1.LabelSelectorAsSelector(one.Spec.Selector)
		if err == nil && selector.Matches(labels.Set(now.state.Spec.Template.Labels)) {
			budgets = append(budgets, budget{
				Object: g.object(budgetKind, one.Name), ShortName: one.Name,
				Allows: int(one.Status.DisruptionsAllowed), AllHealthy: one.Status.CurrentHealthy >= one.Status.ExpectedPods,
			})
		}
	}
	return budgets, nil
}
