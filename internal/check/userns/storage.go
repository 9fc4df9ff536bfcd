package userns

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/haruspex/haruspex/internal/manifest"
)

// storage follows a volume to what backs it.
type storage struct {
	claims  map[string]corev1.PersistentVolumeClaimSpec
	volumes map[string]corev1.PersistentVolumeSource
	// provisioners is by class. The default class is under defaultClass too.
	provisioners map[string]string
	// forbidden names the kinds that the user may not list, by namespace. Those of the whole cluster are under "".
	forbidden map[string][]string
}

func (s storage) forbiddenIn(namespace string) string {
	return strings.Join(slices.Concat(s.forbidden[namespace], s.forbidden[""]), " or ")
}

const defaultClass = "(default)"

func newStorage() storage {
	return storage{
		claims:       map[string]corev1.PersistentVolumeClaimSpec{},
		volumes:      map[string]corev1.PersistentVolumeSource{},
		provisioners: map[string]string{},
	}
}

func (s storage) add(object manifest.Object) error {
	switch object.GetKind() {
	case "PersistentVolumeClaim":
		claim, err := convert[corev1.PersistentVolumeClaim](object.Object)
		s.claims[path.Join(claim.Namespace, claim.Name)] = claim.Spec
		return err
	case "PersistentVolume":
		volume, err := convert[corev1.PersistentVolume](object.Object)
		s.volumes[volume.Name] = volume.Spec.PersistentVolumeSource
		return err
	case "StorageClass":
		class, err := convert[storagev1.StorageClass](object.Object)
		s.provisioners[class.Name] = class.Provisioner
		if class.Annotations["storageclass.kubernetes.io/is-default-class"] == "true" {
			s.provisioners[defaultClass] = class.Provisioner
		}
		return err
	}
	return nil
}

// The types of storage that the check knows. Any other is a driver's name.
const (
	ownFiles, nodeFolder, unknownType = "local", "hostPath", "a claim that was not given"
	nfs, smb, fuse                    = "NFS", "SMB", "FUSE"
)

// withoutIDMap are the file systems that Linux cannot mount idmapped.
// FUSE can be if its server opts in, which the servers of the drivers below do not.
var withoutIDMap = []string{nfs, smb, fuse}

var drivers = map[string]string{
	"nfs.csi.k8s.io":                              nfs,
	"efs.csi.aws.com":                             nfs,
	"filestore.csi.storage.gke.io":                nfs,
	"k8s-sigs.io/nfs-subdir-external-provisioner": nfs,
	"smb.csi.k8s.io":                              smb,
	"file.csi.azure.com":                          smb,
	"gcsfuse.csi.storage.gke.io":                  fuse,
	"s3.csi.aws.com":                              fuse,
	"blob.csi.azure.com":                          fuse,
}

func (s storage) typeOf(namespace string, v corev1.VolumeSource) string {
	switch {
	case v.PersistentVolumeClaim != nil:
		if claim, given := s.claims[path.Join(namespace, v.PersistentVolumeClaim.ClaimName)]; given {
			return s.typeOfClaim(claim)
		}
		return unknownType
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		return s.typeOfClaim(v.Ephemeral.VolumeClaimTemplate.Spec)
	case v.CSI != nil:
		return cmp.Or(drivers[v.CSI.Driver], v.CSI.Driver)
	case v.EmptyDir != nil, v.ConfigMap != nil, v.Secret != nil, v.Projected != nil, v.DownwardAPI != nil, v.Image != nil,
		v == corev1.VolumeSource{}:
		return ownFiles
	default:
		return builtInType(v.HostPath, v.NFS, v.AzureFile != nil, v.Glusterfs != nil)
	}
}

func (s storage) typeOfClaim(claim corev1.PersistentVolumeClaimSpec) string {
	v, bound := s.volumes[claim.VolumeName]
	switch provisioner := s.provisioners[*cmp.Or(claim.StorageClassName, new(defaultClass))]; {
	case !bound:
		return cmp.Or(drivers[provisioner], provisioner, "a class that was not given")
	case v.CSI != nil:
		return cmp.Or(drivers[v.CSI.Driver], v.CSI.Driver)
	default:
		return builtInType(v.HostPath, v.NFS, v.AzureFile != nil, v.Glusterfs != nil)
	}
}

func builtInType(hostPath *corev1.HostPathVolumeSource, share *corev1.NFSVolumeSource, azureFile, gluster bool) string {
	switch {
	case hostPath != nil:
		return nodeFolder
	case share != nil:
		return nfs
	case azureFile:
		return smb
	case gluster:
		return fuse
	default:
		return "a disk"
	}
}
