package userns

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// nodeMounts are the file systems that Linux nodes mount in the same places. The innermost comes first.
var nodeMounts = []struct{ point, fileSystem string }{
	{"/sys/fs/cgroup", "cgroupfs"}, // with cgroup v2, which the kubelet requires by default
	{"/sys", "sysfs"},
	{"/proc", "procfs"},
	{"/etc/mtab", "procfs"}, // a link into /proc, which the runtime follows
	{"/dev/pts", "devpts"},
	{"/dev/mqueue", "mqueue"},
	{"/dev/hugepages", hugePages},
	{"/dev/shm", "tmpfs"},
}

// judgeHostPath takes a folder that is not a usual mount point to be on the node's own disk.
// Only the file system at the path counts: the runtime does not idmap the mounts below it.
func judgeHostPath(source corev1.HostPathVolumeSource, mount corev1.VolumeMount) finding {
	// The folders before the first variable are all that is known of a subPathExpr.
	fixed, _, hasVariable := strings.Cut(mount.SubPathExpr, "$(")
	if hasVariable {
		fixed, _ = path.Split(fixed)
	}
	folder := path.Join("/", source.Path, mount.SubPath, fixed)
	for _, m := range nodeMounts {
		if !isWithin(folder, m.point) {
			continue
		}
		if f := judgeFileSystem("the node's "+m.point+" is on", m.fileSystem); f.Effect != works {
			return f
		}
		return idmappedHostPath()
	}
	devices := []corev1.HostPathType{corev1.HostPathCharDev, corev1.HostPathBlockDev}
	switch {
	case isWithin(folder, "/dev") || source.Type != nil && slices.Contains(devices, *source.Type):
		why := "whether the node's devices can be idmapped and opened depends on the node"
		return finding{Effect: unknown, Cause: causeDevice, Why: why}
	case isWithin(folder, "/mnt") || isWithin(folder, "/media"):
		why := "nodes mount other file systems under /mnt and /media, and the input does not show which"
		return finding{Effect: unknown, Cause: causeStorage, Why: why}
	case folder == "/" && hasVariable:
		return finding{Effect: unknown, Cause: causeStorage, Why: "its subPathExpr can lead to any of the node's mounts"}
	default:
		return idmappedHostPath()
	}
}

func idmappedHostPath() finding {
	why := "a hostPath is idmapped, so the pod's root is the node's root there"
	return finding{Effect: weakens, Cause: causeHostPath, Why: why}
}

func isWithin(folder, parent string) bool {
	return folder == parent || strings.HasPrefix(folder, parent+"/")
}
