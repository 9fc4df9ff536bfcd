package lab

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// OfferVolume makes a persistent volume on the lab's node for the claim of that name, which is yet to be made,
// so that no provisioner is needed.
func (l *Lab) OfferVolume(
	ctx context.Context, claim string, wanted corev1.PersistentVolumeClaimSpec, source corev1.PersistentVolumeSource,
) (name string) {
	node, err := l.Client.CoreV1().Nodes().Get(ctx, l.Node.Name, metav1.GetOptions{})
	Check(err, "reading the node's labels")
	volumes := l.Client.CoreV1().PersistentVolumes()
	volume := Create(ctx, l, volumes, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: Unique("haruspex")},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: wanted.Resources.Requests, AccessModes: wanted.AccessModes, PersistentVolumeSource: source,
			ClaimRef: &corev1.ObjectReference{Namespace: l.Namespace, Name: claim},
			NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
					MatchExpressions: []corev1.NodeSelectorRequirement{
						{
							Key:      corev1.LabelHostname,
							Operator: corev1.NodeSelectorOpIn,
							Values:   []string{node.Labels[corev1.LabelHostname]},
						},
					},
				}}},
			},
		},
	})
	// A claim that the binder sees before its volume waits 15 s for the next try.
	Await(ctx, "the volume to be available", func(ctx context.Context) (bool, error) {
		current, err := volumes.Get(ctx, volume.Name, metav1.GetOptions{})
		return err == nil && current.Status.Phase == corev1.VolumeAvailable, err
	})
	return volume.Name
}
