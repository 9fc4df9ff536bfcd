package selinux

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
	"github.com/haruspex/haruspex/framework/probe"
	"github.com/haruspex/haruspex/framework/setting"
	"github.com/haruspex/haruspex/internal/protocol/volumelabel"
)

const volumeName, kubeletDir = "data", "/var/lib/kubelet"

var storageClass = setting.Text("storage-class", "",
	"SELinux claims: a StorageClass whose CSI driver declares seLinuxMount (default: a minimal driver of ours, "+
		"on a cluster that Haruspex creates)",
	func(string) error { return nil })

var mountingDriver = need.Need{
	Name: "selinux-mount-driver",
	Rights: []need.Right{
		need.ToMake("persistentvolumeclaims"),
		need.To("get", "storageclasses.storage.k8s.io").In(need.Everywhere),
		need.To("get", "csidrivers.storage.k8s.io").In(need.Everywhere),
	},
	Check: func(ctx context.Context, cluster need.Cluster) (*need.Missing, error) {
		if *storageClass == "" && cluster.Existing {
			return &need.Missing{Finding: "no CSI driver of this cluster was named", Supply: "give --storage-class"}, nil
		} else if *storageClass == "" {
			return nil, nil
		}
		missing := &need.Missing{
			Finding: "there is no StorageClass " + *storageClass,
			Supply:  "name another with --storage-class, or leave that out",
		}
		class, err := cluster.Client.StorageV1().StorageClasses().Get(ctx, *storageClass, metav1.GetOptions{})
		if err == nil {
			var driver *storagev1.CSIDriver
			missing.Finding = class.Provisioner + " is not a CSI driver that declares seLinuxMount"
			driver, err = cluster.Client.StorageV1().CSIDrivers().Get(ctx, class.Provisioner, metav1.GetOptions{})
			if err == nil && *cmp.Or(driver.Spec.SELinuxMount, new(false)) {
				return nil, nil
			}
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		return missing, nil
	},
}

// origin is in the evidence of every claim that has a volume.
type origin struct {
	// OurDriver is set if the volume came from Haruspex's driver, and not from one of the cluster's.
	OurDriver bool `json:"ourDriver"`
}

// storage hands out volumes on the lab's node.
type storage struct {
	origin
	lab *lab.Lab
	// driver and server are ours, if OurDriver is set.
	driver string
	server *lab.Pod
}

func openStorage(ctx context.Context, l *lab.Lab) storage {
	if *storageClass != "" {
		return storage{lab: l}
	}
	name := lab.Unique("csi") + ".haruspex.dev"
	lab.Create(ctx, l, l.Client.StorageV1().CSIDrivers(), &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       storagev1.CSIDriverSpec{AttachRequired: new(false), SELinuxMount: new(true)},
	})
	driver := l.Pod(ctx, pod.Privileged,
		pod.HostPath(volumeName, l.Node.Folder(ctx, 0o700)), pod.HostPath("kubelet", kubeletDir), func(p *corev1.Pod) {
			c := &p.Spec.Containers[0]
			c.Command, c.Args = []string{volumelabel.CSIProgram}, []string{volumelabel.ServeCSI, name}
			c.VolumeMounts[1].MountPath = kubeletDir
			c.VolumeMounts[1].MountPropagation = new(corev1.MountPropagationBidirectional)
		})
	driver.Running(ctx)
	s := storage{origin{true}, l, name, driver}
	lab.Undo(s.awaitUnmounted) // a pod cannot go once its volume's driver has
	return s
}

func (s storage) awaitUnmounted(ctx context.Context) {
	lab.Await(ctx, "the volumes to be unmounted", func(ctx context.Context) (bool, error) {
		return !s.OurDriver || probe.Ask(ctx, s.server.Program(volumelabel.CSIProgram), volumelabel.CountStaged{}) == 0, nil
	})
}

// leave removes the only pod that has a volume.
// The volume is unmounted a little later, and the next pod must not pay for that.
func (s storage) leave(ctx context.Context, p *lab.Pod) {
	p.Delete(ctx)
	p.Gone(ctx)
	s.awaitUnmounted(ctx)
}

// volume is a claimed one, with files in it.
type volume struct {
	lab   *lab.Lab
	claim string
	// seeded is what the pod that wrote the files saw.
	seeded volumelabel.Labels
}

func (s storage) volume(ctx context.Context, mode corev1.PersistentVolumeAccessMode, files int) volume {
	l, name := s.lab, lab.Unique("haruspex")
	spec := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{mode}, StorageClassName: storageClass,
		// A file system has an inode for every 16 KiB.
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceStorage: *resource.NewQuantity(int64(1+files>>15)<<30, resource.BinarySI),
			},
		},
	}
	if s.OurDriver {
		spec.VolumeName = l.OfferVolume(ctx, name, spec, corev1.PersistentVolumeSource{
			CSI: &corev1.CSIPersistentVolumeSource{Driver: s.driver, VolumeHandle: name},
		})
	}
	lab.Create(ctx, l, l.Client.CoreV1().PersistentVolumeClaims(l.Namespace), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       spec,
	})
	v := volume{lab: l, claim: name}
	seeder := v.mount(ctx, at(level(0)), recursively)
	probe.Ask(ctx, seeder.Program(probe.Program), volumelabel.Populate{Dir: pod.MountPath(volumeName), Files: files})
	v.seeded = labelsIn(ctx, seeder)
	s.leave(ctx, seeder)
	return v
}

func (v volume) mount(ctx context.Context, options ...pod.Option) *lab.Pod {
	source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: v.claim}}
	return v.lab.Pod(ctx, append(options, pod.Volume(volumeName, source))...)
}

func labelsIn(ctx context.Context, p *lab.Pod) volumelabel.Labels {
	return probe.Ask(ctx, p, volumelabel.ReadLabels{Dir: pod.MountPath(volumeName)})
}
