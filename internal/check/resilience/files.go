package resilience

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/haruspex/haruspex/internal/check"
	"github.com/haruspex/haruspex/internal/host/command"
	"github.com/haruspex/haruspex/internal/kube/disclose"
	"github.com/haruspex/haruspex/internal/kube/disrupt"
	"github.com/haruspex/haruspex/internal/kube/guard"
	"github.com/haruspex/haruspex/internal/manifest"
	"github.com/haruspex/haruspex/reports"
)

// The kinds of the input, as KIND.GROUP. Any other is left out, and is a gap.
var (
	// deployedKinds are in the order in which they are created.
	deployedKinds = strings.Fields(`ServiceAccount ConfigMap Secret LimitRange ResourceQuota Service
		PodDisruptionBudget.policy StatefulSet.apps DaemonSet.apps Deployment.apps ReplicaSet.apps Job.batch Pod`)
	// needlessKinds have no part in a request to a cluster IP.
	needlessKinds = strings.Fields(`Ingress.networking.k8s.io IngressClass.networking.k8s.io
		Gateway.gateway.networking.k8s.io HTTPRoute.gateway.networking.k8s.io
		GRPCRoute.gateway.networking.k8s.io ServiceMonitor.monitoring.coreos.com PodMonitor.monitoring.coreos.com
		PrometheusRule.monitoring.coreos.com CronJob.batch`)
	// impliedKinds are made anyway, or show in the gap of a pod that uses them.
	impliedKinds = strings.Fields(`Namespace PersistentVolumeClaim PersistentVolume StorageClass.storage.k8s.io
		PriorityClass.scheduling.k8s.io RuntimeClass.node.k8s.io`)
)

func kindOf(o manifest.Object) string { return o.GroupVersionKind().GroupKind().String() }

func workloadOf(o manifest.Object) disrupt.Workload {
	return disrupt.Workload{Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()}
}

// loadFiles keeps the objects that will be deployed, and finds the Service and its workload among them.
func (e *experiment) loadFiles(in *check.Input, paths []string) error {
	in.Charts.Namespace, in.WantedKinds = e.Namespace, []string{budgetKind}
	objects, err := in.Read(paths)
	if err != nil {
		return err
	}
	e.filter = disclose.NewFilter(objects)
	for _, file := range in.Unjudged() {
		e.Gaps = append(e.Gaps, gap{
			Object: reports.Object{Name: "Path " + file.Path, File: file.Path}, Flag: command.Quote("--exclude", file.Path),
			Why: "it seems to hold a workload or a budget, and was passed over: " + file.Reason,
		})
	}
	var autoscalers []manifest.Object
	var needless []string
	for _, o := range objects {
		switch kind := kindOf(o); {
		case slices.Contains(impliedKinds, kind), isMadeByOthers(o):
		case slices.Contains(needlessKinds, kind):
			needless = append(needless, o.Title())
		case kind == scalerKind+".autoscaling":
			autoscalers = append(autoscalers, e.inNamespace(o))
		case !slices.Contains(deployedKinds, kind):
			e.addLeftOut(check.ObjectOf(o), o.GetKind())
		default:
			if err := e.keep(e.inNamespace(o)); err != nil {
				return err
			}
		}
	}
	if len(needless) > 0 {
		in.Note("not deployed, because the load goes straight to the Service: " + check.SomeOf(needless))
	}
	e.Autoscalers = map[string]string{}
	for _, autoscaler := range autoscalers {
		e.scaleToMinimum(in, autoscaler)
	}
	slices.SortStableFunc(e.objects, func(a, b manifest.Object) int {
		return slices.Index(deployedKinds, kindOf(a)) - slices.Index(deployedKinds, kindOf(b))
	})
	return e.findInFiles()
}

// isMadeByOthers is true for what an export from a cluster brings along, and for a chart's hooks after installation.
func isMadeByOthers(o manifest.Object) bool {
	hook := o.GetAnnotations()["helm.sh/hook"]
	owner := metav1.GetControllerOf(o)
	return hook != "" && !strings.Contains(hook, "install") ||
		o.GetKind() == "ConfigMap" && o.GetName() == "kube-root-ca.crt" ||
		owner != nil && (owner.APIVersion == "apps/v1" || owner.APIVersion == "batch/v1")
}

func (e *experiment) inNamespace(o manifest.Object) manifest.Object {
	if o.GetNamespace() == "" {
		o.SetNamespace(e.Namespace)
	}
	return o
}

func (e *experiment) keep(o manifest.Object) error {
	if strings.HasPrefix(o.GetNamespace(), "kube-") {
		return o.Errorf("nothing of yours is deployed to the cluster's own namespaces")
	}
	isSame := func(other manifest.Object) bool { return o.GetName() != "" && other.Title() == o.Title() }
	if i := slices.IndexFunc(e.objects, isSame); i >= 0 {
		return o.Errorf("it is in %s too", e.objects[i].Source)
	}
	template, err := templateOf(o)
	if err != nil {
		return err
	}
	if template != nil {
		if privilege := guard.Privilege(&template.ObjectMeta, &template.Spec); privilege != "" {
			return o.Errorf("it has %s, and Haruspex's nodes share this machine's kernel; "+
				"leave it out, or test it on your own cluster", privilege)
		}
	}
	e.objects, e.Places = append(e.objects, o), append(e.Places, check.ObjectOf(o))
	return nil
}

// scaleToMinimum tries a workload at the smallest size that its autoscaler allows.
func (e *experiment) scaleToMinimum(in *check.Input, autoscaler manifest.Object) {
	target, _, _ := unstructured.NestedStringMap(autoscaler.Object, "spec", "scaleTargetRef")
	minimum, _, _ := unstructured.NestedInt64(autoscaler.Object, "spec", "minReplicas")
	scaled := disrupt.Workload{Kind: target["kind"], Namespace: autoscaler.GetNamespace(), Name: target["name"]}
	if o, found := e.find(scaled); found {
		minimum, e.Autoscalers[scaled.String()] = max(1, minimum), autoscaler.GetName()
		_ = unstructured.SetNestedField(o.Object, minimum, "spec", "replicas") // the reader has checked the types
		in.Note(fmt.Sprintf("%s gets the minReplicas of its autoscaler, %d", scaled, minimum))
	}
}

func (e *experiment) find(w disrupt.Workload) (manifest.Object, bool) {
	i := slices.IndexFunc(e.objects, func(o manifest.Object) bool { return workloadOf(o) == w })
	if i < 0 {
		return manifest.Object{}, false
	}
	return e.objects[i], true
}

func (e *experiment) findInFiles() error {
	o, found := e.find(disrupt.Workload{Kind: "Service", Namespace: e.Namespace, Name: e.ServiceName})
	if !found {
		return fmt.Errorf("--service: the input has no %s", e.service().Name)
	}
	var service corev1.Service
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &service); err != nil {
		return o.Errorf("%w", err)
	}
	if err := e.readService(&service); err != nil {
		return err
	}
	var behind []disrupt.Workload
	for _, o := range e.objects {
		w := workloadOf(o)
		own, _, _ := unstructured.NestedStringMap(o.Object, "spec", "template", "metadata", "labels")
		if (w.Kind == disrupt.Deployment || w.Kind == disrupt.StatefulSet) && w.Namespace == e.Namespace &&
			labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(own)) {
			behind = append(behind, w)
		}
	}
	if err := e.chooseWorkload(behind); err != nil {
		return err
	}
	for _, w := range e.workloads() {
		if _, found := e.find(w); !found {
			return fmt.Errorf("--under: the input has no %s", w)
		}
	}
	return nil
}

// templateOf returns nil for an object that has no pods.
func templateOf(o manifest.Object) (*corev1.PodTemplateSpec, error) {
	path, hasPods := o.PodPath()
	if !hasPods {
		return nil, nil
	}
	fields, _, _ := unstructured.NestedMap(o.Object, path...)
	template := new(corev1.PodTemplateSpec)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, template); err != nil {
		return nil, o.Errorf("%w", err)
	}
	if len(template.Spec.Containers) == 0 {
		return nil, o.Errorf("it has no container")
	}
	return template, nil
}

func setTemplate(o manifest.Object, template *corev1.PodTemplateSpec) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(template)
	if err != nil {
		return err
	}
	if path, _ := o.PodPath(); len(path) > 0 {
		return unstructured.SetNestedMap(o.Object, fields, path...)
	}
	maps.Copy(o.Object, fields)
	return nil
}
