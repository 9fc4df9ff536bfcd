package checkuserns

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// DefaultIDs is the length of a pod's range, unless the kubelet's idsPerPod says otherwise.
// maxIDs leaves room for the control's.
const DefaultIDs, maxIDs = 1 << 16, 1 << 30

// effect is what a finding means for hostUsers: false.
type effect string

const (
	forbids effect = "forbids"
	breaks  effect = "breaks"
	weakens effect = "weakens"
	unknown effect = "unknown"
	// hidden is for what a 403 kept from being found out.
	hidden effect = "hidden"
)

// finding has a field's name and never its value, unless that is an id.
type finding struct {
	Effect effect `json:"effect"`
	Field  string `json:"field"`
	Why    string `json:"why"`
}

// inspect finds what the API server lets through, and the node does not.
func (c *Check) inspect(namespace string, spec *corev1.PodSpec) (found []finding) {
	id := func(field string, value *int64) {
		if value != nil && *value >= c.IDs {
			found = append(found, finding{breaks, field, fmt.Sprintf("%d is above the pod's last id, %d", *value, c.IDs-1)})
		}
	}
	if s := spec.SecurityContext; s != nil {
		id("spec.securityContext.runAsUser", s.RunAsUser)
		id("spec.securityContext.runAsGroup", s.RunAsGroup)
		id("spec.securityContext.fsGroup", s.FSGroup)
		for _, group := range s.SupplementalGroups {
			id("spec.securityContext.supplementalGroups", &group)
		}
	}
	if spec.OS != nil && spec.OS.Name == corev1.Windows || spec.NodeSelector[corev1.LabelOSStable] == "windows" {
		found = append(found, finding{breaks, "spec", "Windows has no user namespaces"})
	}
	if class := spec.RuntimeClassName; class != nil {
		found = append(found, finding{
			unknown,
			"spec.runtimeClassName",
			"the handler of " + *class + " must list user namespaces in its node's status",
		})
	}
	mounted := map[string]bool{}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = true
		}
		if s, field := container.SecurityContext, "container "+container.Name+": securityContext"; s != nil {
			id(field+".runAsUser", s.RunAsUser)
			id(field+".runAsGroup", s.RunAsGroup)
			if powers := hostPowers(s); powers != "" {
				found = append(found, finding{
					weakens,
					field,
					powers + " will count only inside the pod, and still opens more of the kernel",
				})
			}
		}
	}
	for _, volume := range spec.Volumes {
		switch made, field := c.storage.typeOf(namespace, volume.VolumeSource), "volume "+volume.Name; {
		case made == ownFiles || !mounted[volume.Name]:
		case made == nodeFolder:
			found = append(found, finding{weakens, field, "a hostPath is idmapped, so the pod's root is the node's root there"})
		case slices.Contains(noIDMap, made):
			found = append(found, finding{breaks, field, made + " has no idmapped mounts"})
		case c.storage.forbiddenIn(namespace) != "" && (volume.PersistentVolumeClaim != nil || volume.Ephemeral != nil):
			found = append(found, finding{hidden, field, "this user may not list " + c.storage.forbiddenIn(namespace)})
		default:
			found = append(found, finding{
				unknown,
				field,
				"it comes from " + made + ", whose file system must have idmapped mounts",
			})
		}
	}
	return found
}

// hostPowers names what a container has that acts on the node only from the node's own user namespace.
func hostPowers(s *corev1.SecurityContext) string {
	if s.Privileged != nil && *s.Privileged {
		return "privileged"
	}
	overTheNode := []string{"ALL", "SYS_ADMIN", "SYS_MODULE", "SYS_RAWIO", "SYS_TIME", "SYS_BOOT", "BPF", "PERFMON"}
	for _, added := range cmp.Or(s.Capabilities, &corev1.Capabilities{}).Add {
		name := strings.TrimPrefix(strings.ToUpper(string(added)), "CAP_")
		if slices.Contains(overTheNode, name) {
			return name
		}
	}
	return ""
}
