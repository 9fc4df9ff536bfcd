// Package pod has the options that shape a claim's pods.
// With no option, a pod has one container that runs the probe as root.
package pod

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/internal/timescale"
)

// Option changes a pod before it is created. The probe's container is the first, and has a security context.
type Option func(*corev1.Pod)

func security(p *corev1.Pod) *corev1.SecurityContext { return p.Spec.Containers[0].SecurityContext }

// OwnUsers gives the pod a user namespace of its own.
func OwnUsers(p *corev1.Pod) { p.Spec.HostUsers = new(false) }

// NeverScheduled keeps the pod off every node, for a claim that needs only the object.
func NeverScheduled(p *corev1.Pod) {
	p.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "haruspex.dev/never"}}
}

// Privileged gives the container every capability and no seccomp filter.
func Privileged(p *corev1.Pod) { security(p).Privileged = new(true) }

// AllowPrivilegeEscalation sets the field of that name.
func AllowPrivilegeEscalation(allow bool) Option {
	return func(p *corev1.Pod) { security(p).AllowPrivilegeEscalation = &allow }
}

// RunAs sets the pod's user, and the group that both its processes and its volumes get.
func RunAs(uid, gid int64) Option {
	return func(p *corev1.Pod) {
		p.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: &uid, RunAsGroup: &gid, FSGroup: &gid}
	}
}

// Restricted gives the pod all that the restricted Pod Security level asks for.
func Restricted(p *corev1.Pod) {
	*security(p) = corev1.SecurityContext{
		RunAsUser:                new(int64(1000)),
		RunAsGroup:               new(int64(1000)),
		RunAsNonRoot:             new(true),
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

// Env sets a variable.
func Env(name, value string) Option {
	return func(p *corev1.Pod) {
		p.Spec.Containers[0].Env = append(p.Spec.Containers[0].Env, corev1.EnvVar{Name: name, Value: value})
	}
}

// Limit asks for a whole number of a resource, such as a device plugin's.
func Limit(name corev1.ResourceName, amount int64) Option {
	return func(p *corev1.Pod) {
		resources := &p.Spec.Containers[0].Resources
		if resources.Limits == nil {
			resources.Limits = corev1.ResourceList{}
		}
		resources.Limits[name] = *resource.NewQuantity(amount, resource.DecimalSI)
	}
}

// Volume mounts a volume at MountPath(name).
func Volume(name string, source corev1.VolumeSource) Option {
	return func(p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
		container := &p.Spec.Containers[0]
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: MountPath(name)})
	}
}

// MountPath is where Volume mounts the volume of that name.
func MountPath(name string) string { return "/volumes/" + name }

// EmptyDir mounts an empty folder on the node's disk.
func EmptyDir(name string) Option {
	return Volume(name, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
}

// HostPath mounts a folder of the node. Give it only a folder that the run made.
func HostPath(name, dir string) Option {
	return Volume(name, corev1.VolumeSource{
		HostPath: &corev1.HostPathVolumeSource{Path: dir, Type: new(corev1.HostPathDirectory)},
	})
}

// InNamespace puts the pod in a namespace from lab.NewNamespace.
func InNamespace(name string) Option { return func(p *corev1.Pod) { p.Namespace = name } }

// Labelled adds a label.
func Labelled(key, value string) Option { return func(p *corev1.Pod) { p.Labels[key] = value } }

// Mode has the probe do something other than idle, such as probe.Serve.
func Mode(mode string) Option { return func(p *corev1.Pod) { p.Spec.Containers[0].Args[0] = mode } }

// Doing gives the probe arguments from lab.Arguments, so that a request is the pod's first and only act.
func Doing(arguments []string) Option {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Args = arguments }
}

// ReadyWhenListening keeps the pod from being ready until a port accepts connections.
func ReadyWhenListening(port int32) Option {
	return func(p *corev1.Pod) { p.Spec.Containers[0].ReadinessProbe = Listening(port) }
}

// Listening is a probe of the kubelet's that tries a port every second, for two minutes.
func Listening(port int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(port)}},
		PeriodSeconds: 1, TimeoutSeconds: timescale.Count(1), FailureThreshold: timescale.Count(120),
	}
}

// MemoryLimit is a container's resources with that limit, and a request too small to keep it off a node.
func MemoryLimit(mebibytes int64) corev1.ResourceRequirements {
	return corev1.ResourceRequirements{
		Limits:   corev1.ResourceList{corev1.ResourceMemory: *resource.NewQuantity(mebibytes<<20, resource.BinarySI)},
		Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Mi")},
	}
}

// Delayed holds up the pod's start with an init container that waits.
func Delayed(delay time.Duration) Option {
	return func(p *corev1.Pod) {
		waiter := p.Spec.Containers[0]
		waiter.Name, waiter.Args = "delay", []string{probe.Pause, delay.String()}
		p.Spec.InitContainers = append(p.Spec.InitContainers, waiter)
	}
}

// OnNode sends the pod to one node, by way of the scheduler and whatever the node's taints.
func OnNode(name string) Option {
	return func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchFields: []corev1.NodeSelectorRequirement{{
					Key:      "metadata.name",
					Operator: corev1.NodeSelectorOpIn,
					Values:   []string{name},
				}},
			}}},
		}}
	}
}
