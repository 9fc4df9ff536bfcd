package userns

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/internal/manifest"
)

const (
	controlTitle = "a planted pod"
	// plantedDevice is the field for which the API server rejects the control.
	plantedDevice = "spec.containers[0].volumeDevices"
)

// controlForDryRun is a pod that only hostUsers: false gets rejected. So that nothing else does, it has the
// namespace and image of the first workload, has limits, and passes every Pod Security level. That is why it has a
// block device and not a host namespace.
func (e *experiment) controlForDryRun() workload {
	first := e.workloads[0]
	p := &corev1.Pod{Spec: corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		Containers: []corev1.Container{{
			Name:            "probe",
			Image:           first.pod.Spec.Containers[0].Image,
			ImagePullPolicy: first.pod.Spec.Containers[0].ImagePullPolicy,
			VolumeDevices:   []corev1.VolumeDevice{{Name: "disk", DevicePath: "/dev/planted"}},
			SecurityContext: &corev1.SecurityContext{},
			Resources: corev1.ResourceRequirements{
				Requests: cpuAndMemory("10m", "16Mi"),
				Limits:   cpuAndMemory("500m", "128Mi"),
			},
		}},
		Volumes: []corev1.Volume{{Name: "disk", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "haruspex-planted"},
		}}},
	}}
	pod.Restricted(p)
	object := manifest.Object{Unstructured: &unstructured.Unstructured{}, Source: "the control"}
	object.SetKind("Pod")
	object.SetName("planted")
	object.SetNamespace(first.GetNamespace())
	return workload{Object: object, pod: corev1.PodTemplateSpec{Spec: p.Spec}}
}

func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
	}
}

// controlForInspection has an id above the range, a hostPath and an NFS volume. It is never sent.
func (e *experiment) controlForInspection() *corev1.PodSpec {
	return &corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(e.idsPerPod)},
		Containers:      []corev1.Container{{VolumeMounts: []corev1.VolumeMount{{Name: "node"}, {Name: "share"}}}},
		Volumes: []corev1.Volume{
			{Name: "node", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/planted"}}},
			{Name: "share", VolumeSource: corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{}}},
		},
	}
}
