package policy

import (
	"cmp"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/haruspex/haruspex/internal/manifest"
)

// This file builds what a workload's controller would create, as far as a policy can tell.

// These stand for what differs from one rollout to the next.
const (
	ownerUID      = "00000000-0000-4000-8000-000000000000"
	templateHash  = "5d8f6c7b94"
	scheduledTime = "29000000"
)

const podsPart = "its pods"

// dependent is an object that a controller creates.
type dependent struct {
	object *unstructured.Unstructured
	// part is such as "its pods".
	part string
	// user is the controller's, if it is built in.
	user string
}

var (
	podKind         = schema.GroupKind{Kind: "Pod"}
	deploymentKind  = schema.GroupKind{Group: appsv1.GroupName, Kind: "Deployment"}
	replicaSetKind  = schema.GroupKind{Group: appsv1.GroupName, Kind: "ReplicaSet"}
	statefulSetKind = schema.GroupKind{Group: appsv1.GroupName, Kind: "StatefulSet"}
	daemonSetKind   = schema.GroupKind{Group: appsv1.GroupName, Kind: "DaemonSet"}
	cronJobKind     = schema.GroupKind{Group: batchv1.GroupName, Kind: "CronJob"}
	jobKind         = schema.GroupKind{Group: batchv1.GroupName, Kind: "Job"}

	controllerAccounts = map[schema.GroupKind]string{
		deploymentKind: "deployment-controller", replicaSetKind: "replicaset-controller",
		statefulSetKind: "statefulset-controller", daemonSetKind: "daemon-set-controller",
		cronJobKind: "cronjob-controller", jobKind: "job-controller",
		{Kind: "ReplicationController"}: "replication-controller",
	}
)

func kindOf(object *unstructured.Unstructured) schema.GroupKind {
	return object.GroupVersionKind().GroupKind()
}

// dependentsOf returns what the object's controller creates directly.
func dependentsOf(finder *manifest.PodFinder, owner *unstructured.Unstructured) ([]dependent, error) {
	var user string
	if account := controllerAccounts[kindOf(owner)]; account != "" {
		user = "system:serviceaccount:" + metav1.NamespaceSystem + ":" + account
	}
	switch kindOf(owner) {
	case podKind:
		return nil, nil
	case deploymentKind:
		object, err := replicaSetOf(owner)
		return []dependent{{object, "its ReplicaSet", user}}, err
	case cronJobKind:
		object, err := jobOf(owner)
		return []dependent{{object, "its Job", user}}, err
	}
	var dependents []dependent
	templates := finder.Find(manifest.Object{Unstructured: owner}).Templates
	for _, template := range templates {
		object, err := toUnstructured(podOf(owner, template.PodTemplateSpec), corev1.SchemeGroupVersion.WithKind("Pod"))
		if err != nil {
			return nil, err
		}
		part := podsPart
		if len(templates) > 1 {
			part += " at " + template.SpecPath.String()
		}
		dependents = append(dependents, dependent{object, part, user})
	}
	return dependents, nil
}

func toUnstructured(typed runtime.Object, kind schema.GroupVersionKind) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	object := &unstructured.Unstructured{Object: content}
	object.SetGroupVersionKind(kind)
	return object, err
}

func ownerName(owner *unstructured.Unstructured) string {
	const longest = 240 // it leaves room for a suffix
	name := cmp.Or(owner.GetName(), owner.GetGenerateName()+"xxxxx")
	return name[:min(len(name), longest)]
}

// ownedBy returns the metadata that a controller makes from that of a template.
func ownedBy(owner *unstructured.Unstructured, template metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: owner.GetNamespace(), Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: owner.GetAPIVersion(), Kind: owner.GetKind(), Name: ownerName(owner), UID: ownerUID,
			Controller: new(true), BlockOwnerDeletion: new(true),
		}},
	}
}

func with(entries map[string]string, key, value string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, entries)
	all[key] = value
	return all
}

func replicaSetOf(owner *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var deployment appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(owner.Object, &deployment); err != nil {
		return nil, err
	}
	spec := deployment.Spec
	spec.Template.Labels = with(spec.Template.Labels, appsv1.DefaultDeploymentUniqueLabelKey, templateHash)
	if spec.Selector != nil {
		spec.Selector.MatchLabels = with(spec.Selector.MatchLabels, appsv1.DefaultDeploymentUniqueLabelKey, templateHash)
	}
	annotations := with(deployment.Annotations, "deployment.kubernetes.io/revision", "1")
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	set := &appsv1.ReplicaSet{
		ObjectMeta: ownedBy(owner, metav1.ObjectMeta{Labels: spec.Template.Labels, Annotations: annotations}),
		Spec: appsv1.ReplicaSetSpec{
			Replicas: spec.Replicas, MinReadySeconds: spec.MinReadySeconds, Selector: spec.Selector, Template: spec.Template,
		},
	}
	set.Name = ownerName(owner) + "-" + templateHash
	return toUnstructured(set, replicaSetKind.WithVersion("v1"))
}

func jobOf(owner *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var cronJob batchv1.CronJob
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(owner.Object, &cronJob); err != nil {
		return nil, err
	}
	template := cronJob.Spec.JobTemplate
	job := &batchv1.Job{ObjectMeta: ownedBy(owner, template.ObjectMeta), Spec: template.Spec}
	job.Name = ownerName(owner) + "-" + scheduledTime
	job.Annotations = with(job.Annotations, batchv1.CronJobScheduledTimestampAnnotation, "2025-02-19T21:20:00Z")
	return toUnstructured(job, jobKind.WithVersion("v1"))
}

func podOf(owner *unstructured.Unstructured, template corev1.PodTemplateSpec) *corev1.Pod {
	name := ownerName(owner)
	pod := &corev1.Pod{ObjectMeta: ownedBy(owner, template.ObjectMeta), Spec: template.Spec}
	pod.GenerateName, pod.Finalizers = name+"-", template.Finalizers
	ownerSpec, _ := owner.Object["spec"].(map[string]any)
	addClaimedVolumes(pod, ownerSpec)
	switch kindOf(owner) {
	case statefulSetKind:
		pod.Name, pod.Spec.Hostname = name+"-0", name+"-0"
		pod.Spec.Subdomain, _ = ownerSpec["serviceName"].(string)
		pod.Labels = with(pod.Labels, appsv1.ControllerRevisionHashLabelKey, name+"-"+templateHash)
		pod.Labels[appsv1.StatefulSetPodNameLabel], pod.Labels[appsv1.PodIndexLabel] = pod.Name, "0"
	case daemonSetKind:
		pod.Labels = with(pod.Labels, appsv1.ControllerRevisionHashLabelKey, templateHash)
		pod.Labels["pod-template-generation"] = "1"
		addDaemonTolerations(&pod.Spec)
	case jobKind:
		pod.Finalizers = append(pod.Finalizers, batchv1.JobTrackingFinalizer)
		if ownerSpec["manualSelector"] != true {
			pod.Labels = with(pod.Labels, batchv1.JobNameLabel, name)
			pod.Labels["job-name"] = name
			pod.Labels[batchv1.ControllerUidLabel], pod.Labels["controller-uid"] = ownerUID, ownerUID
		}
	}
	return pod
}

// addClaimedVolumes gives a pod the volumes of a StatefulSet's claim templates, or those of a kind that copies them.
func addClaimedVolumes(pod *corev1.Pod, ownerSpec map[string]any) {
	for _, claim := range objectsIn(ownerSpec, "volumeClaimTemplates") {
		name, _, _ := unstructured.NestedString(claim, "metadata", "name")
		source := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name + "-" + pod.GenerateName + "0"}
		pod.Spec.Volumes = slices.DeleteFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
		pod.Spec.Volumes = append(pod.Spec.Volumes,
			corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: source}})
	}
}

func addDaemonTolerations(spec *corev1.PodSpec) {
	tolerate := func(effect corev1.TaintEffect, keys ...string) {
		for _, key := range keys {
			spec.Tolerations = append(spec.Tolerations,
				corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: effect})
		}
	}
	tolerate(corev1.TaintEffectNoExecute, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable)
	tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeDiskPressure, corev1.TaintNodeMemoryPressure,
		corev1.TaintNodePIDPressure, corev1.TaintNodeUnschedulable)
	if spec.HostNetwork {
		tolerate(corev1.TaintEffectNoSchedule, corev1.TaintNodeNetworkUnavailable)
	}
}
