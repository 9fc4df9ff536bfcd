package egress

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/internal/report/flows"
	"github.com/haruspex/haruspex/internal/testbed/agentsandbox"
	"github.com/haruspex/haruspex/reports"
)

// workload is the topmost of the objects that make some pods.
type workload struct {
	reports.Object
	kind, namespace, name string
	// members are all the objects that it stands for.
	members []manifest.Object
	// pods has the ones in the input or, if there are none, those that the template makes.
	pods []podTraits
	// unpredictable matches the labels that its controller adds, if its real pods are not in the input.
	unpredictable *regexp.Regexp

	isSubject, hostNetwork bool
	// hasSeveralPods is set if its pods can have flows to each other.
	hasSeveralPods bool
	// hasOwnResolver is set if it does not use cluster DNS.
	hasOwnResolver bool
	// isUnmanaged is set for a SandboxTemplate that gets no policy from its controller.
	isUnmanaged bool
}

// withKnownLabels are the kinds whose controllers add no label but those below.
var withKnownLabels = []string{
	"Pod", "PodTemplate", "ReplicationController", "ReplicaSet", "Deployment", "StatefulSet", "DaemonSet", "Job",
	"CronJob", "Sandbox", agentsandbox.TemplateKind,
}

func hasKnownLabels(object manifest.Object) bool {
	_, isWorkload := object.PodPath()
	return isWorkload && slices.Contains(withKnownLabels, object.GetKind())
}

const podNameLabel = "statefulset.kubernetes.io/pod-name"

// addedByController has the labels that a controller gives one of the workload's pods, where they are predictable.
func addedByController(object manifest.Object, index int64) labels.Set {
	switch name := object.GetName(); object.GetKind() {
	case "Job":
		return labels.Set{"job-name": name, "batch.kubernetes.io/job-name": name}
	case "StatefulSet":
		start, _, _ := unstructured.NestedInt64(object.Object, "spec", "ordinals", "start")
		ordinal := fmt.Sprint(start + index)
		return labels.Set{podNameLabel: name + "-" + ordinal, "apps.kubernetes.io/pod-index": ordinal}
	case agentsandbox.TemplateKind:
		return templateLabels(name)
	default:
		return nil
	}
}

// unpredictableLabels matches, for each kind, the keys of the other labels that its controller adds.
var unpredictableLabels = map[string]*regexp.Regexp{
	"Deployment":              regexp.MustCompile(`^pod-template-hash$`),
	"StatefulSet":             regexp.MustCompile(`^controller-revision-hash$`),
	"DaemonSet":               regexp.MustCompile(`^(controller-revision-hash|pod-template-generation)$`),
	"Job":                     regexp.MustCompile(`^(batch.kubernetes.io/)?(controller-uid|job-completion-index)$`),
	"CronJob":                 regexp.MustCompile(`^(batch.kubernetes.io/)?(controller-uid|job-(completion-index|name))$`),
	"Sandbox":                 regexp.MustCompile(`^agents.x-k8s.io/sandbox-name-hash$`),
	agentsandbox.TemplateKind: regexp.MustCompile(`agents.x-k8s.io/`),
}

// addWorkloads returns the objects whose pods' labels only their controllers know.
func (w *world) addWorkloads(objects []manifest.Object, s source) (unjudged []manifest.Object, _ error) {
	makers := podMakers(objects)
	families, owners := familiesOf(makers)
	for _, f := range families {
		if s.isEdited(f.top) {
			f.pods = slices.DeleteFunc(f.pods, func(pod manifest.Object) bool { return !s.isEdited(pod) })
		}
		if err := w.addWorkload(f); err != nil {
			return nil, err
		}
	}
	for _, object := range makers {
		if !hasKnownLabels(object) && !owners[object.Title()] {
			unjudged = append(unjudged, object)
		}
	}
	return unjudged, nil
}

func (w *world) addWorkload(f *family) error {
	k := &workload{Object: check.ObjectOf(f.top), kind: f.top.GetKind(), namespace: f.top.GetNamespace()}
	k.name, k.hasSeveralPods = f.top.GetName(), len(f.pods) > 1
	k.members = slices.Concat([]manifest.Object{f.top}, f.pods, f.templates)
	sources := f.pods
	if len(sources) == 0 {
		sources, k.unpredictable = f.templates, unpredictableLabels[f.templates[0].GetKind()]
	}
	for _, object := range sources {
		if err := k.addPods(object, w.namespace(k.namespace)); err != nil {
			return object.Errorf("%w", err)
		}
	}
	k.addReplicas(f.top)
	w.workloads = append(w.workloads, k)
	if k.kind == agentsandbox.TemplateKind {
		k.hasSeveralPods = true
		if err := w.addTemplatePolicy(f.top, k); err != nil {
			return f.top.Errorf("%w", err)
		}
	}
	return nil
}

func (k *workload) addPods(object manifest.Object, n *namespace) error {
	found := manifest.NewPodFinder(nil, nil).Find(object)
	if len(found.Templates) == 0 {
		return errors.New("it " + found.Missing)
	}
	template := found.Templates[0]
	if _, err := labels.ValidatedSelectorFromSet(template.Labels); err != nil {
		return fmt.Errorf("its pods' labels: %w", err)
	}
	ports, err := portsOf(template.Spec)
	if err != nil {
		return err
	}
	k.hostNetwork = k.hostNetwork || template.Spec.HostNetwork
	k.hasOwnResolver = template.Spec.DNSPolicy == corev1.DNSNone || template.Spec.DNSPolicy == corev1.DNSDefault
	account := cmp.Or(template.Spec.ServiceAccountName, template.Spec.DeprecatedServiceAccount, "default")
	set := labels.Merge(template.Labels, labels.Set{serviceAccountLabel: account})
	k.pods = append(k.pods, podTraits{n, labels.Merge(set, addedByController(object, 0)), ports})
	return nil
}

// addReplicas gives a StatefulSet a pod for each ordinal that has none so far.
func (k *workload) addReplicas(top manifest.Object) {
	const mostReplicas = 1000
	replicas, _, _ := unstructured.NestedInt64(top.Object, "spec", "replicas")
	parallelism, _, _ := unstructured.NestedInt64(top.Object, "spec", "parallelism")
	k.hasSeveralPods = k.hasSeveralPods || max(replicas, parallelism) > 1 || k.kind == "DaemonSet"
	if k.kind != "StatefulSet" {
		return
	}
	for index := range min(replicas, mostReplicas) {
		own, replica := addedByController(top, index), k.pods[0]
		isThere := func(p podTraits) bool { return p.labels[podNameLabel] == own[podNameLabel] }
		if !slices.ContainsFunc(k.pods, isThere) {
			replica.labels = labels.Merge(replica.labels, own)
			k.pods = append(k.pods, replica)
		}
	}
}

// portsOf returns the ports of the containers that keep running.
func portsOf(spec corev1.PodSpec) (ports []corev1.ContainerPort, _ error) {
	sidecars := slices.DeleteFunc(slices.Clone(spec.InitContainers), func(c corev1.Container) bool {
		return c.RestartPolicy == nil
	})
	for _, container := range slices.Concat(spec.Containers, sidecars) {
		for _, p := range container.Ports {
			port := corev1.ContainerPort{Name: p.Name, ContainerPort: p.ContainerPort, Protocol: orTCP(p.Protocol)}
			if err := validateNumberedPort(port.Protocol, port.ContainerPort); err != nil {
				return nil, fmt.Errorf("the container %.63s: %w", container.Name, err)
			}
			ports = append(ports, port)
		}
	}
	return ports, nil
}

// addWorkloadEndpoints gives a workload one endpoint, or several if selectors tell its pods apart.
func (w *world) addWorkloadEndpoints() {
	selected := w.selectedPodLabels()
	for _, s := range w.services {
		selected.add(s.selector.pods)
	}
	for _, k := range w.workloads {
		if k.hostNetwork {
			continue
		}
		var groups []*endpoint
		byLabels := map[string]*endpoint{}
		for _, p := range k.pods {
			key := selected.of(p.labels)
			if byLabels[key] == nil {
				traits := &podTraits{namespace: p.namespace, labels: p.labels}
				byLabels[key] = &endpoint{name: k.Name, kind: flows.Workload, workload: k, pods: traits}
				groups = append(groups, byLabels[key])
			}
			byLabels[key].addPorts(p.ports)
		}
		for _, e := range groups {
			if len(groups) > 1 {
				e.name += " with " + distinguishing(e, groups, selected)
			}
		}
		w.endpoints = append(w.endpoints, groups...)
	}
}

func (e *endpoint) addPorts(ports []corev1.ContainerPort) {
	for _, p := range ports {
		if !slices.Contains(e.pods.ports, p) {
			e.pods.ports, e.served = append(e.pods.ports, p), e.served.Plus(onePort(p.Protocol, p.ContainerPort))
		}
	}
}

// distinguishing names the labels that selectors look at, and that not all of the groups share.
func distinguishing(e *endpoint, groups []*endpoint, selected selectedLabels) string {
	var terms []string
	for key := range selected {
		value, has := e.pods.labels[key]
		differs := slices.ContainsFunc(groups, func(other *endpoint) bool {
			return other.pods.labels.Has(key) != has || other.pods.labels[key] != value
		})
		switch {
		case !differs:
		case !has:
			terms = append(terms, "no "+key)
		case slices.Contains(selected[key], value):
			terms = append(terms, key+"="+value)
		default:
			terms = append(terms, "another "+key)
		}
	}
	slices.Sort(terms)
	return strings.Join(terms, ",")
}
