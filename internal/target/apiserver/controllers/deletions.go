package controllers

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// Admission adds these finalizers, so that storage outlasts the pods that use it. No pod runs here.
const claimProtection, volumeProtection = "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"

func (s *Set) releaseClaim(ctx context.Context, name cache.ObjectName) error {
	return release(ctx, s.client.CoreV1().PersistentVolumeClaims(name.Namespace), name.Name, claimProtection)
}

func (s *Set) releaseVolume(ctx context.Context, name cache.ObjectName) error {
	return release(ctx, s.client.CoreV1().PersistentVolumes(), name.Name, volumeProtection)
}

type updater[T metav1.Object] interface {
	Get(ctx context.Context, name string, options metav1.GetOptions) (T, error)
	Update(ctx context.Context, object T, options metav1.UpdateOptions) (T, error)
}

// release removes a finalizer from an object that is being deleted.
func release[T metav1.Object](ctx context.Context, client updater[T], name, finalizer string) error {
	object, err := client.Get(ctx, name, metav1.GetOptions{})
	if err != nil || object.GetDeletionTimestamp() == nil || !slices.Contains(object.GetFinalizers(), finalizer) {
		return err
	}
	object.SetFinalizers(without(object.GetFinalizers(), finalizer))
	_, err = client.Update(ctx, object, metav1.UpdateOptions{})
	return err
}

// finishPod ends the grace period of a deleted pod that names a node, as that node's kubelet would.
func (s *Set) finishPod(ctx context.Context, name cache.ObjectName) error {
	pods := s.client.CoreV1().Pods(name.Namespace)
	pod, err := pods.Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil || pod.DeletionGracePeriodSeconds == nil || *pod.DeletionGracePeriodSeconds == 0 {
		return err
	}
	return pods.Delete(ctx, name.Name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
	})
}
