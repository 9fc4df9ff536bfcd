package userns

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/reports"
)

const (
	controlTitle = "a planted pod"
	// plantedDevice is the field for which the API server rejects the control.
	plantedDevice = "spec.containers[0].volumeDevices"
)

func controlArm(findings []finding) []assessment {
	return []assessment{{Object: reports.Object{Name: controlTitle}, Findings: findings}}
}

// controlForDryRun is a pod that only hostUsers: false gets rejected. So that nothing else does, it has the
// namespace and image of a workload, has limits, and passes every Pod Security level. That is why it has a
// block device and not a host namespace.
func (e *experiment) controlForDryRun(assessments []assessment) podOf {
	model := e.modelForControl(assessments)
	p := &corev1.Pod{Spec: corev1.PodSpec{
		RestartPolicy:                corev1.RestartPolicyNever,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		Containers: []corev1.Container{{
			Name:            "probe",
			Image:           model.template.Spec.Containers[0].Image,
			ImagePullPolicy: model.template.Spec.Containers[0].ImagePullPolicy,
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
	security := p.Spec.Containers[0].SecurityContext
	security.RunAsUser, security.RunAsGroup = nil, nil // OpenShift refuses any id but the one that it assigns
	return podOf{namespace: model.namespace, template: corev1.PodTemplateSpec{Spec: p.Spec}}
}

// modelForControl prefers a pod whose dry run was answered, since the user may have rights in only some namespaces.
func (e *experiment) modelForControl(assessments []assessment) podOf {
	model := podOf{namespace: metav1.NamespaceDefault}
	model.template.Spec.Containers = []corev1.Container{{Image: "planted"}}
	for i, w := range e.workloads {
		if len(w.pods) == 0 {
			continue
		}
		if model = w.pods[0]; !assessments[i].has(unanswered) {
			break
		}
	}
	return model
}

func cpuAndMemory(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpu),
		corev1.ResourceMemory: resource.MustParse(memory),
	}
}

// controlForInspection has an id above the range, two hostPaths, an NFS volume and a device. It is never sent.
func (e *experiment) controlForInspection() podOf {
	hostPath := func(path string) corev1.VolumeSource {
		return corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}
	}
	return podOf{template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		SecurityContext: &corev1.PodSecurityContext{RunAsUser: new(e.idsPerPod)},
		Containers: []corev1.Container{{
			Name:         "planted",
			VolumeMounts: []corev1.VolumeMount{{Name: "node"}, {Name: "sys"}, {Name: "share"}},
			Resources: corev1.ResourceRequirements{
				Limits: corev1.ResourceList{"example.com/planted": resource.MustParse("1")},
			},
		}},
		Volumes: []corev1.Volume{
			{Name: "node", VolumeSource: hostPath("/planted")},
			{Name: "sys", VolumeSource: hostPath("/sys")},
			{Name: "share", VolumeSource: corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{}}},
		},
	}}}
}
