package userns

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// backing is what lies behind a volume. It has a driver, a hostPath, a fileSystem, or the reason why it is unseen.
type backing struct {
	driver, fsType string
	parameters     map[string]string
	// shared is set if several nodes can mount it.
	shared bool

	hostPath   *corev1.HostPathVolumeSource
	fileSystem string
	unseen     string

	// through names the class and the claim that led to it.
	through []name
}

const (
	hugePages     = "hugetlbfs"
	localPlugin   = "kubernetes.io/local-volume"
	imagePlugin   = "kubernetes.io/image"
	removedPlugin = "kubernetes.io/other"
)

// inlineBacking is for any volume of a pod that has no claim.
func inlineBacking(v corev1.VolumeSource) backing {
	switch {
	case v.HostPath != nil:
		return backing{hostPath: v.HostPath}
	case v.CSI != nil:
		return backing{driver: v.CSI.Driver, fsType: valueOf(v.CSI.FSType), parameters: v.CSI.VolumeAttributes}
	case v.EmptyDir != nil:
		return backing{fileSystem: hugePages} // any other is the kubelet's own
	case v.Image != nil:
		return backing{driver: imagePlugin}
	case v.FlexVolume != nil:
		return backing{driver: v.FlexVolume.Driver}
	case v.ISCSI != nil:
		return backing{driver: "kubernetes.io/iscsi", fsType: v.ISCSI.FSType}
	case v.Cinder != nil:
		return backing{driver: "kubernetes.io/cinder", fsType: v.Cinder.FSType}
	case v.AzureFile != nil:
		return backing{driver: "kubernetes.io/azure-file"}
	}
	return persistentBacking(corev1.PersistentVolumeSource{
		NFS: v.NFS, FC: v.FC, AWSElasticBlockStore: v.AWSElasticBlockStore, GCEPersistentDisk: v.GCEPersistentDisk,
		AzureDisk: v.AzureDisk, VsphereVolume: v.VsphereVolume, PortworxVolume: v.PortworxVolume,
	})
}

func persistentBacking(v corev1.PersistentVolumeSource) backing {
	switch {
	case v.HostPath != nil:
		return backing{hostPath: v.HostPath}
	case v.CSI != nil:
		return backing{driver: v.CSI.Driver, fsType: v.CSI.FSType, parameters: v.CSI.VolumeAttributes}
	case v.FlexVolume != nil:
		return backing{driver: v.FlexVolume.Driver}
	case v.Local != nil:
		return backing{driver: localPlugin}
	case v.NFS != nil:
		return backing{driver: "kubernetes.io/nfs"}
	case v.AzureFile != nil:
		return backing{driver: "kubernetes.io/azure-file"}
	case v.ISCSI != nil:
		return backing{driver: "kubernetes.io/iscsi", fsType: v.ISCSI.FSType}
	case v.FC != nil:
		return backing{driver: "kubernetes.io/fc", fsType: v.FC.FSType}
	case v.Cinder != nil:
		return backing{driver: "kubernetes.io/cinder", fsType: v.Cinder.FSType}
	case v.AWSElasticBlockStore != nil:
		return backing{driver: "kubernetes.io/aws-ebs", fsType: v.AWSElasticBlockStore.FSType}
	case v.GCEPersistentDisk != nil:
		return backing{driver: "kubernetes.io/gce-pd", fsType: v.GCEPersistentDisk.FSType}
	case v.AzureDisk != nil:
		return backing{driver: "kubernetes.io/azure-disk", fsType: valueOf(v.AzureDisk.FSType)}
	case v.VsphereVolume != nil:
		return backing{driver: "kubernetes.io/vsphere-volume", fsType: v.VsphereVolume.FSType}
	case v.PortworxVolume != nil:
		return backing{driver: "kubernetes.io/portworx-volume"}
	default:
		return backing{driver: removedPlugin}
	}
}

func valueOf(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}

// isKubeletsOwn reports whether the kubelet fills the volume itself, on file systems that every such pod needs.
func isKubeletsOwn(v corev1.VolumeSource) bool {
	if v.EmptyDir != nil {
		return !strings.HasPrefix(string(v.EmptyDir.Medium), string(corev1.StorageMediumHugePages))
	}
	return v.ConfigMap != nil || v.Secret != nil || v.Projected != nil || v.DownwardAPI != nil ||
		v == corev1.VolumeSource{}
}

// names are what --excuse can call it by.
func (b backing) names() []name {
	switch {
	case b.hostPath != nil:
		return append([]name{{hostPathName, path.Clean(b.hostPath.Path)}}, b.through...)
	case b.driver == localPlugin: // one class of local disks says little of another
		return append(slices.Clone(b.through), name{driverName, b.driver})
	case b.driver != "":
		return append([]name{{driverName, b.driver}}, b.through...)
	default:
		return b.through
	}
}

// judge says what a user namespace does to one mount of it.
func (b backing) judge(mount corev1.VolumeMount) finding {
	var f finding
	switch {
	case b.unseen != "":
		f = finding{Effect: unknown, Cause: causeStorage, Why: b.unseen}
	case b.hostPath != nil:
		f = judgeHostPath(*b.hostPath, mount)
	case b.fileSystem != "":
		f = judgeFileSystem("it is on", b.fileSystem)
	default:
		f = b.judgeDriver()
	}
	f.names = slices.Concat(b.names(), f.names)
	return f
}

func (b backing) judgeDriver() finding {
	d, listed := findDriver(b.driver)
	switch {
	case b.driver == imagePlugin: // https://github.com/containerd/containerd/issues/12812
		why := "an image volume works only with some runtimes, and fails with containerd from before February 2026"
		return finding{Effect: unknown, Cause: causeStorage, Why: why}
	case b.driver == localPlugin:
		return finding{Effect: unknown, Cause: causeStorage, Why: "a local volume has the file system that its disk has"}
	case !listed:
		why := fmt.Sprintf("Haruspex does not know which file system %s mounts", cmp.Or(b.driver, "its driver"))
		return finding{Effect: unknown, Cause: causeStorage, Why: why}
	}
	mounted := d.fileSystemOf(b)
	if mounted == nodeFolder {
		return idmappedHostPath()
	}
	return judgeFileSystem(b.driver+" mounts", mounted)
}

// judgeFileSystem shows a name only if it is in the table, since it may come from a class's parameters.
func judgeFileSystem(subject, fsType string) finding {
	fs, listed := findFileSystem(fsType)
	if !listed {
		why := subject + " a file system that is not known to have idmapped mounts, given its settings"
		return finding{Effect: unknown, Cause: causeStorage, Why: why}
	}
	f := finding{
		Effect: fs.Support, Cause: causeFileSystem,
		names: []name{{fileSystemName, strings.ToLower(fs.Name)}},
	}
	if fs.Support != works {
		f.Why = fmt.Sprintf("%s %s, which %s", subject, fs.Name, cmp.Or(fs.Note, "has no idmapped mounts"))
	}
	return f
}
