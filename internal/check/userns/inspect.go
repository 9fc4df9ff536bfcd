package userns

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

const (
	// defaultIDs is the length of a pod's range, unless the kubelet's idsPerPod says otherwise.
	defaultIDs = 1 << 16
	// maxIDs leaves room for the control's id above the range.
	maxIDs = 1 << 30
)

// inspect finds what the API server admits, but a node cannot run or a user namespace does not protect.
func (e *experiment) inspect(p podOf) []finding {
	spec := &p.template.Spec
	found := e.inspectPod(spec)
	for _, container := range containersOf(spec) {
		found = append(found, e.inspectContainer(container)...)
	}
	mounts := mountsOf(spec)
	for _, volume := range spec.Volumes {
		found = append(found, e.inspectVolume(p, volume, mounts[volume.Name])...)
	}
	return slices.Concat(found, e.devices.inspect(p.namespace, spec), inspectRuntimeClass(spec))
}

func containersOf(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			all = append(all, &containers[i])
		}
	}
	return all
}

// mountsOf is by volume. The kubelet leaves alone a volume that no container mounts.
func mountsOf(spec *corev1.PodSpec) map[string][]corev1.VolumeMount {
	mounts := map[string][]corev1.VolumeMount{}
	for _, container := range containersOf(spec) {
		for _, mount := range container.VolumeMounts {
			add(mounts, mount.Name, mount)
		}
	}
	return mounts
}

func (e *experiment) inspectPod(spec *corev1.PodSpec) (found []finding) {
	if s := spec.SecurityContext; s != nil {
		const field = "spec.securityContext"
		found = slices.Concat(
			e.inspectID(field+".runAsUser", s.RunAsUser),
			e.inspectID(field+".runAsGroup", s.RunAsGroup),
			e.inspectID(field+".fsGroup", s.FSGroup),
		)
		for _, group := range s.SupplementalGroups {
			found = append(found, e.inspectID(field+".supplementalGroups", &group)...)
		}
	}
	if isForWindows(spec) {
		why := "Windows has no user namespaces"
		found = append(found, finding{Effect: breaks, Cause: causeWindows, Field: "spec", Why: why})
	}
	return found
}

func isForWindows(spec *corev1.PodSpec) bool {
	const windows = string(corev1.Windows)
	labels := []string{corev1.LabelOSStable, "beta.kubernetes.io/os"} // the kubelet still sets both
	selectsWindows := func(label string) bool { return spec.NodeSelector[label] == windows }
	if spec.OS != nil && spec.OS.Name == corev1.Windows || slices.ContainsFunc(labels, selectsWindows) {
		return true
	}
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil {
		return false
	}
	required := cmp.Or(spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, &corev1.NodeSelector{})
	asksForWindows := func(r corev1.NodeSelectorRequirement) bool {
		return slices.Contains(labels, r.Key) && r.Operator == corev1.NodeSelectorOpIn &&
			slices.Equal(r.Values, []string{windows})
	}
	for _, term := range required.NodeSelectorTerms {
		if !slices.ContainsFunc(term.MatchExpressions, asksForWindows) {
			return false
		}
	}
	return len(required.NodeSelectorTerms) > 0
}

func inspectRuntimeClass(spec *corev1.PodSpec) []finding {
	class := valueOf(spec.RuntimeClassName)
	if class == "" {
		return nil
	}
	return []finding{{
		Effect: unknown, Cause: causeRuntimeClass, Field: "spec.runtimeClassName",
		Why:   "the handler of " + class + " must list user namespaces in its node's status",
		names: []name{{runtimeClassName, class}},
	}}
}

func (e *experiment) inspectContainer(container *corev1.Container) []finding {
	s := container.SecurityContext
	if s == nil {
		return nil
	}
	field := "container " + container.Name + ": securityContext"
	found := slices.Concat(e.inspectID(field+".runAsUser", s.RunAsUser), e.inspectID(field+".runAsGroup", s.RunAsGroup))
	if privilege := nodePrivilege(s); privilege != "" {
		why := privilege + " will apply only inside the pod, and still exposes more of the kernel"
		found = append(found, finding{Effect: weakens, Cause: causePrivilege, Field: field, Why: why})
	}
	return found
}

func (e *experiment) inspectID(field string, id *int64) []finding {
	if id == nil || *id < e.idsPerPod {
		return nil
	}
	why := fmt.Sprintf("%d is above the pod's last id, %d", *id, e.idsPerPod-1)
	return []finding{{Effect: breaks, Cause: causeHighID, Field: field, Why: why}}
}

func (e *experiment) inspectVolume(p podOf, volume corev1.Volume, mounts []corev1.VolumeMount) (found []finding) {
	if len(mounts) == 0 || isKubeletsOwn(volume.VolumeSource) {
		return nil
	}
	for _, b := range e.storage.behind(p, volume) {
		for _, mount := range mounts {
			f := b.judge(mount)
			if f.Effect != works {
				found = append(found, f)
			}
			if f.Effect != weakens && b.hostPath != nil { // it is a hostPath whatever else is wrong with it
				why := "a user namespace does not protect a hostPath"
				found = append(found, finding{Effect: weakens, Cause: causeHostPath, Why: why})
			}
		}
	}
	for i := range found {
		found[i].Field = "volume " + volume.Name
	}
	return found
}

// nodePrivilege names a privilege that affects the node only from the node's own user namespace.
func nodePrivilege(s *corev1.SecurityContext) string {
	if s.Privileged != nil && *s.Privileged {
		return "privileged"
	}
	nodeCapabilities := []string{"ALL", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "SYS_TIME", "SYS_BOOT", "BPF", "PERFMON"}
	for _, added := range cmp.Or(s.Capabilities, &corev1.Capabilities{}).Add {
		name := strings.TrimPrefix(strings.ToUpper(string(added)), "CAP_")
		if slices.Contains(nodeCapabilities, name) {
			return name
		}
	}
	return ""
}

// inspectConflicts finds what Kubernetes refuses beside hostUsers: false. It is for a pod whose dry run did not tell.
func inspectConflicts(spec *corev1.PodSpec) (found []finding) {
	conflict := func(present bool, field string, cause cause) {
		if present {
			why := "it is forbidden when `hostUsers` is false"
			found = append(found, finding{Effect: forbids, Cause: cause, Field: field, Why: why})
		}
	}
	conflict(spec.HostNetwork, "spec.hostNetwork", causeHostNamespace)
	conflict(spec.HostPID, "spec.hostPID", causeHostNamespace)
	conflict(spec.HostIPC, "spec.hostIPC", causeHostNamespace)
	for _, container := range containersOf(spec) {
		conflict(len(container.VolumeDevices) > 0, "container "+container.Name+": volumeDevices", causeBlockDevice)
	}
	return found
}
