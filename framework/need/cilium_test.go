package need

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestAMissingEndpointExcusesAClaimOnlyOnANodeThatIsKnownToLackCilium(t *testing.T) {
	excused := func(conditions ...corev1.NodeCondition) bool {
		return withoutEndpoint(&corev1.Node{Status: corev1.NodeStatus{Conditions: conditions}}).NotApplicable
	}
	g := NewWithT(t)
	g.Expect(excused(corev1.NodeCondition{Reason: "CalicoIsUp"})).To(BeTrue())
	g.Expect(excused(corev1.NodeCondition{Reason: "CiliumIsUp"})).To(BeFalse())
	g.Expect(excused()).To(BeFalse(), "the user may not read the node")
}
