package egress

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// validate finds, with no cluster, what the API server would reject in a policy's egress side.
func validate(spec networkingv1.NetworkPolicySpec) error {
	for _, kind := range spec.PolicyTypes {
		if kind != networkingv1.PolicyTypeIngress && kind != networkingv1.PolicyTypeEgress {
			return fmt.Errorf("spec.policyTypes: %q is neither Ingress nor Egress", kind)
		}
	}
	if _, err := metav1.LabelSelectorAsSelector(&spec.PodSelector); err != nil {
		return fmt.Errorf("spec.podSelector: %w", err)
	}
	return validateRules("spec.egress", spec.Egress)
}

func validateRules(field string, rules []networkingv1.NetworkPolicyEgressRule) error {
	for i, rule := range rules {
		for j, peer := range rule.To {
			if err := validatePeer(peer); err != nil {
				return fmt.Errorf("%s[%d].to[%d]: %w", field, i, j, err)
			}
		}
		for j, port := range rule.Ports {
			if err := validatePort(port); err != nil {
				return fmt.Errorf("%s[%d].ports[%d]: %w", field, i, j, err)
			}
		}
	}
	return nil
}

func validatePeer(peer networkingv1.NetworkPolicyPeer) error {
	if (peer.IPBlock != nil) == (peer.PodSelector != nil || peer.NamespaceSelector != nil) {
		return errors.New("it must have either an ipBlock or selectors")
	}
	if peer.IPBlock == nil {
		if _, err := metav1.LabelSelectorAsSelector(peer.PodSelector); err != nil {
			return err
		}
		_, err := metav1.LabelSelectorAsSelector(peer.NamespaceSelector)
		return err
	}
	block, err := netip.ParsePrefix(peer.IPBlock.CIDR)
	if err != nil {
		return fmt.Errorf("%q is not a CIDR", peer.IPBlock.CIDR)
	}
	for _, text := range peer.IPBlock.Except {
		except, err := netip.ParsePrefix(text)
		if err != nil || !block.Contains(except.Addr()) || except.Bits() <= block.Bits() {
			return fmt.Errorf("the exception %q is not a CIDR inside %s", text, block)
		}
	}
	return nil
}

func validatePort(port networkingv1.NetworkPolicyPort) error {
	numbered := port.Port != nil && port.Port.Type == intstr.Int
	protocols := []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP}
	switch {
	case !slices.Contains(protocols, protocolOf(port)):
		return fmt.Errorf("the protocol %q is not TCP, UDP or SCTP", protocolOf(port))
	case numbered && len(validation.IsValidPortNum(int(port.Port.IntVal))) > 0:
		return fmt.Errorf("%d is not a port", port.Port.IntVal)
	case port.Port != nil && !numbered && len(validation.IsValidPortName(port.Port.StrVal)) > 0:
		return fmt.Errorf("%q is not a valid port name; write a number without quotes", port.Port.StrVal)
	case port.EndPort != nil && (!numbered || *port.EndPort < port.Port.IntVal || *port.EndPort > math.MaxUint16):
		return errors.New("endPort needs a numeric port, and must be between it and 65535")
	}
	return nil
}
