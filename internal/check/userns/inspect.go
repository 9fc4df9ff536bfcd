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

// effect is what a finding means for hostUsers: false.
type effect string

const (
	forbids effect = "forbids"
	breaks  effect = "breaks"
	weakens effect = "weakens"
	unknown effect = "unknown"
	// hidden means that the user may not read the objects that would tell.
	hidden effect = "hidden"
)

// finding has a field's name and never its value, unless that is an id.
type finding struct {
	Effect effect `json:"effect"`
	Field  string `json:"field"`
	Why    string `json:"why"`
}

// inspect finds what the API server admits, but a node cannot run or a user namespace does not protect.
func (e *experiment) inspect(namespace string, spec *corev1.PodSpec) []finding {
	found := e.inspectPod(spec)
	mounted := map[string]bool{}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		found = append(found, e.inspectContainer(container)...)
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = true
		}
	}
	for _, volume := range spec.Volumes {
		if mounted[volume.Name] {
			found = append(found, e.inspectVolume(namespace, volume)...)
		}
	}
	return found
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
	if spec.OS != nil && spec.OS.Name == corev1.Windows || spec.NodeSelector[corev1.LabelOSStable] == "windows" {
		found = append(found, finding{breaks, "spec", "Windows has no user namespaces"})
	}
	if class := spec.RuntimeClassName; class != nil {
		why := "the handler of " + *class + " must list user namespaces in its node's status"
		found = append(found, finding{unknown, "spec.runtimeClassName", why})
	}
	return found
}

func (e *experiment) inspectContainer(container corev1.Container) []finding {
	s := container.SecurityContext
	if s == nil {
		return nil
	}
	field := "container " + container.Name + ": securityContext"
	found := slices.Concat(e.inspectID(field+".runAsUser", s.RunAsUser), e.inspectID(field+".runAsGroup", s.RunAsGroup))
	if privilege := nodePrivilege(s); privilege != "" {
		why := privilege + " will apply only inside the pod, and still exposes more of the kernel"
		found = append(found, finding{weakens, field, why})
	}
	return found
}

func (e *experiment) inspectID(field string, id *int64) []finding {
	if id == nil || *id < e.idsPerPod {
		return nil
	}
	return []finding{{breaks, field, fmt.Sprintf("%d is above the pod's last id, %d", *id, e.idsPerPod-1)}}
}

func (e *experiment) inspectVolume(namespace string, volume corev1.Volume) []finding {
	field := "volume " + volume.Name
	backing := e.storage.typeOf(namespace, volume.VolumeSource)
	forbidden := e.storage.forbiddenIn(namespace)
	switch {
	case backing == ownFiles:
		return nil
	case backing == nodeFolder:
		return []finding{{weakens, field, "a hostPath is idmapped, so the pod's root is the node's root there"}}
	case slices.Contains(withoutIDMap, backing):
		return []finding{{breaks, field, backing + " has no idmapped mounts"}}
	case forbidden != "" && (volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil):
		return []finding{{hidden, field, "this user may not list " + forbidden}}
	default:
		return []finding{{unknown, field, "it comes from " + backing + ", whose file system must have idmapped mounts"}}
	}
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
