package lab

import (
	"context"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// GivePodsAnOwner is called by the worker, for a claim that needs network policies. EKS applies those only to pods
// that have an owner. The owner is a policy that selects no pod, because such a claim may create policies anyway.
func (l *Lab) GivePodsAnOwner(ctx context.Context) {
	name := Unique("owner")
	owner := Create(ctx, l, l.Client.NetworkingV1().NetworkPolicies(l.Namespace), &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: metav1.LabelSelector{MatchLabels: map[string]string{RunLabel: name}},
		},
	})
	l.podOwners = []metav1.OwnerReference{{
		APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy", Name: name, UID: owner.UID,
	}}
}
