package admission

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/haruspex/haruspex/framework/claim"
	"github.com/haruspex/haruspex/reports"
)

func TestMergingIsProvenOnAClusterThatInjects(t *testing.T) {
	for c, own := range map[*claim.Claim[admitted]][]corev1.EnvVar{
		applyConfiguration:    {ownVariable},
		duplicateEnvIsMutated: {ownVariable, {Name: ownVariable.Name, Value: "again"}},
	} {
		trial, control := sentPod(), sentPod()
		withEnv(append(own, corev1.EnvVar{Name: mergedVariable, Value: "north"})...)(trial)
		withEnv(own...)(control)
		injected(trial).Labels[markLabel] = "merged"
		injected(control)

		judged := c.Judge(claim.Arms[admitted]{Trial: summarise(trial, accepted), Control: summarise(control, accepted)})
		NewWithT(t).Expect(judged.Verdict).To(Equal(reports.Proven), "%s: %s", c.ID, judged.Reason)
	}
}
