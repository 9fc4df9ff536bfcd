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
	// target may be a budget too.
	target disrupt.Workload
	isNew  bool
	// body is the lines of YAML that follow the object's name.
	body []string
}

const budgetKind, deleteDirective = "PodDisruptionBudget", "$patch: delete"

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
	apiVersion := "apps/v1"
	if p.target.Kind == budgetKind {
		apiVersion = "policy/v1"
	}
	return append([]string{
		"apiVersion: " + apiVersion, "kind: " + p.target.Kind,
		fmt.Sprintf("metadata: {name: %s, namespace: %s}", literal(p.target.Name), literal(p.target.Namespace)),
	}, p.body...)
}

func (p patch) diff() (lines []string) {
	for _, line := range p.lines() {
		lines = append(lines, "+ "+line)
	}
	return lines
}

func (p patch) advice() string {
	if p.isNew {
		return "Add this object"
	}
	return "Apply this patch"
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

func (w *workload) container(lines ...string) []string {
	return under("containers", append([]string{"- name: " + literal(w.Container)}, indented(lines...)...)...)
}

func (w *workload) addReplica() patch { return w.patchSpec("replicas: 2") }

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
	return w.patchPod(append(lines, under("topologySpreadConstraints",
		append([]string{"- topologyKey: " + corev1.LabelHostname}, indented(constraint...)...)...)...)...)
}

func (w *workload) addReadinessProbe() patch {
	handler := fmt.Sprintf("tcpSocket: {port: %s}", literal(w.Port))
	if w.Path != "" {
		scheme := corev1.URISchemeHTTP
		if w.TLS {
			scheme = corev1.URISchemeHTTPS
		}
		handler = fmt.Sprintf("httpGet: {port: %s, path: %s, scheme: %s}", literal(w.Port), literal(w.Path), scheme)
	}
	return w.patchPod(w.container(under("readinessProbe", handler, "periodSeconds: 2")...)...)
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

func (w *workload) budgetNamed(name string) disrupt.Workload {
	return disrupt.Workload{Kind: budgetKind, Namespace: w.Ref.Namespace, Name: name}
}

func (w *workload) addBudget() patch {
	body := under("spec", "maxUnavailable: 1", "selector: "+literal(w.Selector))
	return patch{object: w.Object, target: w.budgetNamed(w.Ref.Name), isNew: true, body: body}
}

func (w *workload) allowOne(b budget) patch {
	body := under("spec", "minAvailable: null", "maxUnavailable: 1")
	return patch{object: b.Object, target: w.budgetNamed(b.ShortName), body: body}
}

func (w *workload) remove(b budget) patch {
	return patch{object: b.Object, target: w.budgetNamed(b.ShortName), body: []string{deleteDirective}}
}
