package userns

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/haruspex/haruspex/framework/lab"
	"github.com/haruspex/haruspex/framework/need"
	"github.com/haruspex/haruspex/framework/pod"
)

var volumeRights = need.Rights(
	need.ToMake("secrets"),
	need.ToMake("persistentvolumeclaims"),
	need.To("create get list delete", "persistentvolumes").In(need.Everywhere),
)

// volumeFile is the one file in the Secret and in the projected volume.
const volumeFile = "file"

func secretVolume(ctx context.Context, l *lab.Lab, name, value string) pod.Option {
	lab.Create(ctx, l, l.Client.CoreV1().Secrets(l.Namespace),
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: map[string]string{volumeFile: value}})
	return pod.Volume(name, corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: name, DefaultMode: new(int32(0o440))},
	})
}

func tokenVolume(name string) pod.Option {
	return pod.Volume(name, corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: volumeFile}}},
	}})
}

// localVolume offers a folder of the lab's node as a persistent volume, so that no provisioner is needed.
func localVolume(ctx context.Context, l *lab.Lab, name, dir string) pod.Option {
	spec := corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: new(""),
		Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")},
		},
	}
	spec.VolumeName = l.OfferVolume(ctx, name, spec, corev1.PersistentVolumeSource{
		Local: &corev1.LocalVolumeSource{Path: dir},
	})
	lab.Create(ctx, l, l.Client.CoreV1().PersistentVolumeClaims(l.Namespace), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       spec,
	})
	return pod.Volume(name, corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name},
	})
}
