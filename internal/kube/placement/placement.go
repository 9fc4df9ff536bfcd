// Package placement says which nodes a run's pods may go to.
package placement

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"
	corehelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// Architectures are those that the probe is built for.
var Architectures = []string{"amd64", "arm64"}

// Placement is --node-selector and --toleration.
type Placement struct {
	Selector    []corev1.NodeSelectorRequirement `json:"selector,omitempty"`
	Tolerations []corev1.Toleration              `json:"tolerations,omitempty"`
}

var operators = map[selection.Operator]corev1.NodeSelectorOperator{
	selection.Equals:       corev1.NodeSelectorOpIn,
	selection.DoubleEquals: corev1.NodeSelectorOpIn,
	selection.In:           corev1.NodeSelectorOpIn,
	selection.NotEquals:    corev1.NodeSelectorOpNotIn,
	selection.NotIn:        corev1.NodeSelectorOpNotIn,
	selection.Exists:       corev1.NodeSelectorOpExists,
	selection.DoesNotExist: corev1.NodeSelectorOpDoesNotExist,
	selection.GreaterThan:  corev1.NodeSelectorOpGt,
	selection.LessThan:     corev1.NodeSelectorOpLt,
}

// Parse takes a selector as `kubectl get -l` does, and tolerations as `kubectl taint` takes taints.
func Parse(selector string, tolerations []string) (p Placement, err error) {
	requirements, err := labels.ParseToRequirements(selector)
	if err != nil {
		return p, fmt.Errorf("--node-selector: %w", err)
	}
	for _, r := range requirements {
		p.Selector = append(p.Selector, corev1.NodeSelectorRequirement{
			Key:      r.Key(),
			Operator: operators[r.Operator()],
			Values:   r.ValuesUnsorted(),
		})
	}
	for _, text := range tolerations {
		toleration, err := parseToleration(text)
		if err != nil {
			return p, fmt.Errorf("--toleration is %q; %w", text, err)
		}
		p.Tolerations = append(p.Tolerations, toleration)
	}
	return p, nil
}

func parseToleration(text string) (corev1.Toleration, error) {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(pair, "=")
	t := corev1.Toleration{Key: key, Value: value, Effect: corev1.TaintEffect(effect), Operator: corev1.TolerationOpExists}
	if hasValue {
		t.Operator = corev1.TolerationOpEqual
	}
	effects := []corev1.TaintEffect{
		"", corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule,
	}
	switch {
	case len(validation.IsQualifiedName(key))+len(validation.IsValidLabelValue(value)) > 0:
		return t, errors.New("it must be KEY[=VALUE][:EFFECT]")
	case !slices.Contains(effects, t.Effect):
		return t, errors.New("its effect must be NoSchedule, NoExecute or PreferNoSchedule")
	case strings.HasPrefix(key, "node.kubernetes.io/"):
		return t, errors.New("a node that is cordoned or unwell is never used")
	}
	return t, nil
}

// Affinity has the scheduler choose among the eligible nodes, but for those named.
func (p Placement) Affinity(except ...string) *corev1.NodeSelector {
	term := corev1.NodeSelectorTerm{MatchExpressions: append([]corev1.NodeSelectorRequirement{
		{Key: corev1.LabelOSStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"linux"}},
		{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: Architectures},
	}, p.Selector...)}
	for _, name := range except {
		term.MatchFields = append(term.MatchFields,
			corev1.NodeSelectorRequirement{Key: "metadata.name", Operator: corev1.NodeSelectorOpNotIn, Values: []string{name}})
	}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
}

// IsReady reports whether a node's kubelet says that it is.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Obstacle says why a node is not eligible, or is "".
func (p Placement) Obstacle(node *corev1.Node) string {
	selected, _ := nodeaffinity.NewLazyErrorNodeSelector(p.Affinity()).Match(node) // Parse has checked the selector
	taint, tainted := corehelpers.FindMatchingUntoleratedTaint(klog.Background(), node.Spec.Taints, p.Tolerations,
		func(t *corev1.Taint) bool { return t.Effect != corev1.TaintEffectPreferNoSchedule }, false)
	switch system, arch := node.Labels[corev1.LabelOSStable], node.Labels[corev1.LabelArchStable]; {
	case system != "linux" || !slices.Contains(Architectures, arch):
		return "on " + system + "/" + arch
	case node.Spec.Unschedulable:
		return "cordoned"
	case !IsReady(node):
		return "not ready"
	case !selected:
		return "outside --node-selector"
	case tainted:
		return "tainted " + taint.ToString()
	}
	return ""
}

// Eligible returns the nodes with no obstacle. If there is none, the error says what stands in the way.
func (p Placement) Eligible(nodes []corev1.Node) (eligible []corev1.Node, err error) {
	obstacles := map[string]int{}
	for _, node := range nodes {
		if obstacle := p.Obstacle(&node); obstacle == "" {
			eligible = append(eligible, node)
		} else {
			obstacles[obstacle]++
		}
	}
	if len(eligible) > 0 {
		return eligible, nil
	}
	var counts []string
	for _, obstacle := range slices.Sorted(maps.Keys(obstacles)) {
		counts = append(counts, fmt.Sprint(obstacles[obstacle], " ", obstacle))
	}
	return nil, fmt.Errorf("none of the %d nodes is eligible (%.500s); see --node-selector and --toleration",
		len(nodes), strings.Join(counts, ", "))
}
