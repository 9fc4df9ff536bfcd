package controllers

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

// startQuota copies a quota's limits to its status, which is all that admission reads.
// Usage starts at zero, and admission adds each object that is created later.
func (s *Set) startQuota(ctx context.Context, name cache.ObjectName) error {
	quotas := s.client.CoreV1().ResourceQuotas(name.Namespace)
	quota, err := quotas.Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil || equality.Semantic.DeepEqual(quota.Spec.Hard, quota.Status.Hard) {
		return err
	}
	used := corev1.ResourceList{}
	for resource := range quota.Spec.Hard {
		used[resource] = quota.Status.Used[resource]
	}
	quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: used}
	_, err = quotas.UpdateStatus(ctx, quota, metav1.UpdateOptions{})
	return err
}
