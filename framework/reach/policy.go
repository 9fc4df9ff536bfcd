package reach

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/haruspex/haruspex/framework/lab"
)

// Selecting selects the pods with a Role.
func Selecting(role string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{roleLabel: role}}
}

// Ports is one port, for TCP and UDP.
func Ports(port int32) []networkingv1.NetworkPolicyPort {
	number := intstr.FromInt32(port)
	return []networkingv1.NetworkPolicyPort{
		{Protocol: new(corev1.ProtocolTCP), Port: &number},
		{Protocol: new(corev1.ProtocolUDP), Port: &number},
	}
}

// To is a rule that allows a port of the pods with a Role.
func To(role string, port int32) networkingv1.NetworkPolicyEgressRule {
	return networkingv1.NetworkPolicyEgressRule{
		To:    []networkingv1.NetworkPolicyPeer{{PodSelector: Selecting(role)}},
		Ports: Ports(port),
	}
}

// Restrict creates a policy that lets the pods with a Role send to what the rules allow, and nothing else.
func Restrict(ctx context.Context, l *lab.Lab, role string, rules ...networkingv1.NetworkPolicyEgressRule) {
	lab.Create(ctx, l, l.Client.NetworkingV1().NetworkPolicies(l.Namespace), &networkingv1.NetworkPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: role},
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *Selecting(role),
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeEgress},
			Egress:      rules,
		},
	})
}
