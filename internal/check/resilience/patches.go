package resilience

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	sigsyaml "sigs.k8s.io/yaml"

	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/reports"
)

// patch is a strategic merge patch, as both kustomize and kubectl take it, or else a new object.
type patch struct {
	object reports.Object
	// target may be a budget or an autoscaler too.
	target disrupt.Workload
	isNew  bool
	// body is the lines of YAML that follow the object's name.
	body []string
}

const (
	budgetKind, scalerKind = "PodDisruptionBudget", "HorizontalPodAutoscaler"
	deleteDirective        = "$patch: delete"
)

var apiVersions = map[string]string{
	disrupt.Deployment: "apps/v1", disrupt.StatefulSet: "apps/v1", budgetKind: "policy/v1", scalerKind: "autoscaling/v2",
}

// literal writes a value of the user's as JSON, which YAML reads as that value and nothing else.
func literal[T any](value T) string {
	encoded, _ := json.Marshal(value) // evidence has been JSON before
	return string(encoded)
}

func indented(lines ...string) (all []string) {
	for _, line := range lines {
		all = append(all, "  "+line)
	}
	return all
}

func under(key string, lines ...string) []string {
	return append([]string{key + ":"}, indented(lines...)...)
}

func (p patch) lines() []string {
	return append([]string{
		"apiVersion: " + apiVersions[p.target.Kind], "kind: " + p.target.Kind,
		fmt.Sprintf("metadata: {name: %s, namespace: %s}", literal(p.target.Name), literal(p.target.Namespace)),
	}, p.body...)
}

func (p patch) isEmpty() bool { return len(p.body) == 0 }

func (p patch) diff() (lines []string) {
	if p.isEmpty() {
		return nil
	}
	for _, line := range p.lines() {
		lines = append(lines, "+ "+line)
	}
	return lines
}

// advice ends a message.
func (p patch) advice() string {
	switch {
	case p.isEmpty():
		return ""
	case p.isNew:
		return ". Add this object:"
	default:
		return ". Apply this patch:"
	}
}

// command applies the patch to a running cluster.
func (p patch) command() string {
	asJSON := func(lines []string) string {
		encoded, _ := sigsyaml.YAMLToJSON([]byte(strings.Join(lines, "\n"))) // it is our own YAML
		return string(encoded)
	}
	kind, name, namespace := strings.ToLower(p.target.Kind), p.target.Name, p.target.Namespace
	switch {
	case p.isNew:
		return command.Quote("echo", asJSON(p.lines())) + " | kubectl create -f -"
	case slices.Contains(p.body, deleteDirective):
		return command.Quote("kubectl", "delete", kind, name, "-n", namespace)
	default:
		return command.Quote("kubectl", "patch", kind, name, "-n", namespace, "-p", asJSON(p.body))
	}
}

func (w *workload) patchSpec(lines ...string) patch {
	return patch{object: w.Object, target: w.Ref, body: under("spec", lines...)}
}

func (w *workload) patchPod(lines ...string) patch {
	return w.patchSpec(under("template", under("spec", lines...)...)...)
}

// listOfOne is a list whose item has that first line, and then the others.
func listOfOne(key, first string, others ...string) []string {
	return under(key, append([]string{"- " + first}, indented(others...)...)...)
}

func (w *workload) container(lines ...string) []string {
	return listOfOne("containers", "name: "+literal(w.Container), lines...)
}

// noPatch is for a cause that no manifest can safely fix.
func (w *workload) noPatch() patch { return patch{object: w.Object} }

func (w *workload) addReplica() patch {
	if w.Autoscaler == "" {
		return w.patchSpec("replicas: 2")
	}
	return patch{object: w.Object, target: w.beside(scalerKind, w.Autoscaler), body: under("spec", "minReplicas: 2")}
}

func (w *workload) rollGradually() patch {
	return w.patchSpec(under("strategy", "type: RollingUpdate", "rollingUpdate: {maxSurge: 1, maxUnavailable: 0}")...)
}

func (w *workload) spread() patch {
	var lines, affinities []string
	for _, tie := range w.TiedBy {
		switch tie {
		case byNodeName:
			lines = append(lines, "nodeName: null")
		case byNodeSelector:
			lines = append(lines, "nodeSelector: {"+corev1.LabelHostname+": null}")
		case byNodeAffinity, byPodAffinity:
			affinities = append(affinities, tie+": null")
		}
	}
	if len(affinities) > 0 {
		lines = append(lines, "affinity: {"+strings.Join(affinities, ", ")+"}")
	}
	// Without nodeTaintsPolicy, a cordoned node would count as a place to which a pod must go.
	constraint := []string{
		"maxSkew: 1", "whenUnsatisfiable: DoNotSchedule", "nodeTaintsPolicy: Honor", "labelSelector: " + literal(w.Selector),
	}
	if w.Ref.Kind == disrupt.Deployment {
		constraint = append(constraint, "matchLabelKeys: [pod-template-hash]")
	}
	lines = append(lines, listOfOne("topologySpreadConstraints", "topologyKey: "+corev1.LabelHostname, constraint...)...)
	return w.patchPod(lines...)
}

func (w *workload) addReadinessProbe() patch {
	handler, fields := "tcpSocket", []string{"port: " + literal(w.Port)}
	if w.Path != "" {
		handler, fields = "httpGet", append(fields, "path: "+literal(w.Path))
	}
	if w.TLS {
		fields = append(fields, "scheme: HTTPS")
	}
	if w.Host != "" {
		fields = append(fields, fmt.Sprintf("httpHeaders: [{name: Host, value: %s}]", literal(w.Host)))
	}
	probe := append(under(handler, fields...), "periodSeconds: 2")
	return w.patchPod(w.container(under("readinessProbe", probe...)...)...)
}

func (w *workload) waitBeforeStopping() patch {
	const moreSeconds = 5
	sleep := w.SleepSeconds + moreSeconds
	hook := fmt.Sprintf("sleep: {seconds: %d}", sleep)
	if w.HasPreStop && w.SleepSeconds == 0 {
		hook += ", exec: null, httpGet: null"
	}
	lines := w.container(under("lifecycle", "preStop: {"+hook+"}")...)
	if w.GraceSeconds < sleep+moreSeconds {
		lines = append(lines, fmt.Sprint("terminationGracePeriodSeconds: ", w.GraceSeconds+sleep))
	}
	return w.patchPod(lines...)
}

func (w *workload) beside(kind, name string) disrupt.Workload {
	return disrupt.Workload{Kind: kind, Namespace: w.Ref.Namespace, Name: name}
}

func (w *workload) addBudget() patch {
	body := under("spec", "maxUnavailable: 1", "selector: "+literal(w.Selector))
	return patch{object: w.Object, target: w.beside(budgetKind, w.Ref.Name), isNew: true, body: body}
}

func (w *workload) allowOne(b budget) patch {
	body := under("spec", "minAvailable: null", "maxUnavailable: 1")
	return patch{object: b.Object, target: w.beside(budgetKind, b.ShortName), body: body}
}

func (w *workload) remove(b budget) patch {
	return patch{object: b.Object, target: w.beside(budgetKind, b.ShortName), body: []string{deleteDirective}}
}
